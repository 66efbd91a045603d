// Collects files from the file choosers, the clipboard and drops, as { file, name, skipReason }.
const SYSTEM_FILE_PATTERN = /^(\._.*|\.DS_Store|Thumbs\.db|desktop\.ini)$/i;
const collator = new Intl.Collator(undefined, { numeric: true });

function describeFile(file, name = file.webkitRelativePath || file.name) {
  const isSystemFile = name.includes("/") && SYSTEM_FILE_PATTERN.test(file.name);
  return { file, name, skipReason: isSystemFile ? "This is a file manager's metadata, not a photo or video." : null };
}

/** Return the files at and below a FileSystemEntry. An unreadable one is listed with the reason. */
async function readFileSystemEntry(entry) {
  const name = entry.fullPath.slice(1);
  try {
    if (entry.isFile) return [describeFile(await new Promise(entry.file.bind(entry)), name)];
    const reader = entry.createReader();
    const children = [];
    // Each call returns one batch; an empty batch ends the directory.
    for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) children.push(...batch);
    if (!children.length) return [{ name, skipReason: "The folder is empty." }];
    children.sort((a, b) => collator.compare(a.name, b.name));
    return (await Promise.all(children.map(readFileSystemEntry))).flat();
  } catch (error) {
    return [{ name, skipReason: `The browser could not read it (${error.name}).` }];
  }
}

async function readDataTransfer(dataTransfer) {
  // The items are readable only until the event handler returns, so there is no await before this loop ends.
  const reads = [...dataTransfer.items]
    .filter((item) => item.kind === "file")
    .map((item) => {
      const entry = item.webkitGetAsEntry();
      return entry?.isDirectory ? readFileSystemEntry(entry) : [describeFile(item.getAsFile())];
    });
  return (await Promise.all(reads)).flat();
}

export function listenForFiles(onFiles) {
  for (const inputId of ["files", "directory"]) {
    const input = document.getElementById(inputId);
    document.getElementById(`choose-${inputId}`).addEventListener("click", () => input.click());
    input.addEventListener("change", () => {
      onFiles([...input.files].map((file) => describeFile(file)));
      input.value = "";
    });
  }
  document.addEventListener("paste", async (event) => onFiles(await readDataTransfer(event.clipboardData)));
  for (const eventType of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(eventType, async (event) => {
      event.preventDefault();
      document.getElementById("drop-zone").classList.toggle("drag-over", eventType === "dragover");
      if (eventType === "drop") onFiles(await readDataTransfer(event.dataTransfer));
    });
  }
}
