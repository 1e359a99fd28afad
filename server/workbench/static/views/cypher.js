// A console for reading the graph, with the saved queries and the schema at hand.

import { call } from "../api.js";
import { fill, h, latest } from "../dom.js";
import { counted, number } from "../format.js";
import {
  card,
  disclosure,
  empty,
  facts,
  failure,
  header,
  meta,
  table,
  walkable,
} from "../parts.js";
import { pageOf, remember } from "../routes.js";

const MOST_ROWS = 500;
const FIRST = `MATCH (e:Entity)-[:HAS_ASPECT]->(:Aspect)-[:HAS_CLAIM]->(c:Claim {status: 'current'})
RETURN e.name AS entity, c.slot AS slot, c.value AS value, c.version AS version
ORDER BY entity, slot
LIMIT 50`;

export default async function cypher({ query }) {
  const [schema, { audits }] = await Promise.all([call("schema"), call("audit list")]);
  const editor = h("textarea", {
    rows: 6,
    spellcheck: "false",
    "aria-label": "Cypher query",
    "data-focus": true,
    value: query.get("q") ?? FIRST,
  });
  const results = h("div");

  const ask = latest(
    async (text) => {
      results.ariaBusy = "true";
      const started = performance.now();
      return answer(
        await call("cypher", { query: text, limit: MOST_ROWS }),
        performance.now() - started,
      );
    },
    (content) => (fill(results, content).ariaBusy = "false"),
    (error) => (fill(results, failure(error)).ariaBusy = "false"),
  );
  function run(text = editor.value) {
    editor.value = text;
    remember("cypher", null, { q: text });
    ask(text);
  }
  editor.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run();
  });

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
          walkable(
            h(
              ".roster.saved",
              audits.map(({ question, query }) =>
                h("button", { onclick: () => run(query) }, question),
              ),
            ),
          ),
        ),
        tables("Nodes", schema.nodes),
        tables("Edges", schema.edges),
      ),
    ),
  );
}

function answer({ columns, rows, truncated }, milliseconds) {
  if (!rows.length) return empty("No rows");
  const size = truncated
    ? `The first ${number(rows.length)} rows; kk cypher gives all`
    : counted(rows.length, "row");
  return [
    meta(size, `${number(Math.round(milliseconds))} ms`),
    h(
      ".card.answer",
      { tabindex: 0 },
      table(
        columns,
        rows.map((row) => row.map((value) => h("div", cell(value)))),
      ),
    ),
  ];
}

function cell(value) {
  if (value?._label) {
    const { _label: table, ...fields } = value;
    const title = fields.name ?? fields.title ?? fields.value ?? fields.type ?? fields.id ?? "";
    return disclosure(null, h("span", h("span.soft", String(table)), " ", String(title)), () =>
      cell(fields),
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
