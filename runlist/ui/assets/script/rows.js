// Rows and keys

on("click", "tr[data-run]", (row, event) => {
  if (plainClick(event) && !event.target.closest("a, .pick") && !selectedIn(row)) $(".workflow a", row).click();
});

// Text that is cut short shows whole under the pointer.
on("pointerover", ".runs :is(.error, .label, td.id, td.column, .workflow a)", element => {
  if (element.scrollWidth > element.clientWidth) element.title = element.textContent;
});

// step moves the focus among some elements.
function step(elements, by) {
  const at = elements.indexOf(document.activeElement);
  elements[at < 0 ? 0 : at + by]?.focus();
}

addEventListener("keydown", event => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const {key, target} = event, menu = $(".menu[open]"), typing = target.matches("input:not([type=checkbox])");
  const row = target.closest("tr[data-run]");
  const vertical = {ArrowDown: 1, ArrowUp: -1}[key], sideways = {ArrowRight: 1, ArrowLeft: -1}[key];
  if (menu && key === "Escape") {
    menu.open = false;
    $("summary", menu).focus();
  } else if (menu && vertical && target.type !== "datetime-local") {
    step($$("[name=find], .options a", menu), vertical);
  } else if (sideways && target.closest(".bars")) {
    step(bars(), sideways);
    prepareChart();
  } else if (sideways && row) {
    step($$("a[href]", row).filter(link => link.offsetParent), sideways);
  } else if (row && (key === "Home" || key === "End")) {
    $$(".workflow a", row.parentNode).at(key === "Home" ? 0 : -1).focus();
  } else if (!typing && key === "/" && $(".search")) {
    $("#query").focus();
    $("#query").select();
  } else if (!typing && (key === "j" || key === "k" || vertical && row)) {
    if (row) $(".workflow a", row).focus();
    step($$(".workflow a"), vertical ?? (key === "j" ? 1 : -1));
  } else {
    return;
  }
  event.preventDefault();
});
