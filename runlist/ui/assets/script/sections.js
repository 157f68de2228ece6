// The host's sections that were too slow for their page are fetched one by one.

const sectionFetches = new Map(); // by id, while one is under way: whether another must follow

async function fetchSection(late) {
  const {id} = late, underWay = sectionFetches.has(id);
  sectionFetches.set(id, underWay);
  if (underWay) return;
  // A region that is held back has a copy, which must not fall behind.
  const copies = selector => [document, ...held.values()].flatMap(part => $$(selector, part));
  const say = text => copies(`#${id} .waiting`).forEach(note => note.textContent = text);
  say("Loading…");
  try {
    const fresh = $(".member", await load(late.dataset.late, "preview"));
    for (const section of copies(`#${id}`)) {
      section.hidden = !fresh;
      if (fresh && !selectedIn(section)) swap(section, fresh.cloneNode(true));
    }
  } catch {
    say("This could not be loaded.");
  }
  const again = sectionFetches.get(id);
  sectionFetches.delete(id);
  if (again) fetchSection(late);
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

queueMicrotask(() => $$("[data-late]").forEach(fetchSection)); // once the other files have run
