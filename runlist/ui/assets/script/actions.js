// Actions. The script shows the server's screens of a batch in a dialog, and presses
// Continue until the batch is finished or stopped. A step is safe to send twice.

const acting = Object.assign(document.createElement("dialog"), {id: "acting"});
acting.setAttribute("aria-labelledby", "batch-title");
let batchState = "idle"; // or "running" or "stopping"
let batchBegun = false;

// postBatch returns the next screen's form. Its error says whether to try again.
async function postBatch(form, fields) {
  let response, doc;
  try {
    const request = {method: "POST", body: new URLSearchParams(fields), headers: {"Listruns-Part": "batch"}, signal: AbortSignal.timeout(70_000)};
    response = await fetch(form.getAttribute("action"), request);
    doc = new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    throw Object.assign(new Error("The server cannot be reached."), {passing: true});
  }
  if ($("#batch", doc)) return $("#batch", doc);
  const passing = response.status >= 500 || response.status === 429;
  const said = $$("#problem :is(h2, p)", doc).map(part => part.textContent).join(". ");
  const guessed = passing ? "The server cannot be reached." : "The server did not take the request. Reload the page.";
  throw Object.assign(new Error(said || guessed), {passing});
}

function showBatch(form) {
  acting.replaceChildren(form);
  if (!acting.isConnected) document.body.append(acting); // once: a dialog that is moved is no longer modal
  if (!acting.open) acting.showModal();
  form.focus();
}

function warnInBatch(text) {
  $(".batch .stalled")?.remove();
  const warning = newElement("p", "banner stalled", text);
  warning.role = "alert";
  $(".batch .choices").before(warning);
}

on("submit", "#act", async (form, event) => {
  event.preventDefault();
  if (acting.open) return;
  const fields = new FormData(form, event.submitter);
  if (form.matches(".act")) fields.delete("pick");
  for (const value of selection) fields.append("pick", value);
  const waiting = waitingScreen(event.submitter.value, form.action);
  const stillAwaited = () => acting.open && waiting.isConnected;
  showBatch(waiting);
  try {
    const question = await postBatch(form, fields);
    if (stillAwaited()) showBatch(question);
  } catch (error) {
    $(".aside", waiting).remove();
    if (stillAwaited()) warnInBatch(error.message);
  }
});

function waitingScreen(action, back) {
  const screen = Object.assign(newElement("div", "batch"), {tabIndex: -1}), choices = newElement("div", "choices");
  choices.append(Object.assign(newElement("a", "button", "Go back"), {href: back}));
  screen.append(Object.assign(newElement("h1", "", action), {id: "batch-title"}), newElement("p", "aside", "Finding the runs…"), choices);
  return screen;
}

on("submit", "#batch", (form, event) => {
  if (!acting.contains(form)) return;
  event.preventDefault();
  if (batchState === "idle") runBatch(form);
});

// runBatch shows each step's screen around one Stop button, which so keeps its place and the focus.
async function runBatch(form) {
  const mostTries = 15;
  const choices = $(".choices", form), stop = Object.assign(newElement("button", "button", "Stop"), {type: "button", onclick: stopBatch});
  let paused = [...choices.children]; // the buttons that Stop stands in for
  choices.replaceChildren(stop);
  stop.focus();
  [batchState, batchBegun] = ["running", true];
  for (let tries = 1; batchState === "running" && $("[name=batch]", form); tries++) {
    try {
      const next = await postBatch(form, new FormData(form));
      paused = [...$(".choices", next).children];
      surround(choices, next);
      if (!$(".stalled", form)) tries = 0;
    } catch (error) {
      warnInBatch(error.message);
      if (!error.passing) break;
    }
    if (tries === mostTries) break;
    if (tries > 0) await new Promise(resume => setTimeout(resume, 2000));
  }
  if (batchState === "stopping" && $("[name=batch]", form)) $(".tally", form)?.prepend(newElement("b", "", "Stopped: "));
  batchState = "idle";
  choices.replaceChildren(...paused);
  $(".tally", form)?.setAttribute("role", "alert");
  form.focus();
}

// surround replaces the siblings of choices with those that they have in another form.
function surround(choices, next) {
  const parts = [...next.children], at = parts.indexOf($(".choices", next));
  for (const part of [...choices.parentNode.children]) if (part !== choices) part.remove();
  choices.before(...parts.slice(0, at));
  choices.after(...parts.slice(at + 1));
}

function stopBatch() {
  batchState = "stopping";
  Object.assign($(".choices button", acting), {textContent: "Stopping…", ariaDisabled: "true"});
}

const batchUnderWay = () => batchState === "running" || batchState === "stopping";

// The second click of a double click would land on a button that was not there for the first.
acting.addEventListener("click", event => {
  if (event.detail > 1) {
    event.preventDefault();
    event.stopPropagation();
  } else if (event.target.closest(".choices a")) {
    event.preventDefault();
    acting.close();
  }
}, true);

// Likewise for a key that is held down.
acting.addEventListener("keydown", event => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.key === "Escape" && batchUnderWay()) {
    event.preventDefault();
    stopBatch();
  }
});

acting.addEventListener("close", () => {
  if (batchUnderWay()) {
    stopBatch();
    acting.showModal(); // to tell how far it came
  } else if (batchBegun) {
    location.reload();
  }
});

addEventListener("beforeunload", event => {
  if (batchUnderWay()) event.preventDefault();
});
