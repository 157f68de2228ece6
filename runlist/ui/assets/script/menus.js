// Menus. Values are counted when a menu opens, and again as the viewer types.

let counting;

async function fillMenu(menu, delay) {
  counting?.abort();
  const {signal} = counting = new AbortController();
  const values = $(".values", menu);
  const say = text => values.replaceChildren(newElement("p", "note", text));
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

function focusFind(menu) {
  if (!matchMedia("(pointer: coarse)").matches) $("[name=find]", menu).focus(); // a phone's keyboard would cover the values
}

on("toggle", ".counted", menu => {
  if (!menu.open) return;
  focusFind(menu);
  fillMenu(menu, 0);
});

on("input", ".counted", menu => fillMenu(menu, 200));

// What is typed anywhere in an open menu goes to its box.
on("keydown", ".counted[open] a", (link, event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || !/^(\S|Backspace)$/u.test(event.key)) return;
  event.stopPropagation();
  $("[name=find]", link.closest(".menu")).focus();
});

on("submit", ".counted", async (menu, event) => {
  event.preventDefault();
  const busy = () => $(".values", menu).ariaBusy === "true";
  if (busy()) await fillMenu(menu, 0);
  if (!busy()) $(".values a", menu)?.click(); // or more has been typed since
});

on("click", ".counted .groups a", (link, event) => {
  event.preventDefault();
  const menu = link.closest(".menu");
  $(".groups [aria-current]", menu)?.removeAttribute("aria-current");
  link.ariaCurrent = true;
  $("[name=menu]", menu).value = new URL(link.href).searchParams.get("menu");
  $("[name=find]", menu).value = "";
  focusFind(menu);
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
