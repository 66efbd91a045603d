// The File of each entry. Until its scan ends it is also kept in IndexedDB, so that a reload can still upload it.
const MAX_PERSISTED_FILE_BYTES = 200e6;
const MAX_AGE_MS = 24 * 3600 * 1000;
const STORE_NAME = "pending-files";

const files = new Map();
const persistedKeys = new Set();

const database = new Promise((resolve, reject) => {
  const request = indexedDB.open("facetell");
  request.onupgradeneeded = () => request.result.createObjectStore(STORE_NAME);
  request.onsuccess = () => resolve(request.result);
  request.onerror = () => reject(request.error);
});

/** Run `operation` on the object store. Resolves to false if IndexedDB is unavailable or over its quota. */
async function runTransaction(operation) {
  try {
    const transaction = (await database).transaction(STORE_NAME, "readwrite");
    operation(transaction.objectStore(STORE_NAME));
    await new Promise((resolve, reject) => Object.assign(transaction, { oncomplete: resolve, onabort: reject }));
    return true;
  } catch {
    return false;
  }
}

export const getFile = (key) => files.get(key);
export const isPersisted = (key) => persistedKeys.has(key);

export async function addFile(key, file) {
  files.set(key, file);
  if (file.size > MAX_PERSISTED_FILE_BYTES) return;
  if (await runTransaction((store) => store.put({ file, savedAt: Date.now() }, key))) persistedKeys.add(key);
}

/** Delete the copy in IndexedDB. The File stays available until the page is unloaded. */
export async function deletePersistedFile(key) {
  await runTransaction((store) => store.delete(key));
  persistedKeys.delete(key);
}

export function deleteFile(key) {
  files.delete(key);
  return deletePersistedFile(key);
}

/** Load the files whose keys are in the Set `pendingKeys`, and delete old ones that a closed tab left. */
export function restoreFiles(pendingKeys) {
  return runTransaction((store) => {
    store.openCursor().onsuccess = ({ target: { result: cursor } }) => {
      if (!cursor) return;
      if (pendingKeys.has(cursor.key)) {
        files.set(cursor.key, cursor.value.file);
        persistedKeys.add(cursor.key);
      } else if (Date.now() - cursor.value.savedAt > MAX_AGE_MS) {
        cursor.delete();
      }
      cursor.continue();
    };
  });
}
