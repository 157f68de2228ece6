// The host's sections that were too slow for their page are fetched one by one.

const fetchingSections = new Set();

async function fetchSection({id, dataset: {late: address}}) {
  if (fetchingSections.has(id)) return;
  fetchingSections.add(id);
  const waiting = () => $(`#${id} .waiting`);
  waiting()?.replaceChildren("Loading…");
  try {
    const fresh = $(".member", await load(address, "preview")), section = $(`#${id}`);
    if (section) section.hidden = !fresh;
    if (section && fresh && !selectedIn(section)) swap(section, fresh);
  } catch {
    waiting()?.replaceChildren("This could not be loaded.");
  }
  fetchingSections.delete(id);
}

// keepLateSections gives a newer document what the screen has for each section that
// the document lacks, until that has been fetched again.
function keepLateSections(doc) {
  for (const late of $$("[data-late]", doc)) {
    fetchSection(late);
    const current = document.getElementById(late.id);
    if (current) late.replaceWith(current.cloneNode(true));
  }
}

$$("[data-late]").forEach(fetchSection);
