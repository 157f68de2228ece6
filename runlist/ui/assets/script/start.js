// The server tells the time in the zone that a cookie names.

function adoptZone() {
  const note = $("#zone"), zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const cookie = `listruns_zone=${zone}`, known = () => document.cookie.split("; ").includes(cookie);
  if (known()) return;
  document.cookie = `${cookie}; path=/; max-age=31536000; samesite=lax`;
  if (known() && note && note.dataset.zone !== zone && !("pinned" in note.dataset)) location.reload();
}

// finish needs the whole document, whose counts may come after its rows.
function finish() {
  adoptZone();
  if ($("#tabs")) $(".counts.early")?.replaceWith($("#tabs").parentNode);
  prepareChart();
  const tab = $("#tabs [aria-current]");
  if (tab) $("#tabs").scrollLeft = tab.offsetLeft + tab.offsetWidth + 40 - $("#tabs").clientWidth;
  noteFirstAnswer();
  schedule(pause());
}

document.body.classList.add("scripted");
for (const element of $$("#live, kbd")) element.hidden = false;
adoptAddress($("#page"));
showLive();
searchOn();
if (document.readyState === "loading") document.addEventListener("DOMContentLoaded", finish);
else finish();
