// The form of scan options. The server validates the values.
import { getElement } from "./dom.js";

const form = getElement("options");

export function getScanOptions() {
  const fields = [...new FormData(form)].map(([name, value]) => [name, value.trim()]);
  return Object.fromEntries(fields.filter(([, value]) => value));
}

// The form can be collapsed, so its summary names the options that are set.
form.addEventListener("input", () => {
  const names = Object.keys(getScanOptions()).map((name) => name.replace("_", " "));
  getElement("active-options").textContent = names.length ? `: ${names.join(", ")}` : "";
});
