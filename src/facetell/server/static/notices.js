// The notices above the list, and the token form.
import { hasToken, setToken } from "./api.js";
import { getElement, setText } from "./dom.js";
import { formatFileCount, isQueueFull } from "./entry-text.js";
import { getFile } from "./file-store.js";
import { queueEntry, requestFullPoll } from "./scheduler.js";
import { server, state, updateState } from "./state.js";

const tokenForm = getElement("token-form");
const tokenInput = getElement("token");

function setNotice(id, text) {
  getElement(id).hidden = !text;
  setText(getElement(id).firstElementChild, text);
}

export const showActionNotice = (text) => setNotice("action-notice", text);

const getRescannableEntries = () => state.entries.filter((entry) => entry.state === "expired" && getFile(entry.key));

function describeConnection() {
  if (server.connection === "unreachable") {
    return "The server is not responding. Your files are kept, and scanning resumes when it is back.";
  }
  if (server.connection === "refused") return `The server refused this page. ${server.message}`;
  return isQueueFull() ? "The server's queue is full. Your files are sent as soon as it has room." : "";
}

function renderTokenForm() {
  if (server.connection === "connecting") return;
  const isRequired = server.connection === "unauthorized";
  const wasHidden = tokenForm.hidden;
  tokenForm.hidden = !isRequired;
  if (!isRequired) return;
  tokenInput.ariaInvalid = String(hasToken());
  setText(getElement("token-message"), hasToken() ? "This token is wrong." : "This server needs an access token.");
  if (wasHidden) tokenInput.focus();
}

export function renderNotices() {
  setNotice("connection-notice", describeConnection());
  const expiredCount = getRescannableEntries().length;
  setNotice("expiry-notice", expiredCount ? `The server no longer holds the evidence for ${formatFileCount(expiredCount)}.` : "");
  renderTokenForm();
}

tokenForm.addEventListener("submit", (event) => {
  event.preventDefault();
  setToken(tokenInput.value.trim());
  setText(getElement("token-message"), "Checking…");
  updateState(server, { connection: "connecting" });
  requestFullPoll();
});

const noticeActions = {
  "connection-notice": requestFullPoll,
  "expiry-notice": () => getRescannableEntries().forEach((entry) => queueEntry(entry, entry.options)),
  "action-notice": () => showActionNotice(""),
};
for (const [id, action] of Object.entries(noticeActions)) getElement(id).lastElementChild.addEventListener("click", action);
