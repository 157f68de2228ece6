// Keeping current

const live = $("#live");
let paused = false;
let timer;
let refreshing; // the AbortController of the request under way
let held; // a newer document, which would move what is being read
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

// schedule drops any refresh that is due or under way, and plans the next.
function schedule(delay) {
  clearTimeout(timer);
  refreshing?.abort();
  if (live?.isConnected && !paused && !document.hidden) timer = setTimeout(refresh, delay);
}

async function refresh() {
  const started = performance.now();
  const {signal} = refreshing = new AbortController();
  try {
    const doc = await load(location.href, null, signal);
    if ($("#problem")) return location.reload();
    keepLateSections(doc);
    update(doc, undisturbed(doc));
    $("#trouble").hidden = true;
  } catch (error) {
    if (signal.aborted) return;
    if (!$("#problem")) report(error);
  }
  showLive();
  // An open page keeps the store busy for a twentieth of the time at most.
  schedule(Math.max(5000, 20 * (performance.now() - started)));
}

function showLive() {
  if (!live) return;
  live.textContent = paused ? "Paused" : $("#problem, #trouble:not([hidden])") ? "Retrying" : "Live";
  live.classList.toggle("on", live.textContent === "Live");
}

function report(error) {
  const trouble = $("#trouble");
  trouble.replaceChildren(`Not up to date. ${reason(error)}.`);
  const action = error.cause && $(".actions a", error.cause);
  if (action) {
    action.className = "";
    trouble.append(action);
  }
  trouble.hidden = false;
}

function update(doc, mayMove) {
  const fresh = $("#page", doc), shape = region => [...region.children].map(child => child.tagName).join();
  held = mayMove ? null : doc.cloneNode(true);
  document.title = doc.title;
  for (const region of $$("[data-live]:not(#page)")) {
    const next = doc.getElementById(region.id);
    const pushes = region.id === "overview" && shape(region) !== shape(next);
    if (!selectedIn(region) && !dragFrom && (mayMove || !pushes)) swap(region, next);
  }
  prepareChart();
  if (!mayMove) return hold($("#page"), fresh);
  show(fresh);
  if (!$("#live", doc)) live.remove(); // the run has finished
}

function show(fresh) {
  swap($("#page"), fresh);
  delete $("#page").dataset.searched;
  $("#news").hidden = true;
  searchOn();
}

// hold updates the rows where they stand, and offers the rest on a button.
function hold(page, fresh) {
  const finished = '[href="#i-completed"], [href="#i-failed"], [href="#i-cancelled"]';
  const key = row => row.dataset.run;
  const freshRows = new Map($$("tr[data-run]", fresh).map(row => [key(row), row]));
  let gone = 0;
  for (const row of $$("tr[data-run]", page)) {
    const next = freshRows.get(key(row));
    freshRows.delete(key(row));
    if (next && !selectedIn(row)) swap(row, next);
    // A row that the list no longer has may show a status that has passed.
    const stale = !next && !("searched" in page.dataset) && !$(finished, row);
    row.classList.toggle("stale", stale);
    gone += stale;
  }
  let changed = gone > 0;
  if ($("#facts", page)) {
    const facts = $("#facts", page), next = $("#facts", fresh);
    if (!selectedIn(facts) && facts.childElementCount === next.childElementCount) swap(facts, next);
    const text = part => $$("dt, pre, .grid td, .related .count", part).map(e => e.textContent).join();
    changed ||= text(page) !== text(held);
  }
  const added = freshRows.size;
  const all = added > 0 && added === $$("tr[data-run]", held).length && $("a[rel=next][href]", held);
  const text = added ? `Show ${added}${all ? "+" : ""} new run${added > 1 ? "s" : ""}` : "Show the changes";
  if ($("#news").textContent !== text) $("#news").textContent = text;
  $("#news").hidden = !added && !changed;
}

on("click", "#news", () => {
  update(held, true);
  if (!$("#facts")) scrollTo(0, 0);
});

on("click", "#live", () => {
  paused = !paused;
  showLive();
  schedule(0);
});

document.addEventListener("visibilitychange", () => schedule(0));
