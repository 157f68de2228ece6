// The chart reads out the bar under the pointer, and a drag zooms to several.

let dragFrom;
const bars = () => $$(".bars a").filter(bar => bar.getBoundingClientRect().width);
const barAddress = bar => new URL(bar.getAttribute("href"), location.href);

// prepareChart makes the chart one stop for the Tab key.
function prepareChart() {
  for (const plot of $$(".bars")) {
    const all = $$("a", plot), stop = all.find(bar => bar === document.activeElement) ?? all.at(-1);
    for (const bar of all) bar.tabIndex = bar === stop ? 0 : -1;
  }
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
  for (const name of ["since", "finishedSince"]) {
    const start = barAddress(chosen[0]).searchParams.get(name);
    if (start) address.searchParams.set(name, start);
    else address.searchParams.delete(name);
  }
  location.assign(address);
});
