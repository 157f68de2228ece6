// Keeping current: when to ask, and what to say if there is no answer.

const live = $("#live");
let paused = false;
let timer;
let refreshing; // the AbortController of the request under way

// schedule drops any refresh that is due or under way, and plans the next.
function schedule(delay) {
  clearTimeout(timer);
  refreshing?.abort();
  const loaded = document.readyState !== "loading";
  if (loaded && live?.isConnected && !paused && !document.hidden) timer = setTimeout(refresh, delay);
}

const unanswered = new Error("The server does not answer", {cause: "timeout"});

// watch says so when an answer is overdue, and in the end gives up on it, as its
// connection may be dead. It returns the interval to clear.
function watch(control, expected) {
  const overdue = 3000 + 2 * expected, hopeless = 15_000 + 2 * expected;
  let waited = 0;
  return setInterval(() => {
    waited += 1000;
    if (waited >= hopeless) control.abort(unanswered);
    else if (waited >= overdue) report(unanswered);
  }, 1000);
}

async function refresh() {
  const depth = depthDue(), {signal} = refreshing = new AbortController();
  const watching = watch(refreshing, cost(depth));
  let delay;
  try {
    await ($("#problem") ? leaveProblem(signal) : fetchUpdate(depth, signal));
    $("#trouble").hidden = true;
    showLive();
    delay = depths.indexOf(depthDue()) > depths.indexOf(depth) ? 0 : pause();
  } catch (error) {
    if (signal.aborted && signal.reason !== unanswered) return;
    report(signal.aborted ? unanswered : error);
    delay = signal.aborted ? 0 : Math.min(Math.max(error.wait || 0, shortestPause), longestPause);
  } finally {
    clearInterval(watching);
  }
  schedule(delay);
}

async function fetchUpdate(depth, signal) {
  const started = Date.now();
  const doc = await load(location.href, depth.part, signal);
  noteAnswer(depth, doc, Date.now() - started);
  if ($(".counts.early")) return reopen(); // the connection broke before its counts came
  keepLateSections(doc);
  await update(doc, signal);
}

// leaveProblem goes on to what was asked for, once the server has it.
async function leaveProblem(signal) {
  const response = await request(screenAddress(), "rows", signal);
  if (response.status >= 500 || response.status === 429) throw new Error("Not yet");
  reopen();
}

function showLive() {
  if (!live) return;
  live.textContent = paused ? "Paused" : $("#problem, #trouble:not([hidden])") ? "Retrying" : "Live";
  live.classList.toggle("on", live.textContent === "Live");
}

function report(error) {
  if ($("#problem")) return; // it says so itself
  const trouble = $("#trouble"), text = `Not up to date. ${reason(error)}.`;
  if (trouble.firstChild?.textContent !== text) {
    const action = error.notice && $(".actions a", error.notice);
    action?.removeAttribute("class");
    trouble.replaceChildren(text, action ?? "");
  }
  trouble.hidden = false;
  showLive();
}

on("click", "#live", () => {
  paused = !paused;
  showLive();
  schedule(0);
});

document.addEventListener("visibilitychange", () => schedule(0));
addEventListener("online", () => schedule(0));
