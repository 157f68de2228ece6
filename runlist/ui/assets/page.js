// The page works without this script. The server renders all markup; the script
// only fetches it again, or in parts, and puts it in place.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

function on(type, selector, handle) {
  document.addEventListener(type, event => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  }, true);
}

const plainClick = event => !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

// load returns the document at an address, or a part of it. It throws the
// server's notice, if there is one, as the error's cause.
async function load(address, part, signal) {
  const response = await fetch(address, {signal, headers: part ? {"Listruns-Part": part} : {}});
  const doc = new DOMParser().parseFromString(await response.text(), "text/html");
  // A host may answer for us, with its sign-in form.
  if (!response.ok || !$("#page, .values", doc)) throw new Error("not loaded", {cause: $("#problem", doc)});
  return doc;
}

const reason = error => error.cause?.querySelector("h2").textContent ?? "The server cannot be reached";

const selectedIn = element => !getSelection().isCollapsed && getSelection().containsNode(element, true);

// swap gives an element the content of a fresh one, and keeps the focus, the
// scroll position and what is folded.
function swap(element, fresh) {
  for (const details of $$("details[id]", element)) {
    $(`#${details.id}`, fresh)?.toggleAttribute("open", details.open);
  }
  if (element.isEqualNode(fresh)) return;
  const focus = $$("a, summary", element).indexOf(document.activeElement);
  const left = element.scrollLeft;
  element.replaceChildren(...fresh.childNodes);
  element.scrollLeft = left;
  $$("a, summary", element)[focus]?.focus({preventScroll: true});
}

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
    const text = part => $$("dt, pre", part).map(e => e.textContent).join();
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

// Paging fetches only the rows, as the counts stay the same.

let shown = location.search;

on("click", "#page .pager a[rel][href]", async (link, event) => {
  if (!plainClick(event)) return;
  event.preventDefault();
  stopSearch();
  $("#page").ariaBusy = true;
  try {
    const doc = await load(link.href, "rows");
    history.pushState(null, "", link.href);
    shown = location.search;
    schedule(5000);
    show($("#page", doc));
    $("#page").focus({preventScroll: true});
    if ($("#page").getBoundingClientRect().top < 0) scrollTo(0, scrollY + $("#page").getBoundingClientRect().top);
  } catch {
    location.assign(link.href); // which explains
  }
  $("#page").ariaBusy = false;
});

addEventListener("popstate", () => {
  if (location.search !== shown) location.reload();
});

// A search that ran out of time goes on until it has a screenful.

let searching;

function stopSearch() {
  searching?.abort();
  showSearching(false);
}

function showSearching(busy) {
  if (!$("#search")) return;
  $("#search a").hidden = busy;
  $("#search button").hidden = !busy;
}

async function searchOn() {
  const page = $("#page");
  const screenful = 50, mostSteps = 30;
  stopSearch();
  const {signal} = searching = new AbortController();
  let found = 0;
  try {
    for (let step = 0; $("#search") && step < mostSteps && found < screenful && !document.hidden; step++) {
      page.dataset.searched = "";
      showSearching(true);
      found += extend(page, $("#page", await load($("#search a").href, "rows", signal)));
    }
  } catch (error) {
    if (signal.aborted) return;
    report(error);
  }
  showSearching(false);
}

// extend adds the next step of a search to the page, and returns how many rows it had.
function extend(page, next) {
  const backward = "backward" in $("#search").dataset;
  const rows = $$("tr[data-run]", next), onward = backward ? "prev" : "next";
  $("tbody", page)[backward ? "prepend" : "append"](...rows);
  if ($(".skipped", next) && !$(".skipped", page)) page.prepend($(".skipped", next));
  if ($("#search", next)) {
    $("#search span").replaceWith($("#search span", next));
    $("#search a").href = $("#search a", next).href;
  } else if ($("tr[data-run]", page)) {
    $("#search").remove();
  } else {
    const done = Object.assign(document.createElement("span"), {textContent: "The search is done, and no run matches."});
    $("#search").replaceChildren($("#search svg"), done);
    $("#search").removeAttribute("id");
  }
  const link = $(`.pager [rel=${onward}]`, next), old = $(`.pager [rel=${onward}]`, page);
  if (old) old.replaceWith(link);
  else if (link.href && !$("#search")) $(".pager", page).append(link);
  return rows.length;
}

on("click", "#search a", (_, event) => {
  if (!plainClick(event)) return;
  event.preventDefault();
  searchOn();
  $("#search button").focus();
});

on("click", "#search button", () => {
  stopSearch();
  $("#search a").focus();
});

// Menus. Values are counted when a menu opens, and again as the viewer types.

let counting;

async function fillMenu(menu, delay) {
  counting?.abort();
  const {signal} = counting = new AbortController();
  const values = $(".values", menu);
  const say = text => values.replaceChildren(Object.assign(document.createElement("p"), {className: "note", textContent: text}));
  if ($(".load", values)) say("Counting…");
  values.ariaBusy = true;
  await new Promise(resolve => setTimeout(resolve, delay));
  try {
    const doc = await load(`?${new URLSearchParams(new FormData($("form", menu)))}`, "menu", signal);
    values.replaceChildren(...$(".values", doc).childNodes);
    values.scrollTop = 0;
  } catch (error) {
    if (signal.aborted) return;
    say(`${reason(error)}.`);
  }
  values.ariaBusy = false;
}

on("toggle", ".counted", menu => {
  if (!menu.open) return;
  if (!matchMedia("(pointer: coarse)").matches) $("[name=find]", menu).focus(); // a phone's keyboard would cover the values
  fillMenu(menu, 0);
});

on("input", ".counted", menu => fillMenu(menu, 200));

on("submit", ".counted", async (menu, event) => {
  event.preventDefault();
  if ($(".values", menu).ariaBusy === "true") await fillMenu(menu, 0);
  $(".values a", menu)?.click();
});

on("click", ".groups a", (link, event) => {
  event.preventDefault();
  const menu = link.closest(".menu");
  $(".groups [aria-current]", menu)?.removeAttribute("aria-current");
  link.ariaCurrent = true;
  $("[name=menu]", menu).value = new URL(link.href).searchParams.get("menu");
  $("[name=find]", menu).value = "";
  fillMenu(menu, 0);
});

for (const type of ["click", "focusin"]) {
  document.addEventListener(type, ({target}) => {
    const menu = $(".menu[open]");
    if (menu && (!menu.contains(target) || type === "click" && target.closest("#download a"))) menu.open = false;
  });
}

// The Back button may bring this page back as it is.
addEventListener("pagehide", () => $(".menu[open]")?.removeAttribute("open"));

// The chart reads out the bar under the pointer, and a drag zooms to several.

let dragFrom;
const bars = () => $$(".bars a");
const barAddress = bar => new URL(bar.getAttribute("href"), location.href);

// prepareChart makes the chart one stop for the Tab key.
function prepareChart() {
  const stop = bars().find(bar => bar === document.activeElement) ?? bars().at(-1);
  for (const bar of bars()) bar.tabIndex = bar === stop ? 0 : -1;
}

for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, ({target}) => {
    const bar = target.closest(".bars a");
    if ($(".readout")) $(".readout").textContent = bar?.textContent ?? "";
    if (!bar || !dragFrom) return;
    const all = bars(), ends = [all.indexOf(dragFrom), all.indexOf(bar)];
    all.forEach((each, i) => each.classList.toggle("chosen", i >= Math.min(...ends) && i <= Math.max(...ends)));
  });
}

on("mousedown", ".bars a", (bar, event) => {
  if (!plainClick(event)) return;
  event.preventDefault(); // or the browser drags the link
  dragFrom = bar;
});

addEventListener("mouseup", () => {
  const chosen = $$(".bars .chosen");
  dragFrom = null;
  for (const bar of chosen) bar.classList.remove("chosen");
  if (chosen.length < 2) return;
  const address = barAddress(chosen.at(-1));
  address.searchParams.set("since", barAddress(chosen[0]).searchParams.get("since"));
  location.assign(address);
});

// Rows and keys

on("click", "tr[data-run]", (row, event) => {
  if (plainClick(event) && !event.target.closest("a") && !selectedIn(row)) $(".workflow a", row).click();
});

// Text that is cut short shows whole under the pointer.
on("pointerover", ".runs :is(.error, .label, td.id, .workflow a)", element => {
  if (element.scrollWidth > element.clientWidth) element.title = element.textContent;
});

// The way up from a run leads to the list that the viewer came from.
if ($("#up") && document.referrer) {
  const from = new URL(document.referrer);
  if (from.origin === location.origin && from.pathname === location.pathname && !from.searchParams.has("run")) $("#up").href = from.search || "?";
}

// step moves the focus among some elements.
function step(elements, by) {
  const at = elements.indexOf(document.activeElement);
  elements[at < 0 ? 0 : at + by]?.focus();
}

addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const {key, target} = event, menu = $(".menu[open]"), typing = target.matches("input");
  const vertical = {ArrowDown: 1, ArrowUp: -1}[key], sideways = {ArrowRight: 1, ArrowLeft: -1}[key];
  if (menu && key === "Escape") {
    menu.open = false;
    $("summary", menu).focus();
  } else if (menu && vertical && target.type !== "datetime-local") {
    step($$("[name=find], .options a", menu), vertical);
  } else if (sideways && target.closest(".bars")) {
    step(bars(), sideways);
    prepareChart();
  } else if (!typing && key === "/" && $(".search")) {
    $("[name=q]").focus();
    $("[name=q]").select();
  } else if (!typing && (key === "j" || key === "k" || vertical && target.matches(".workflow a"))) {
    step($$(".workflow a"), vertical ?? (key === "j" ? 1 : -1));
  } else {
    return;
  }
  event.preventDefault();
});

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
