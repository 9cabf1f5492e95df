// The URL's fragment names the view, so that any view can be linked to and Back undoes a click.

// The fragment from which the transcript was opened, or null if the page was opened at one.
let cameFrom = null;

function route(event) {
  const [view, search] = location.hash.slice(1).split(/\?(.*)/s);
  const query = new URLSearchParams(search);
  if (view === "transcript") {
    if (!sheet.open && event) cameFrom = new URL(event.oldURL).hash;
    showTranscript(query);
    if (!sheet.open) sheet.showModal();
    sheet.scrollTop = 0;
    byId("transcript-title").focus();
    return;
  }
  const wasOpen = sheet.open;
  const isSameGrid = grid.query === query.toString();
  if (wasOpen) sheet.close();
  if (view !== "episodes") return;
  showGrid(query);
  // Closing a transcript gives the focus back to its cell, where the reader left off.
  if (!(wasOpen && isSameGrid && cameFrom !== null)) goToGrid();
}

function goToGrid() {
  byId("episodes-title").focus({ preventScroll: true });
  byId("episodes").scrollIntoView();
}

function leaveTranscript(event) {
  event.preventDefault();
  // An empty fragment would scroll to the top, where one that names nothing stays in place.
  location.hash = cameFrom?.startsWith("#episodes?") ? cameFrom : cameFrom === null ? "episodes?" : "report";
}

function setUpTheme() {
  const button = byId("theme");
  const root = document.documentElement;
  const other = () => ((root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark" ? "light" : "dark");
  const name = () => withProperties(button, { textContent: other(), ariaLabel: `Use the ${other()} theme` });
  button.addEventListener("click", () => {
    root.dataset.theme = other();
    name();
  });
  name();
  button.hidden = false;
}

// Paper cannot be unfolded.
function setUpPrinting() {
  let opened = [];
  addEventListener("beforeprint", () => {
    opened = [...document.querySelectorAll("main details:not([open], .clusters)")];
    for (const details of opened) details.open = true;
  });
  addEventListener("afterprint", () => opened.forEach((details) => (details.open = false)));
}

setUpTheme();
setUpPrinting();
setUpFilters();
showGrid(new URLSearchParams());
byId("close").addEventListener("click", leaveTranscript);
sheet.addEventListener("cancel", leaveTranscript);
addEventListener("hashchange", route);
// This comes before the browser scrolls, so the page is again as long as it was when the reader left that place.
addEventListener("popstate", () => /^#(episodes|transcript)/.test(location.hash) || showGrid(new URLSearchParams()));
// A link to the view that is already shown changes no fragment.
addEventListener("click", (event) => {
  const href = event.target.closest("a")?.getAttribute("href");
  if (href === location.hash && href.startsWith("#episodes")) goToGrid();
});
route();
