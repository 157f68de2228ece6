// Asking the server. A browser's tabs share their cookies, so an answer may be for someone
// else than this screen was drawn for, or for nobody. The screen is then loaded anew.

function forAnotherViewer(response) {
  if (response.status >= 500 || response.status === 429) return false; // the host may not know who asks
  const viewer = response.headers.get("Listruns-Viewer");
  if (viewer !== null) return viewer !== document.body.dataset.viewer;
  // The host has answered for us, with its sign-in form or the way there.
  const turnedAway = response.ok || response.type === "opaqueredirect" || response.status === 401 || response.status === 403;
  return turnedAway && document.body.dataset.viewer !== "";
}

// screenAddress is this screen's. If that explains why a download failed, it is the address
// that the download came from, so that no file is fetched unasked.
function screenAddress() {
  const params = new URLSearchParams(location.search);
  if (params.has("download")) params.set("missed", params.get("download"));
  params.delete("download");
  return `?${params}`;
}

// reopen loads the screen anew. Unlike a reload, it does not send a form again.
const reopen = () => location.replace(screenAddress());

// request returns the answer for an address, or for a part of its screen.
async function request(address, part, signal) {
  const response = await fetch(address, {signal, redirect: "manual", headers: part ? {"Listruns-Part": part} : {}});
  if (!forAnotherViewer(response)) return response;
  reopen();
  throw new Error("The viewer has changed", {cause: response});
}

// load returns that answer as a document. Its error has the server's notice, if there is
// one, and how long the server asks to be left alone.
async function load(address, part, signal) {
  const response = await request(address, part, signal);
  const doc = new DOMParser().parseFromString(await response.text(), "text/html");
  if (response.ok && $("#page, .values", doc)) return doc;
  throw Object.assign(new Error("Not loaded"), {notice: $("#problem", doc), wait: 1000 * response.headers.get("Retry-After")});
}

function reason(error) {
  if (error.notice) return $("h2", error.notice).textContent;
  return error.cause ? error.message : "The server cannot be reached";
}

// Signing in or out happens in another tab or window. Coming back is the time to check,
// even on a screen that is not kept current.
let checkingViewer = false;

async function checkViewer() {
  if (document.hidden || checkingViewer) return;
  checkingViewer = true;
  await request("?", "viewer", AbortSignal.timeout(5000)).catch(() => {}); // a refresh reports any trouble
  checkingViewer = false;
}

addEventListener("focus", checkViewer);
document.addEventListener("visibilitychange", checkViewer);
