// Saying what went wrong, and what to do about it.

import { h } from "./dom.js";

/** For the kernel's own words, which put commands in backticks. */
export const prose = (text) =>
  text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export function failure(error) {
  if (!error.code) console.error(error);
  return h(
    ".failure",
    { role: "alert" },
    h("strong", error.message),
    error.hint && h("p", prose(error.hint)),
    error.code && h("code.faint", error.code),
  );
}
