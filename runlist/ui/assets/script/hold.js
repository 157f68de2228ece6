// While someone reads, rows change where they stand, and the rest is offered on a button.

const rowsIn = part => $$("tr[data-run]", part);
const byRun = part => new Map(rowsIn(part).map(row => [row.dataset.run, row]));
const goesOn = (part, way) => $(`.pager [rel=${way}][href], #search`, part);

async function hold(page, fresh, signal) {
  const rows = rowsIn(page), searched = "searched" in page.dataset;
  const answers = [fresh];
  noteMoves(fresh);
  // Newer runs may have pushed a row off the page, and it may have changed there.
  const accountedFor = row => byRun(fresh).has(row.dataset.run) || hasLeft(row, rows, fresh);
  if (page.dataset.span && !searched && !rows.every(accountedFor)) {
    answers.push($("#page", await load(page.dataset.span, "rows", signal)));
    noteMoves(answers[1]);
  }
  if (held.get("page") !== fresh) return; // it has been shown meanwhile

  const newer = new Map(answers.flatMap(answer => [...byRun(answer)]));
  for (const row of rows) {
    const next = newer.get(row.dataset.run), left = !next && answers.some(answer => hasLeft(row, rows, answer));
    if (next && !selectedIn(row)) swap(row, next.cloneNode(true));
    if (left && !$(".left-note", row)) $(".about > div", row).prepend(newElement("span", "left-note", "No longer matches"));
    row.classList.toggle("left", !!$(".left-note", row));
    // Nothing is known of this one, so its status may have passed.
    row.classList.toggle("stale", !next && !left && !searched);
  }
  const changed = $("#facts", page) ? holdRun(page, fresh) : false;
  const pushedOff = rows.some(row => newer.has(row.dataset.run) && !byRun(fresh).has(row.dataset.run));
  offerNews(page, fresh, changed || !!$(".left, .stale, [data-moved]", page), pushedOff);
}

// noteMoves marks the rows that have another place in the list, as a run has that finished again.
function noteMoves(answer) {
  const listed = byRun(answer), slowest = new URLSearchParams(location.search).get("sort") === "duration";
  const place = row => slowest ? $(".duration", row).textContent : $("time", row)?.dateTime;
  for (const row of $$(".list tr[data-run]")) {
    const next = listed.get(row.dataset.run);
    if (next && place(next) !== place(row)) row.dataset.moved = "";
  }
}

// hasLeft reports whether an answer lacks a row although it covers the row's place in the list.
function hasLeft(row, rows, answer) {
  const listed = byRun(answer), at = rows.indexOf(row);
  if (!$(".list") || listed.has(row.dataset.run)) return false;
  const isInPlace = other => listed.has(other.dataset.run) && !("moved" in other.dataset);
  const reachesUp = !goesOn(answer, "prev") || rows.slice(0, at).some(isInPlace);
  return reachesUp && (!goesOn(answer, "next") || rows.slice(at).some(isInPlace));
}

// holdRun updates a run's facts, and reports whether more than those has changed.
function holdRun(page, fresh) {
  const facts = $("#facts", page), next = $("#facts", fresh);
  if (!selectedIn(facts) && facts.childElementCount === next.childElementCount) swap(facts, next.cloneNode(true));
  const text = part => $$("dt, pre, .grid td, .related .count", part).map(e => e.textContent).join();
  return text(page) !== text(fresh);
}

function offerNews(page, fresh, changed, pushedOff) {
  const shown = byRun(page), isShown = row => shown.has(row.dataset.run), rows = rowsIn(fresh);
  // Those that have moved up from the next page, to take the place of others, are not new.
  const refilled = $(".left, .stale", page) && goesOn(page, "next") && !pushedOff;
  const added = rows.slice(0, refilled ? rows.findLastIndex(isShown) + 1 : rows.length).filter(row => !isShown(row)).length;
  const all = added === rows.length && goesOn(fresh, "next");
  const text = added ? `Show ${added}${all ? "+" : ""} new run${added > 1 ? "s" : ""}` : "Show the changes";
  if ($("#news").textContent !== text) $("#news").textContent = text;
  $("#news").hidden = !added && !changed;
}
