// The page works without this script. The server renders all markup; the script
// only fetches it again, or in parts, and puts it in place. The files of this
// folder are served as one module, in the order that site.go gives.

const $ = (selector, within = document) => within.querySelector(selector);
const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

function on(type, selector, handle) {
  document.addEventListener(type, event => {
    const target = event.target.closest?.(selector);
    if (target) handle(target, event);
  }, true);
}

const plainClick = event => !(event.button || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey);

const newElement = (tag, className, textContent) => Object.assign(document.createElement(tag), {className, textContent});

const selectedIn = element => !getSelection().isCollapsed && getSelection().containsNode(element, true);

const focusable = "a, summary, input, button";

// swap gives an element the content of a fresh one, and keeps the focus, the
// scroll position and what is folded.
function swap(element, fresh) {
  for (const details of $$("details[id]", element)) {
    $(`#${details.id}`, fresh)?.toggleAttribute("open", details.open);
  }
  if (element.isEqualNode(fresh)) return;
  const focus = $$(focusable, element).indexOf(document.activeElement);
  const left = element.scrollLeft;
  element.replaceChildren(...fresh.childNodes);
  element.scrollLeft = left;
  $$(focusable, element)[focus]?.focus({preventScroll: true});
}
