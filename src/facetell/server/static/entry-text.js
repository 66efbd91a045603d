// The text that describes an entry's state.
import { hasActiveJob, isPending, server, state } from "./state.js";

const STATE_LABELS = {
  waiting: "Waiting",
  uploading: "Uploading",
  queued: "Queued",
  running: "Scanning",
  cancelled: "Cancelled",
  failed: "Not scanned",
  skipped: "Passed over",
};

/** Show control and bidirectional formatting characters as escapes, so that they cannot disguise a name. */
export function formatName(entry) {
  const escapeCharacter = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return entry.name.replace(/[\p{Cc}\p{Bidi_Control}]/gu, escapeCharacter);
}

export const formatFileCount = (count) => `${count.toLocaleString("en")} ${count === 1 ? "file" : "files"}`;

const isPaused = (entry) => isPending(entry) && !["online", "connecting"].includes(server.connection);

export function getLabel(entry) {
  return entry.summary?.label ?? (isPaused(entry) ? "Paused" : STATE_LABELS[entry.state]);
}

export function getDismissLabel(entry) {
  return isPending(entry) ? "Cancel" : "Remove";
}

/** Whether waiting files are blocked by other clients' scans, and not by this page's own. */
export function isQueueFull() {
  return (
    server.connection === "online" &&
    server.freeSlotCount <= 0 &&
    state.entries.some((entry) => entry.state === "waiting") &&
    !state.entries.some((entry) => hasActiveJob(entry) || entry.state === "uploading")
  );
}

export function describeEntry(entry) {
  if (isPaused(entry)) {
    return server.connection === "unauthorized" ? "Waiting for the access token." : "Waiting for the server.";
  }
  switch (entry.state) {
    case "waiting":
      return server.connection === "online" && server.freeSlotCount <= 0 ? "The server's queue is full." : "Not sent yet.";
    case "queued":
      return "Behind other scans.";
    case "uploading":
    case "running":
      return `${Math.round(100 * entry.progress)}% done.`;
    case "done":
      return entry.summary.finding;
    default:
      return entry.message;
  }
}
