// Connects the page's modules.
import { forwardKeyToViewer, renderDetail } from "./detail.js";
import { getElement, setText } from "./dom.js";
import { formatFileCount } from "./entry-text.js";
import { listenForFiles } from "./file-input.js";
import { renderFileList } from "./file-list.js";
import { isPersisted } from "./file-store.js";
import { renderNotices } from "./notices.js";
import { getScanOptions } from "./options.js";
import { downloadReport } from "./report-download.js";
import { addEntry, removeEntries, runScheduler } from "./scheduler.js";
import { isPending, saveState, state, subscribe, updateState } from "./state.js";

function renderPage() {
  const isEmpty = state.entries.length === 0;
  getElement("results").hidden = getElement("list-actions").hidden = isEmpty;
  getElement("drop-zone").classList.toggle("compact", !isEmpty);
  renderNotices();
  renderFileList();
  renderDetail();
  const pendingCount = state.entries.filter(isPending).length;
  const fakeCount = state.entries.filter((entry) => entry.summary?.verdict === "likely_fake").length;
  document.title = pendingCount ? `(${pendingCount} left) facetell` : "facetell";
  setText(getElement("announcement"), isEmpty || pendingCount ? "" : `Finished: ${formatFileCount(fakeCount)} likely fake.`);
}

listenForFiles((items) => {
  const options = getScanOptions();
  const entries = items.map((item) => addEntry(item, options));
  if (entries.length) updateState(state, { filter: null, selectedKey: entries.length === 1 ? entries[0].key : null });
});

getElement("download").addEventListener("click", downloadReport);
getElement("remove-all").addEventListener("click", () => {
  if (confirm(`Remove ${formatFileCount(state.entries.length)} and their results?`)) removeEntries(state.entries);
});
document.addEventListener("keydown", (event) => {
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
  if (!hasModifier && !event.target.matches("input, video")) forwardKeyToViewer(event);
});
addEventListener("pagehide", saveState);
addEventListener("beforeunload", (event) => {
  const wouldLoseFile = (entry) => isPending(entry) && !entry.jobId && !isPersisted(entry.key);
  if (!saveState() || state.entries.some(wouldLoseFile)) event.preventDefault();
});

subscribe(renderPage);
renderPage();
runScheduler();
