// The selected file: its evidence, or its state while it has none.
import { fetchEvidence } from "./api.js";
import { getElement, setText } from "./dom.js";
import { describeEntry, formatName, getDismissLabel, getLabel } from "./entry-text.js";
import { dismissEntry, getSelectedEntry } from "./file-list.js";
import { getFile } from "./file-store.js";
import { getScanOptions } from "./options.js";
import { queueEntry, requestFullPoll } from "./scheduler.js";
import { isPending, notifyChange, server, state, updateState } from "./state.js";
import { FrameViewer } from "./viewer.js";

const RETRY_DELAY_MS = 2000;
const evidenceContainer = getElement("evidence");
const statusCard = getElement("detail-status");

// The job whose evidence is displayed or loading, with the error of its last request.
let current = { jobId: null };

async function loadEvidence(entry) {
  const request = current;
  request.isLoading = true;
  try {
    const html = await fetchEvidence(request.jobId);
    if (request !== current) return;
    evidenceContainer.innerHTML = html; // The server escapes all text, and the content security policy bars scripts.
    request.isLoaded = true;
    if (evidenceContainer.querySelector(".viewer")) request.viewer = new FrameViewer(evidenceContainer, getFile(entry.key));
  } catch (error) {
    request.error = error;
    requestFullPoll();
    notifyChange();
    await new Promise((resolve) => setTimeout(resolve, RETRY_DELAY_MS));
  }
  request.isLoading = false;
  renderDetail();
}

function describeStatus(entry) {
  if (entry.state === "done") return current.error?.message ?? "Loading the evidence…";
  if (entry.state !== "expired" || getFile(entry.key)) return describeEntry(entry);
  return `${describeEntry(entry)} Add the file again to see it.`;
}

export function renderDetail() {
  const entry = getSelectedEntry();
  const jobId = entry?.state === "done" ? entry.jobId : null;
  if (jobId !== current.jobId) {
    current.viewer?.close();
    evidenceContainer.replaceChildren();
    current = { jobId };
  }
  if (!entry) return;
  if (jobId && !current.isLoaded && !current.isLoading && server.connection === "online") loadEvidence(entry);
  statusCard.hidden = Boolean(current.isLoaded);
  setText(statusCard.querySelector("h2"), formatName(entry));
  setText(statusCard.querySelector("p"), `${getLabel(entry)}. ${describeStatus(entry)}`);
  const progressBar = statusCard.querySelector("progress");
  progressBar.hidden = entry.state !== "uploading" && entry.state !== "running";
  progressBar.value = entry.progress ?? 0;
  getElement("rescan").hidden = isPending(entry) || !getFile(entry.key);
  setText(getElement("dismiss"), getDismissLabel(entry));
}

/** Pass a key press to the displayed frame viewer, if there is one. */
export const forwardKeyToViewer = (event) => current.viewer?.handleKey(event);

getElement("rescan").addEventListener("click", () => queueEntry(getSelectedEntry(), getScanOptions()));
getElement("dismiss").addEventListener("click", () => dismissEntry(getSelectedEntry()));
// A result with a higher priority must not replace the file that the user is working on.
for (const eventType of ["pointerdown", "focusin"]) {
  getElement("detail").addEventListener(eventType, () => updateState(state, { selectedKey: getSelectedEntry().key }));
}
