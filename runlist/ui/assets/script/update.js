// Putting a newer document on the screen, without moving what is being read.

const held = new Map(); // newer regions by id, which wait for the button
let lastInput = -Infinity;

for (const type of ["pointermove", "pointerdown", "keydown", "wheel"]) {
  addEventListener(type, event => lastInput = event.timeStamp, {passive: true});
}

// undisturbed reports whether doc could replace the screen without anyone losing
// their place, or what a long search has found.
function undisturbed(doc) {
  const page = $("#page");
  if (!$("tr[data-run], #facts, #search") && !$("#search", doc)) return true;
  if ("searched" in page.dataset || selectedIn(page) || page.matches(":hover, :focus-within")) return false;
  return scrollY === 0 && performance.now() - lastInput > 30_000;
}

// update takes a document that has #page, and any of the other live regions.
async function update(doc, signal) {
  const mayMove = undisturbed(doc);
  if (doc.title) document.title = doc.title;
  for (const fresh of $$("[data-live]", doc)) held.set(fresh.id, fresh);
  showRegions(mayMove);
  if (!mayMove) return hold($("#page"), held.get("page"), signal);
  show(held.get("page"));
  if ($(".bar", doc) && !$("#live", doc)) live.remove(); // the run has finished
}

// showRegions shows what is held around #page, if that pushes nothing down or may.
function showRegions(mayMove) {
  const shape = region => [...region.children].map(child => child.tagName).join();
  for (const region of $$("[data-live]:not(#page)")) {
    const fresh = held.get(region.id);
    if (!fresh || selectedIn(region) || dragFrom) continue;
    if (!mayMove && region.closest(".overview") && shape(region) !== shape(fresh)) continue;
    if (region.id === "tabs") keepPlaces(region, fresh);
    swap(region, fresh);
    held.delete(region.id);
  }
  prepareChart();
}

// keepPlaces gives fresh tabs the order of those on the screen. None goes, and a new one comes last.
function keepPlaces(tabs, fresh) {
  const exact = $("a:first-child .count:not(:has(small))", fresh);
  fresh.prepend(...$$("a", tabs).map(tab => {
    const next = $(`[data-tab="${tab.dataset.tab}"]`, fresh);
    if (next) return next;
    const emptied = tab.cloneNode(true);
    $(".count", emptied)?.replaceChildren(exact ? "0" : "");
    return emptied;
  }));
}

function show(fresh) {
  const page = $("#page");
  held.delete("page");
  delete page.dataset.searched;
  page.dataset.span = fresh.dataset.span ??= "";
  adoptAddress(fresh);
  swap(page, fresh);
  $("#news").hidden = true;
  searchOn();
}

on("click", "#news", () => {
  showRegions(true);
  if (held.has("page")) show(held.get("page"));
  if (!$("#facts")) scrollTo(0, 0);
  if (!$(".list")) schedule(0); // which tells whether the run has finished
});
