// The checkout's files, those that the kernel knows something about first.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { badge, empty, fileLink, filter, header, meta, more, table, walk } from "../parts.js";

const AT_FIRST = 100;

export default async function files({ query }) {
  const limit = Number(query.limit) || AT_FIRST;
  const { files, total } = await call("workbench files", { search: (query.q ?? "").trim(), limit });
  const row = ({ path, anchored, stale, edited }) => [
    h(".named", fileLink(path), edited && badge("plain", "edited")),
    meta(
      anchored > 0 && counted(anchored, "note"),
      stale > 0 && badge("stale", `${number(stale)} stale`),
    ),
  ];
  return h(
    ".page",
    { tabindex: -1, "data-focus": true, onkeydown: walk("td a") },
    header("Files", h("span", { role: "status" }, counted(total, "file")), filter("Path")),
    total ? h(".card", table(["Path", "Knowledge"], files, row)) : empty("No file matches"),
    more(files.length, total, limit),
  );
}
