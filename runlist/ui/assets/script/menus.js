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
