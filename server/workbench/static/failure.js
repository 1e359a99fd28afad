// Saying what went wrong, and what to do about it.

import { h } from "./dom.js";
import { prose } from "./prose.js";

/** The kernel's remedies for these speak of a command's options, which a page does not have. */
const HINTS = {
  cypher_limit: "Narrow it with WHERE and LIMIT.",
  invalid_cypher: "The tables and their columns are listed under Nodes and Edges.",
  missing_parameter: "Write the value into the query itself.",
  invalid_arguments: "Nothing was changed.",
};

export function failure(error) {
  if (!error.code) console.error(error);
  const hint = HINTS[error.code] ?? error.hint;
  return h(
    ".failure",
    { role: "alert" },
    h("strong", prose(error.message)),
    hint && h("p", prose(hint)),
    error.code && h("code.faint", error.code),
  );
}
