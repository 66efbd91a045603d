// The HTTP client. URLs are relative, so that a proxy can mount the server under a path.
const TOKEN_KEY = "facetell-token";
const POLL_TIMEOUT_MS = 15_000;
const GATEWAY_STATUSES = [502, 503, 504];

/** A failed request. `status` is 0 if no response arrived. */
export class ApiError extends Error {
  constructor(status, responseText = "") {
    super(parseErrorDetail(responseText) ?? describeStatus(status));
    this.status = status;
  }

  get isUnreachable() {
    return this.status === 0 || GATEWAY_STATUSES.includes(this.status);
  }
}

function parseErrorDetail(responseText) {
  try {
    const { detail } = JSON.parse(responseText);
    return typeof detail === "string" ? detail : undefined;
  } catch {
    return undefined; // A proxy's error page is not JSON.
  }
}

function describeStatus(status) {
  if (status === 0 || GATEWAY_STATUSES.includes(status)) return "The server is not responding.";
  return status === 413 ? "The file is larger than the proxy accepts." : `The server responded with HTTP ${status}.`;
}

export const hasToken = () => Boolean(sessionStorage.getItem(TOKEN_KEY));
export const setToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);

function getAuthorizationHeaders() {
  // A header cannot carry other characters, and no valid token has them.
  const token = sessionStorage.getItem(TOKEN_KEY)?.replace(/[^ -~]/g, encodeURIComponent);
  return token ? { Authorization: `Bearer ${token}` } : {};
}

/** Return the response body, read with the Response method `bodyType`. */
async function sendRequest(method, url, { json, bodyType = "text", signal } = {}) {
  const headers = { ...getAuthorizationHeaders(), ...(json && { "Content-Type": "application/json" }) };
  try {
    const response = await fetch(url, { method, headers, body: json && JSON.stringify(json), signal });
    if (!response.ok) throw new ApiError(response.status, await response.text());
    return await response[bodyType]();
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(0);
  }
}

export function fetchStatuses(jobIds) {
  const signal = AbortSignal.timeout(POLL_TIMEOUT_MS);
  return sendRequest("POST", "page/status", { json: { job_ids: jobIds }, bodyType: "json", signal });
}

export const fetchEvidence = (jobId) => sendRequest("GET", `v1/jobs/${jobId}/evidence?interactive=true`);
export const fetchReport = (files) => sendRequest("POST", "v1/report", { json: { files }, bodyType: "blob" });

export async function deleteJob(jobId) {
  try {
    await sendRequest("DELETE", `v1/jobs/${jobId}`);
  } catch (error) {
    if (error.status !== 404) throw error;
  }
}

/** Upload `file` and resolve to its job's id. This uses XMLHttpRequest because fetch reports no upload progress. */
export function createJob(file, fields, onProgress, signal) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  form.append("file", file);
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    let isSent = false;
    request.open("POST", "v1/jobs");
    for (const [name, value] of Object.entries(getAuthorizationHeaders())) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    request.upload.onload = () => (isSent = true);
    request.onloadend = () =>
      request.status === 202
        ? resolve(JSON.parse(request.responseText).id)
        : reject(new ApiError(request.status, request.responseText));
    // Once the body is sent the job may exist, and the caller needs its id to delete it.
    signal.onabort = () => isSent || request.abort();
    request.send(form);
  });
}
