// The search box suggests fields and values for the word before the caret.

const query = $("#query");
let suggesting;

function closeSuggestions() {
  suggesting?.abort();
  $("#suggestions").hidden = true;
  query.ariaExpanded = false;
  query.removeAttribute("aria-activedescendant");
}

async function suggest(delay) {
  suggesting?.abort();
  const {signal} = suggesting = new AbortController();
  const before = query.value.slice(0, query.selectionStart);
  const params = new URLSearchParams(new FormData(query.form));
  params.set("search", before);
  highlight(null);
  await new Promise(resolve => setTimeout(resolve, delay));
  try {
    const options = $$(".values > *", await load(`?${params}`, "suggestions", signal));
    if (!options.length) return closeSuggestions();
    $("#suggestions").replaceChildren(...options);
    $("#suggestions").hidden = false;
    query.ariaExpanded = true;
  } catch {
    if (!signal.aborted) closeSuggestions(); // searching will explain
  }
}

function highlight(option) {
  $("#suggestions [aria-selected]")?.removeAttribute("aria-selected");
  if (!option) return query.removeAttribute("aria-activedescendant");
  option.ariaSelected = true;
  option.scrollIntoView({block: "nearest"});
  query.setAttribute("aria-activedescendant", option.id);
}

// accept puts an option's text in the place of all that is before the caret, and of
// the rest of the word that the caret is in.
function accept(option) {
  const rest = query.value.slice(query.selectionStart).match(/^[^\s)]*/)[0];
  query.setRangeText(option.dataset.text, 0, query.selectionStart + rest.length, "end");
  closeSuggestions();
  if (option.dataset.text.endsWith(":")) suggest(0);
}

on("input", "#query", () => suggest(120));
on("search", "#query", () => { // some browsers empty the box on Esc
  if (!query.value && query.defaultValue) $(".wipe").click();
});
on("click", ".wipe", (_, event) => {
  if (query.defaultValue) return; // the link takes the filter off
  event.preventDefault();
  query.value = "";
  query.focus();
});
on("click", "#query", () => suggest(0));
on("focusout", "#query", closeSuggestions);
on("submit", ".search", closeSuggestions);
on("mousedown", "#suggestions", (_, event) => event.preventDefault()); // the box keeps the focus
on("click", "#suggestions [role=option]", accept);

on("keydown", "#query", (_, event) => {
  if (event.isComposing) return;
  const open = !$("#suggestions").hidden, chosen = open && $("#suggestions [aria-selected]");
  const by = {ArrowDown: 1, ArrowUp: -1}[event.key];
  if (by && open) {
    const options = $$("#suggestions [role=option]");
    highlight(chosen ? options[options.indexOf(chosen) + by] : options.at(by > 0 ? 0 : -1));
  } else if (by > 0) {
    suggest(0);
  } else if (chosen && (event.key === "Enter" || event.key === "Tab")) {
    accept(chosen);
  } else if (open && event.key === "Escape") {
    closeSuggestions();
  } else {
    if (["ArrowLeft", "ArrowRight", "Home", "End"].includes(event.key)) closeSuggestions();
    return;
  }
  event.preventDefault();
});

// The box would join the lines of a pasted stack trace, so that goes to the server as
// it is, less the frames for which an address has no room.
on("paste", "#query", (_, event) => {
  let lines = event.clipboardData.getData("text").trim().split(/\r?\n/);
  if (lines.length < 2) return;
  event.preventDefault();
  const params = new URLSearchParams(new FormData(query.form));
  const fits = () => {
    params.set("search", lines.join("\n"));
    return params.toString().length < 6000;
  };
  const frame = /^(\s+(at |File |\/)| {4})/;
  if (!fits()) lines = lines.filter(line => !frame.test(line)).map(line => line.slice(0, 400));
  if (!fits()) lines.splice(50, lines.length - 100);
  while (!fits() && lines.length > 2) lines.splice(lines.length / 2, 1);
  location.assign(`?${params}`);
});

on("click", "#mistake", mistake => {
  const start = $("span", mistake).textContent.length;
  query.focus();
  query.setSelectionRange(start, start + $("mark", mistake).textContent.length);
});
