// The counts by verdict, and the list of files in order of priority.
import { getElement, setText } from "./dom.js";
import { describeEntry, formatFileCount, formatName, getDismissLabel, getLabel } from "./entry-text.js";
import { cancelEntry, removeEntries } from "./scheduler.js";
import { isPending, state, updateState } from "./state.js";

// Results have priorities from 0 to 100. A file that failed to upload ranks with those that failed to scan.
const STATE_PRIORITIES = { failed: 50, running: -1, queued: -2, uploading: -3, waiting: -4, cancelled: -5, skipped: -6 };

const list = getElement("file-list");
const filterButtons = document.querySelectorAll("[data-filter]");
const rowsByKey = new Map();

const getCategory = (entry) => entry.summary?.verdict ?? "no_result";
const getPriority = (entry) => entry.summary?.priority ?? STATE_PRIORITIES[entry.state];

function getVisibleEntries() {
  return state.entries
    .filter((entry) => !state.filter || getCategory(entry) === state.filter)
    .sort((a, b) => getPriority(b) - getPriority(a));
}

/** Return the entry that the user selected or, until they select one, the one with the highest priority. */
export function getSelectedEntry() {
  const entries = getVisibleEntries();
  return entries.find((entry) => entry.key === state.selectedKey) ?? entries[0];
}

/** Cancel a pending entry, or remove any other. */
export function dismissEntry(entry) {
  if (isPending(entry)) return cancelEntry(entry);
  if (entry === getSelectedEntry()) {
    const entries = getVisibleEntries();
    const index = entries.indexOf(entry);
    const neighbour = entries[index + 1] ?? entries[index - 1];
    state.selectedKey = neighbour?.key ?? null;
    if (neighbour && list.contains(document.activeElement)) focusRow(neighbour);
  }
  removeEntries([entry]);
}

const focusRow = (entry) => rowsByKey.get(entry.key)?.querySelector(".select-row").focus();

function createRow(entry) {
  const row = getElement("row-template").content.firstElementChild.cloneNode(true);
  row.querySelector(".row-name").textContent = formatName(entry);
  row.querySelector(".select-row").addEventListener("click", () => {
    updateState(state, { selectedKey: entry.key });
    // In the single-column layout the evidence is below the list.
    const detail = getElement("detail");
    if (detail.offsetLeft < list.offsetLeft + list.offsetWidth) detail.scrollIntoView();
  });
  row.querySelector(".dismiss-row").addEventListener("click", () => dismissEntry(entry));
  return row;
}

function updateRow(row, entry, isSelected) {
  const description = entry.state === "expired" ? "Evidence expired." : describeEntry(entry);
  const signature = [entry.state, getLabel(entry), entry.summary?.score, description, isSelected].join();
  if (row.signature === signature) return;
  row.signature = signature;
  row.dataset.state = entry.state;
  const [selectButton, dismissButton] = row.children;
  selectButton.ariaCurrent = isSelected ? "true" : null;
  selectButton.tabIndex = dismissButton.tabIndex = isSelected ? 0 : -1;
  selectButton.title = description;
  dismissButton.title = getDismissLabel(entry);
  dismissButton.ariaLabel = `${getDismissLabel(entry)} ${formatName(entry)}`;
  const badge = row.querySelector(".badge");
  badge.className = `badge ${entry.summary?.verdict ?? (entry.state === "failed" ? "error" : "no_result")}`;
  setText(badge, getLabel(entry));
  setText(row.querySelector(".row-score"), entry.summary?.score ?? "");
  setText(row.querySelector("small"), description);
}

function renderCounts() {
  const entriesByCategory = Map.groupBy(state.entries, getCategory);
  if (!entriesByCategory.has(state.filter)) state.filter = null;
  for (const button of filterButtons) {
    const count = entriesByCategory.get(button.dataset.filter)?.length ?? 0;
    setText(button.firstElementChild, count.toLocaleString("en"));
    button.disabled = count === 0;
    button.ariaPressed = String(state.filter === button.dataset.filter);
  }
}

function renderBatchProgress() {
  const container = getElement("batch-progress");
  const pendingCount = state.entries.filter(isPending).length;
  container.hidden = pendingCount === 0;
  setText(container.querySelector("span"), `${formatFileCount(pendingCount)} left to scan`);
  container.querySelector("progress").value = 1 - pendingCount / (state.entries.length || 1);
}

export function renderFileList() {
  renderCounts();
  renderBatchProgress();
  const entries = getVisibleEntries();
  const selectedEntry = getSelectedEntry();
  const focusedElement = list.contains(document.activeElement) ? document.activeElement : null;
  const visibleKeys = new Set(entries.map((entry) => entry.key));
  for (const [key, row] of rowsByKey) {
    if (visibleKeys.has(key)) continue;
    row.remove();
    rowsByKey.delete(key);
  }
  let nextRow = list.firstElementChild;
  for (const entry of entries) {
    if (!rowsByKey.has(entry.key)) rowsByKey.set(entry.key, createRow(entry));
    const row = rowsByKey.get(entry.key);
    updateRow(row, entry, entry === selectedEntry);
    if (row === nextRow) nextRow = row.nextElementSibling;
    else list.insertBefore(row, nextRow);
  }
  focusedElement?.focus({ preventScroll: true }); // Moving a row removes its focus.
}

list.addEventListener("keydown", (event) => {
  const entries = getVisibleEntries();
  const index = entries.indexOf(getSelectedEntry());
  const target = entries[{ ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: entries.length - 1 }[event.key]];
  if (event.key === "Delete") dismissEntry(entries[index]);
  if (!target) return;
  event.preventDefault();
  updateState(state, { selectedKey: target.key });
  focusRow(target);
});

for (const button of filterButtons) {
  const { filter } = button.dataset;
  button.addEventListener("click", () => updateState(state, { filter: state.filter === filter ? null : filter }));
}
getElement("batch-progress")
  .querySelector("button")
  .addEventListener("click", () => state.entries.filter(isPending).forEach(cancelEntry));
