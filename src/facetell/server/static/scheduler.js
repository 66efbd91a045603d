// Uploads waiting entries and polls their jobs. Work pauses while the server is unavailable, and resumes by itself.
import * as api from "./api.js";
import { addFile, deleteFile, deletePersistedFile, getFile, restoreFiles } from "./file-store.js";
import { hasActiveJob, isPending, notifyChange, server, state, updateState } from "./state.js";

// One page leaves the rest of the server's queue to other clients.
const MAX_ACTIVE_JOB_COUNT = 8;
const MAX_UPLOAD_ATTEMPTS = 3;
const ACTIVE_POLL_INTERVAL_MS = 400;
const RECONNECT_INTERVAL_MS = 2000;
// Polling finished jobs detects their expiry, and renews their time to live on the server.
const FULL_POLL_INTERVAL_MS = 10_000;
const FILE_UNAVAILABLE = "The page was reloaded and no longer has this file. Add it again.";

let currentUpload = null;
let endPollDelay = () => {};
let isPollRequested = false;
let lastFullPollTime = -Infinity;

export function requestPoll() {
  isPollRequested = true;
  endPollDelay();
}

function endEntry(entry, changes) {
  updateState(entry, { jobId: null, ...changes });
  deletePersistedFile(entry.key);
}

/** Abort the entry's upload, and schedule its job for deletion. */
function releaseJob(entry) {
  if (currentUpload?.entry === entry) currentUpload.controller.abort();
  if (entry.jobId) state.jobIdsToDelete.push(entry.jobId);
  requestPoll();
}

/** Append an entry for `file`. With `skipReason` it is only listed. */
export function addEntry({ file, name, skipReason }, options) {
  const key = crypto.getRandomValues(new Uint32Array(3)).join("-");
  const entry = { key, name, state: "skipped", message: skipReason };
  state.entries.push(entry);
  if (!skipReason) queueEntry(entry, options, file);
  notifyChange();
  return entry;
}

export function queueEntry(entry, options, file = getFile(entry.key)) {
  releaseJob(entry);
  addFile(entry.key, file);
  updateState(entry, { options, state: "waiting", jobId: null, summary: null, failureCount: 0 });
}

export function cancelEntry(entry) {
  releaseJob(entry);
  endEntry(entry, { state: "cancelled", message: "The scan was cancelled." });
}

export function removeEntries(entries) {
  const removedEntries = new Set(entries);
  for (const entry of removedEntries) {
    cancelEntry(entry);
    deleteFile(entry.key);
  }
  updateState(state, { entries: state.entries.filter((entry) => !removedEntries.has(entry)) });
}

function recordConnectionError(error) {
  const connection = error.isUnreachable ? "unreachable" : error.status === 401 ? "unauthorized" : "refused";
  updateState(server, { connection, message: error.message });
}

function handleUploadError(entry, error) {
  // An upload starts only after a successful poll, so repeated failures are the file's, not the server's.
  const isTransient = (error.isUnreachable || error.status === 408) && ++entry.failureCount < MAX_UPLOAD_ATTEMPTS;
  if (isTransient || error.status === 429 || error.status === 401) {
    updateState(entry, { state: "waiting" });
    if (error.status === 429) updateState(server, { freeSlotCount: 0 });
    else if (error.status !== 408) recordConnectionError(error);
  } else {
    const message = error.isUnreachable ? "The upload was interrupted repeatedly. Is the file readable?" : error.message;
    endEntry(entry, { state: "failed", message });
  }
}

async function uploadEntry(entry) {
  const file = getFile(entry.key);
  if (!file) return endEntry(entry, { state: "failed", message: FILE_UNAVAILABLE });
  if (file.size > server.maxUploadBytes) {
    const message = `The file is larger than the ${server.maxUploadBytes / 1e6} MB that this server accepts.`;
    return endEntry(entry, { state: "failed", message });
  }
  const { signal } = currentUpload.controller;
  updateState(entry, { state: "uploading", progress: 0 });
  try {
    const fields = { ...entry.options, name: entry.name };
    const jobId = await api.createJob(file, fields, (progress) => updateState(entry, { progress }), signal);
    updateState(server, { freeSlotCount: server.freeSlotCount - 1 });
    if (signal.aborted) state.jobIdsToDelete.push(jobId);
    else updateState(entry, { state: "queued", jobId, progress: 0 });
  } catch (error) {
    if (!signal.aborted) handleUploadError(entry, error);
  }
}

async function uploadWaitingEntries() {
  while (!currentUpload && server.connection === "online" && server.freeSlotCount > 0) {
    const entry = state.entries.find((candidate) => candidate.state === "waiting");
    if (!entry || state.entries.filter(hasActiveJob).length >= MAX_ACTIVE_JOB_COUNT) return;
    currentUpload = { entry, controller: new AbortController() };
    await uploadEntry(entry);
    currentUpload = null;
  }
}

function applyStatus(entry, status) {
  if (!status && entry.state === "done") {
    const message = "The server no longer holds the evidence: it restarted, or the result expired.";
    updateState(entry, { state: "expired", jobId: null, message });
  } else if (!status) {
    // A file whose job vanishes every time may be what stops the server.
    if (++entry.failureCount < MAX_UPLOAD_ATTEMPTS) updateState(entry, { state: "waiting", jobId: null });
    else endEntry(entry, { state: "failed", message: "The server lost this scan repeatedly." });
  } else if (entry.state !== "done") {
    updateState(entry, status);
    if (status.state === "done") deletePersistedFile(entry.key);
  }
}

async function pollServer() {
  while (state.jobIdsToDelete.length) {
    await api.deleteJob(state.jobIdsToDelete[0]);
    state.jobIdsToDelete.shift();
  }
  const isFullPoll = server.connection !== "online" || performance.now() - lastFullPollTime >= FULL_POLL_INTERVAL_MS;
  const polledEntries = state.entries.filter(isFullPoll ? (entry) => entry.jobId : hasActiveJob);
  const jobIds = polledEntries.map((entry) => entry.jobId);
  const response = await api.fetchStatuses(jobIds);
  if (isFullPoll) lastFullPollTime = performance.now();
  polledEntries.forEach((entry, index) => {
    if (entry.jobId === jobIds[index]) applyStatus(entry, response.jobs[entry.jobId]);
  });
  updateState(server, {
    connection: "online",
    freeSlotCount: response.free_slot_count,
    maxUploadBytes: response.max_upload_bytes,
  });
}

/** Poll every job at once, after a response showed that the page's state is out of date. */
export function requestFullPoll() {
  lastFullPollTime = -Infinity;
  requestPoll();
}

function getPollInterval() {
  if (server.connection === "unauthorized") return FULL_POLL_INTERVAL_MS;
  if (server.connection !== "online") return RECONNECT_INTERVAL_MS;
  return state.entries.some(isPending) ? ACTIVE_POLL_INTERVAL_MS : FULL_POLL_INTERVAL_MS;
}

export async function runScheduler() {
  for (const entry of state.entries) if (entry.state === "uploading") entry.state = "waiting";
  await restoreFiles(new Set(state.entries.filter(isPending).map((entry) => entry.key)));
  while (true) {
    isPollRequested = false;
    await pollServer().catch(recordConnectionError);
    uploadWaitingEntries();
    if (isPollRequested) continue;
    await new Promise((resolve) => {
      endPollDelay = resolve;
      setTimeout(resolve, getPollInterval());
    });
  }
}
