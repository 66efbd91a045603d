export const getElement = (id) => document.getElementById(id);

/** Assign only a changed text, because each assignment invalidates the layout and is announced in a live region. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}
