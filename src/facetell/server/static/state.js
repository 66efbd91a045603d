// The page's state. All but `server` is saved in sessionStorage, so it survives a reload and ends with the tab.
//
// An entry is { key, name, options, state, jobId, progress, summary, message }. Its state goes from
// waiting, through uploading, queued and running, to done; or it ends as expired, cancelled, failed or skipped.
const STORAGE_KEY = "facetell-state";
const PENDING_STATES = ["waiting", "uploading", "queued", "running"];
const RENDER_DELAY_MS = 40;

export const state = {
  entries: [],
  jobIdsToDelete: [],
  selectedKey: null,
  filter: null,
  ...JSON.parse(sessionStorage.getItem(STORAGE_KEY)),
};

/** `connection` is connecting, online, unreachable, unauthorized or refused; `message` explains the last. */
export const server = { connection: "connecting", message: "", freeSlotCount: 0, maxUploadBytes: Infinity };

export const isPending = (entry) => PENDING_STATES.includes(entry.state);
export const hasActiveJob = (entry) => entry.state === "queued" || entry.state === "running";

const listeners = [];
let notificationTimer = null;

export const subscribe = (listener) => listeners.push(listener);

export function saveState() {
  try {
    sessionStorage.setItem(STORAGE_KEY, JSON.stringify(state));
    return true;
  } catch {
    return false; // Over quota. The caller warns before the page is unloaded.
  }
}

/** Save the state and call the listeners, once for a burst of changes. */
export function notifyChange() {
  notificationTimer ??= setTimeout(() => {
    notificationTimer = null;
    saveState();
    for (const listener of listeners) listener();
  }, RENDER_DELAY_MS);
}

export function updateState(target, changes) {
  if (Object.entries(changes).every(([name, value]) => target[name] === value)) return;
  Object.assign(target, changes);
  notifyChange();
}
