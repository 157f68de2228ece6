// The server tells the time in the zone that a cookie names.

function adoptZone() {
  const note = $("#zone"), zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `listruns_zone=${zone}`, known = () => document.cookie.split("; ").includes(cookie);
  if (known()) return;
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (known() && note && note.dataset.zone !== zone && !("pinned" in note.dataset)) location.reload();
}

adoptZone();
prepareChart();
for (const element of $$("#live, kbd")) element.hidden = false;
showLive();
const tab = $("#tabs [aria-current]");
if (tab) $("#tabs").scrollLeft = tab.offsetLeft + tab.offsetWidth + 40 - $("#tabs").clientWidth;
searchOn();
schedule(5000);
