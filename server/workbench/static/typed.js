// What a person has typed stays until it is used: through Back, a reload and a change of view.

import { h } from "./dom.js";

export const typed = {
  get: (name) => sessionStorage.getItem(`typed ${name}`),
  set: (name, text) => sessionStorage.setItem(`typed ${name}`, text),
  forget: (name) => sessionStorage.removeItem(`typed ${name}`),
};

// Firefox does not size a box to its text, so it is at least given a row for each line.
const rowsFor = (text, least) => Math.max(least, Math.min(text.split("\n").length, 8));

/** A box of text that is kept under `name`. It starts with `initial` if nothing is kept. */
export function textBox(name, { initial = "", rows = 1, ...props }) {
  const text = typed.get(name) ?? initial;
  function oninput({ target }) {
    typed.set(name, target.value);
    target.rows = rowsFor(target.value, rows);
  }
  return h("textarea", {
    key: name,
    rows: rowsFor(text, rows),
    defaultValue: text,
    oninput,
    ...props,
  });
}

/** Enter sends what was typed. With Shift it starts a new line, and it may also end a composition. */
export const isSending = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing;
