// Paging fetches only the rows, as the counts stay the same.

let shown;

// adoptAddress shows the address that the server prefers for a page, if it names one.
function adoptAddress(page) {
  if (page?.dataset.address) history.replaceState(null, "", page.dataset.address);
  shown = location.search;
}

on("click", "#page .pager a[rel][href]", async (link, event) => {
  if (!plainClick(event)) return;
  event.preventDefault();
  stopSearch();
  $("#page").ariaBusy = true;
  try {
    const doc = await load(link.href, "rows");
    history.pushState(null, "", link.href);
    rowsSeen = rowsOf(doc); // they differ, but nothing has changed
    schedule(5000);
    show($("#page", doc));
    $("#page").focus({preventScroll: true});
    if ($("#page").getBoundingClientRect().top < 0) scrollTo(0, scrollY + $("#page").getBoundingClientRect().top);
  } catch {
    location.assign(link.href); // which explains
  }
  $("#page").ariaBusy = false;
});

addEventListener("popstate", () => {
  if (location.search !== shown) location.reload();
});

// A search that ran out of time goes on until it has a screenful.

let searching;

function stopSearch() {
  searching?.abort();
  showSearching(false);
}

function showSearching(busy) {
  if (!$("#search")) return;
  $("#search a").hidden = busy;
  $("#search button").hidden = !busy;
}

async function searchOn() {
  const page = $("#page");
  const screenful = 50, mostSteps = 30;
  stopSearch();
  const {signal} = searching = new AbortController();
  let found = 0;
  try {
    for (let step = 0; $("#search") && step < mostSteps && found < screenful && !document.hidden; step++) {
      page.dataset.searched = "";
      showSearching(true);
      found += extend(page, $("#page", await load($("#search a").href, "more", signal)));
    }
  } catch (error) {
    if (signal.aborted) return;
    report(error);
  }
  showSearching(false);
}

// extend adds the next step of a search to the page, and returns how many rows it had.
function extend(page, next) {
  const backward = "backward" in $("#search").dataset;
  const rows = $$("tr[data-run]", next), onward = backward ? "prev" : "next";
  $("tbody", page)[backward ? "prepend" : "append"](...rows);
  if ($(".skipped", next) && !$(".skipped", page)) page.prepend($(".skipped", next));
  if ($("#search", next)) {
    $("#search span").replaceWith($("#search span", next));
    $("#search a").href = $("#search a", next).href;
  } else if ($("tr[data-run]", page)) {
    $("#search").remove();
  } else {
    const done = newElement("span", "", "The search is done, and no run matches.");
    $("#search").replaceChildren($("#search svg"), done);
    $("#search").removeAttribute("id");
  }
  const link = $(`.pager [rel=${onward}]`, next), old = $(`.pager [rel=${onward}]`, page);
  if (old) old.replaceWith(link);
  else if (link.href && !$("#search")) $(".pager", page).append(link);
  return rows.length;
}

on("click", "#search a", (_, event) => {
  if (!plainClick(event)) return;
  event.preventDefault();
  searchOn();
  $("#search button").focus();
});

on("click", "#search button", () => {
  stopSearch();
  $("#search a").focus();
});
