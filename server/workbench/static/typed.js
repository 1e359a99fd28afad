// What a person has typed stays until it is used: through Back, a reload and a change of view.

import { h } from "./dom.js";

export const typed = {
  get: (name) => sessionStorage.getItem(`typed ${name}`),
  set: (name, text) => sessionStorage.setItem(`typed ${name}`, text),
  forget: (name) => sessionStorage.removeItem(`typed ${name}`),
};

/** A box of text that is kept under `name`. It starts with `initial` if nothing is kept. */
export const textBox = (name, { initial = "", ...props }) =>
  h("textarea", {
    key: name,
    rows: 1,
    defaultValue: typed.get(name) ?? initial,
    oninput: ({ target }) => typed.set(name, target.value),
    ...props,
  });

/** Enter sends what was typed. With Shift it starts a new line, and it may also end a composition. */
export const isSending = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing;
