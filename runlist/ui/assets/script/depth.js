// What to ask for, and when. A list is fetched to one of three depths: its rows, its counts
// too, or also the causes of its failures. Each waits for a multiple of the time that it
// takes, and for much longer while nothing suggests that it has changed.

const depth = (part, ifChanged, otherwise) => ({part, ifChanged, otherwise, took: [], readAt: 0, changed: false});
const rowsDepth = depth($(".list") && "rows", 20, 20); // any other screen is fetched whole
const countsDepth = depth("counts", 20, 200);
const causesDepth = depth("causes", 100, Infinity);
const depths = [rowsDepth, countsDepth, causesDepth];

const shortestPause = 5000, longestPause = 60_000, longestWait = 300_000;

// cost overlooks one slow answer, as from a host that stood still.
const cost = depth => Math.max(Math.min(...depth.took.slice(-2)), 1);

const pause = () => Math.min(Math.max(rowsDepth.otherwise * cost(rowsDepth), shortestPause), longestPause);

function isDue(depth) {
  const wait = cost(depth) * (depth.changed ? depth.ifChanged : depth.otherwise);
  return Date.now() - depth.readAt >= Math.min(wait, longestWait);
}

const onFailed = () => $("#tabs [aria-current][data-tab=Failed]");

function depthDue() {
  if (onFailed() && isDue(causesDepth)) return causesDepth;
  return $(".list") && isDue(countsDepth) ? countsDepth : rowsDepth;
}

let rowsSeen, failuresSeen;
const rowsOf = doc => $$("tr[data-run]", doc).map(row => row.dataset.run + $$(".status, .error", row).map(cell => cell.textContent)).join();
const failuresOf = doc => $("[data-tab=Failed]", doc)?.textContent ?? failuresSeen;

// noteAnswer takes the document that was fetched to a depth, and the time that it took.
function noteAnswer(depth, doc, took) {
  const rows = rowsOf(doc), failures = failuresOf(doc);
  countsDepth.changed ||= rows !== rowsSeen;
  causesDepth.changed ||= rows !== rowsSeen || failures !== failuresSeen;
  [rowsSeen, failuresSeen] = [rows, failures];
  for (const read of depths.slice(0, depths.indexOf(depth) + 1)) {
    Object.assign(read, {readAt: Date.now(), changed: false});
    // What is part of an answer cannot have taken longer than all of it.
    if (read === depth || took < cost(read)) read.took = [...read.took.slice(-1), took];
  }
}

function noteFirstAnswer() {
  const [{requestStart, responseStart}] = performance.getEntriesByType("navigation");
  rowsDepth.took = [responseStart - requestStart];
  noteAnswer(causesDepth, document, performance.now() - requestStart);
  if (onFailed()) countsDepth.took = rowsDepth.took; // that time was mostly the causes'
}
