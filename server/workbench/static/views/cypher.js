// A console for reading the graph, with the saved queries and the schema at hand.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { live } from "../live.js";
import { card, disclosure, empty, facts, header, meta, table, walk } from "../parts.js";
import { pageOf, steer } from "../routes.js";

const MOST_ROWS = 500;
const FIRST = `MATCH (e:Entity)-[:HAS_ASPECT]->(:Aspect)-[:HAS_CLAIM]->(c:Claim {status: 'current'})
RETURN e.name AS entity, c.slot AS slot, c.value AS value, c.version AS version
ORDER BY entity, slot
LIMIT 50`;

export default async function cypher({ query, memory }) {
  const [schema, { audits }] = await Promise.all([call("schema"), call("audit list")]);
  // A query in a link is shown, and runs only once the reader has asked for that.
  memory.text ??= query.q ?? sessionStorage.getItem("cypher") ?? FIRST;
  const keep = (text) => sessionStorage.setItem("cypher", (memory.text = text));
  function run(text = memory.text) {
    keep((document.querySelector(".editor textarea").value = text));
    memory.asked = text;
    steer({ q: text });
  }
  const editor = h("textarea", {
    rows: 6,
    spellcheck: false,
    "aria-label": "Cypher query",
    "data-focus": true,
    defaultValue: memory.text,
    oninput: ({ target }) => keep(target.value),
    onkeydown: ({ key, ctrlKey, metaKey }) => key === "Enter" && (ctrlKey || metaKey) && run(),
  });
  const { asked } = memory;
  const results =
    asked &&
    live("div", asked, async () =>
      answer(await call("cypher", { query: asked, limit: MOST_ROWS })),
    );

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
        card(
          "Saved queries",
          audits.length,
          h(
            ".roster.saved",
            { onkeydown: walk() },
            audits.map(({ question, query }) =>
              h("button", { onclick: () => run(query) }, question),
            ),
          ),
        ),
        tables("Nodes", schema.nodes),
        tables("Edges", schema.edges),
      ),
    ),
  );
}

function answer({ columns, rows, truncated }) {
  if (!rows.length) return empty("No rows");
  const size = truncated
    ? `The first ${number(rows.length)} rows; kk cypher gives all`
    : counted(rows.length, "row");
  return [
    meta(size),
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
