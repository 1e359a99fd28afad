// A console for reading the graph, with the saved queries and the schema at hand.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { live } from "../live.js";
import { card, disclosure, empty, facts, header, meta, table, walk } from "../parts.js";
import { pageOf, steer } from "../routes.js";
import { textBox, typed } from "../typed.js";

const ROWS_AT_FIRST = 500;
const FIRST = `MATCH (t:Turn)
WHERE t.verification IS NOT NULL
RETURN t.id AS turn, t.prompt AS prompt, t.verification AS verdict, t.changed AS changed
ORDER BY t.started_at DESC
LIMIT 50`;

/** What the reader had written when another query took its place, the latest first. */
const drafts = () => JSON.parse(typed.get("cypher drafts") ?? "[]");

function reveal(isNew) {
  if (isNew) document.querySelector(".results").scrollIntoView({ block: "nearest" });
}

export default async function cypher({ query, memory }) {
  const [schema, { audits }] = await Promise.all([call("schema"), call("audit list")]);
  function put(text) {
    const old = typed.get("cypher");
    const isOwn = old?.trim() && old !== FIRST && !audits.some((audit) => audit.query === old);
    const kept = new Set([...(isOwn ? [old] : []), ...drafts()]);
    kept.delete(text);
    typed.set("cypher drafts", JSON.stringify([...kept]));
    typed.set("cypher", text);
    const box = document.querySelector(".editor textarea");
    if (box) box.value = text;
  }
  // A query in a link is shown, and runs only once the reader has asked for that.
  if (!memory.isOpen && query.q) put(query.q);
  memory.isOpen = true;
  function run(text = typed.get("cypher") ?? FIRST) {
    put(text);
    memory.asked = { text, limit: ROWS_AT_FIRST, at: Date.now() };
    steer({ q: text });
  }
  const editor = textBox("cypher", {
    initial: FIRST,
    rows: 6,
    spellcheck: false,
    "aria-label": "Cypher query",
    "data-focus": true,
    onkeydown: ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && run(),
  });
  const { asked } = memory;
  const load = async () =>
    answer(await call("cypher", { query: asked.text, limit: asked.limit }), () => {
      asked.limit *= 4;
      steer({});
    });
  const running = h(
    ".notice",
    { role: "status", ref: (node) => node?.scrollIntoView({ block: "nearest" }) },
    "Running…",
  );
  const results =
    asked && live(".results", asked.at, load, { meanwhile: running, onShown: reveal });
  const restore = (text) => {
    put(text);
    steer({ q: text });
    document.querySelector(".editor textarea").focus();
  };
  const choices = (title, items, row) =>
    items.length > 0 &&
    card(title, items.length, h(".roster.saved", { onkeydown: walk() }, items.map(row)));

  const tableRow = ({ name, columns, ends }) =>
    disclosure(name, h("code", name), () => [
      ends.map(([from, to]) => h("div", h("code", `${from} → ${to}`))),
      facts(columns),
    ]);
  const tables = (title, found) =>
    card(
      title,
      found.length,
      h(".schema", found.toSorted((a, b) => a.name.localeCompare(b.name)).map(tableRow)),
    );
  return h(
    ".page",
    header("Cypher", "It can only read, and it sees every scope"),
    h(
      ".columns",
      h(
        ".stack",
        h(
          ".card.editor",
          editor,
          h(
            ".actions",
            h("span", h("kbd", "Ctrl"), h("kbd", "Enter")),
            h("button.primary", { onclick: () => run() }, "Run"),
          ),
        ),
        results,
      ),
      h(
        ".stack",
        choices("Your drafts", drafts(), (text) =>
          h("button", { key: text, onclick: () => restore(text) }, h("code.clamp", text)),
        ),
        choices("Saved queries", audits, ({ question, query }) =>
          h("button", { onclick: () => run(query) }, question),
        ),
        tables("Nodes", schema.nodes),
        tables("Edges", schema.edges),
      ),
    ),
  );
}

function answer({ columns, rows, truncated }, showMore) {
  if (!rows.length) return empty("No rows");
  return [
    h(
      ".actions",
      meta(truncated ? `The first ${number(rows.length)} rows` : counted(rows.length, "row")),
      truncated && h("button", { onclick: showMore }, "Show more"),
    ),
    h(
      ".card.answer.scrolls",
      { tabindex: 0 },
      table(columns, rows, (row) => row.map((value) => h("div", cell(value)))),
    ),
  ];
}

function cell(value) {
  if (value?._label) {
    const { _label: table, ...fields } = value;
    const title = fields.name ?? fields.title ?? fields.value ?? fields.type ?? fields.id ?? "";
    return disclosure(
      String(fields.id ?? title),
      h("span", h("span.soft", String(table)), " ", String(title)),
      () => cell(fields),
    );
  }
  if (value === null) return h("span.faint", "null");
  if (Array.isArray(value))
    return h(
      ".chips",
      value.map((item) => h("span.item", cell(item))),
    );
  if (typeof value === "object")
    return h(
      "dl.facts",
      Object.entries(value).map(([name, field]) => [h("dt", name), h("dd", cell(field))]),
    );
  const page = typeof value === "string" && pageOf(value);
  return page ? h("a", { href: page }, value) : String(value);
}
