// Selecting runs. The selection is kept here and not in the checkboxes, since
// updates and paging replace those.

const selection = new Set();
let lastPicked; // the value from which a click with Shift selects a range

const pickBoxes = () => $$("td.pick input");

function showSelection() {
  const boxes = pickBoxes(), all = $("th.pick input");
  for (const box of boxes) box.checked = selection.has(box.value);
  const here = boxes.filter(box => box.checked).length, elsewhere = selection.size - here;
  if (all) Object.assign(all, {hidden: false, checked: here > 0 && here === boxes.length, indeterminate: here > 0 && here < boxes.length});
  $("#act").classList.toggle("selecting", selection.size > 0);
  const text = `${selection.size} selected${elsewhere ? `, ${elsewhere} not on this page` : ""}`;
  if ($(".chosen b").textContent !== text) $(".chosen b").textContent = text;
}

function selectBoxes(boxes, wanted) {
  for (const {value} of boxes) selection[wanted ? "add" : "delete"](value);
  showSelection();
}

on("click", "td.pick input", (box, event) => {
  const boxes = pickBoxes(), to = boxes.indexOf(box);
  const from = event.shiftKey ? boxes.findIndex(other => other.value === lastPicked) : -1;
  lastPicked = box.value;
  selectBoxes(from < 0 ? [box] : boxes.slice(Math.min(from, to), Math.max(from, to) + 1), box.checked);
});

on("click", "th.pick input", box => selectBoxes(pickBoxes(), box.checked));

on("reset", "#act", (_, event) => {
  event.preventDefault();
  const first = pickBoxes().find(box => box.checked);
  selection.clear();
  showSelection();
  first?.focus({preventScroll: true});
});

on("keydown", "tr:has(.pick)", (row, event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "x") {
    $(".pick input", row).click();
  } else if (event.key === "a" || event.key === "Enter" && event.target.matches(".pick input")) {
    event.preventDefault();
    $(selection.size ? ".chosen button" : ".matching button").focus();
  }
});

if ($(".act")) {
  for (const box of pickBoxes()) if (box.checked) selection.add(box.value); // before the script came
  showSelection();
  new MutationObserver(showSelection).observe($("#page"), {childList: true, subtree: true});
}
