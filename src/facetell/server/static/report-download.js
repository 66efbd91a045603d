// Downloads the report on every listed file. The report names those that have no evidence.
import { fetchReport } from "./api.js";
import { getElement } from "./dom.js";
import { formatFileCount } from "./entry-text.js";
import { showActionNotice } from "./notices.js";
import { isPending, state } from "./state.js";

const OBJECT_URL_LIFETIME_MS = 60_000;

function getOmissionReason(entry) {
  if (isPending(entry)) return "The scan had not finished.";
  if (!entry.summary) return entry.message;
  return `The server no longer holds the evidence. The verdict was: ${entry.summary.label.toLowerCase()}.`;
}

export async function downloadReport() {
  const button = getElement("download");
  // The server decides which jobs it can include, and uses the name and the reason for the others.
  const files = state.entries.map((entry) => ({
    job: entry.state === "done" ? entry.jobId : null,
    name: entry.name.toWellFormed(),
    reason: getOmissionReason(entry),
  }));
  button.disabled = true;
  showActionNotice("Preparing the report…");
  try {
    const url = URL.createObjectURL(await fetchReport(files));
    Object.assign(document.createElement("a"), { href: url, download: "facetell-report.html" }).click();
    setTimeout(() => URL.revokeObjectURL(url), OBJECT_URL_LIFETIME_MS);
    const omittedCount = files.filter((file) => !file.job).length;
    showActionNotice(omittedCount ? `The report lists ${formatFileCount(omittedCount)} as not included, with the reason.` : "");
  } catch (error) {
    showActionNotice(`The report was not downloaded. ${error.message}`);
  } finally {
    button.disabled = false;
  }
}
