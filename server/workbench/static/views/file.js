// One file: the rules that bind it, what is known of it, the tasks that changed it, its history.

import { call } from "../api.js";
import { h } from "../dom.js";
import { withoutEscapes } from "../format.js";
import {
  badge,
  block,
  card,
  empty,
  header,
  listCard,
  meta,
  notices,
  rulesCard,
  staleNote,
  taskLink,
  time,
} from "../parts.js";
import { href } from "../routes.js";

export default async function file({ id: path }) {
  const [page, rules] = await Promise.all([
    call("workbench file", { path }),
    call("rules", { paths: [path] }),
  ]);
  const { knowledge, tasks, lessons, commits, symbols } = page;
  return h(
    ".page",
    header(path, !page.exists && badge("outdated", "not in this checkout")),
    notices(
      page.followed
        ? rules.notices
        : ["Run `kk sync` once, for its history, its tasks and the instruction files' rules."],
    ),
    h(
      ".columns",
      h(
        ".stack",
        listCard("Known about it", knowledge, known),
        rulesCard("Rules that bind it", rules),
        listCard("What failed before", lessons, lesson),
        !knowledge.length &&
          !rules.rules.length &&
          empty(
            "No rule binds it, and nothing is known of it",
            "`kk remember TEXT --cite PATH` ties a memory to a file.",
          ),
      ),
      h(
        ".stack.aside",
        listCard("Tasks", tasks, (task) => h("div", taskLink(task), meta(time(task.updated_at)))),
        commits.length > 0 && card("History", null, h(".timeline", commits.map(commit))),
        symbols.length > 0 &&
          card(
            "Defines",
            symbols.length,
            h(
              ".inside.schema.scrolls",
              symbols.map(({ name, line }) => meta(h("code", name), `line ${line}`)),
            ),
          ),
      ),
    ),
  );
}

const known = ({ id, kind, text, symbol, stale }) => [
  h(
    ".grow",
    h("p.value", text),
    meta(kind === "constraint" ? "rule" : kind, symbol && h("code", symbol), h("code", id)),
    staleNote(stale),
  ),
  stale && h("a.button", { href: href("inbox", id) }, "Decide"),
];

const lesson = ({ text, resolution, task_id, at }) =>
  h(
    ".grow.gate",
    block(withoutEscapes(text)),
    resolution && h("p", `It passed after: ${resolution}`),
    meta(h("a", { href: href("tasks", task_id) }, task_id), time(at)),
  );

const commit = ({ id, subject, author, at }) =>
  h(".event", { key: id }, h("div", subject), meta(h("code", id.slice(0, 7)), author, time(at)));
