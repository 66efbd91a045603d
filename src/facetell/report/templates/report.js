// Sorts, filters and collapses the summary table, and loads deferred pictures. The report also reads without it.
const COLLAPSED_ROW_COUNT = 8;
const tableBody = document.querySelector(".summary tbody");
const showAllButton = document.getElementById("show-all");
const filterButtons = document.querySelectorAll("[data-filter]");
const collator = new Intl.Collator(undefined, { numeric: true });
let isExpanded = false;

function updateRows() {
  const { verdictFilter } = document.body.dataset;
  const matchingRows = [...tableBody.rows].filter((row) => !verdictFilter || row.dataset.verdict === verdictFilter);
  matchingRows.forEach((row, index) => row.classList.toggle("collapsed", !isExpanded && index >= COLLAPSED_ROW_COUNT));
  showAllButton.hidden = matchingRows.length <= COLLAPSED_ROW_COUNT;
  showAllButton.textContent = isExpanded ? "Show fewer" : `Show all ${matchingRows.length.toLocaleString("en")} files`;
}

function toggleFilter(button) {
  const isActive = button.ariaPressed !== "true";
  for (const other of filterButtons) other.ariaPressed = String(isActive && other === button);
  document.body.dataset.verdictFilter = isActive ? button.dataset.filter : "";
  updateRows();
}

// Numeric columns sort in descending order first.
function sortRows(heading) {
  const getCell = (row) => row.cells[heading.cellIndex];
  const isNumeric = heading.cellIndex > 0;
  const isAscending = heading.ariaSort ? heading.ariaSort === "descending" : !isNumeric;
  const compareCells = (a, b) =>
    isNumeric ? a.dataset.sortKey - b.dataset.sortKey : collator.compare(a.firstChild.text, b.firstChild.text);
  tableBody.append(...[...tableBody.rows].sort((a, b) => compareCells(getCell(a), getCell(b)) * (isAscending ? 1 : -1)));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = isAscending ? "ascending" : "descending";
  const isDefaultOrder = isNumeric && !isAscending;
  document.getElementById("summary-heading").textContent = isDefaultOrder ? "Files, most suspicious first" : "Files";
  updateRows();
}

// Later files keep their pictures in <noscript>, because loading thousands of images at once takes many seconds.
function expandPictures(root) {
  for (const placeholder of root.querySelectorAll("noscript")) placeholder.outerHTML = placeholder.textContent;
}

for (const button of filterButtons) button.addEventListener("click", () => toggleFilter(button));
for (const heading of document.querySelectorAll(".summary th")) heading.addEventListener("click", () => sortRows(heading));
showAllButton.addEventListener("click", () => {
  isExpanded = !isExpanded;
  updateRows();
});
addEventListener("DOMContentLoaded", () => {
  const expandVisibleFiles = (entries) => entries.forEach((entry) => entry.isIntersecting && expandPictures(entry.target));
  // The margin is below the viewport only: a card that grew above it would shift what is being read.
  const observer = new IntersectionObserver(expandVisibleFiles, { rootMargin: "0px 0px 100% 0px" });
  for (const placeholder of document.querySelectorAll("noscript")) observer.observe(placeholder.closest(".file"));
});
addEventListener("beforeprint", () => {
  expandPictures(document);
  for (const details of document.querySelectorAll("details")) details.open = true;
});
updateRows();
