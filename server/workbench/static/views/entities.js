// Every entity, a page at a time.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { badge, dot, empty, entityLink, filter, header, table, walk } from "../parts.js";
import { href, steer } from "../routes.js";

const PAGE = 100;
const COLUMNS = ["Name", "Type", "Description", "Facts", "Own rules"];

export default async function entities({ query }) {
  const [offset, status] = [Number(query.from) || 0, query.status ?? "active"];
  const search = query.q?.trim() || null;
  const { entities, total } = await call("knowledge entities", {
    search,
    status,
    limit: PAGE,
    offset,
  });
  const statuses = h(
    "select",
    {
      "aria-label": "Status",
      value: status,
      onchange: ({ target }) => steer({ status: target.value, from: null }),
    },
    ["active", "archived", "merged"].map((name) => h("option", name)),
  );
  const turn = (text, from, disabled) =>
    h(
      "button",
      { disabled, onclick: () => (location.hash = href("entities", null, { ...query, from })) },
      text,
    );
  return h(
    ".page",
    { tabindex: -1, "data-focus": true, onkeydown: walk("td a") },
    header(
      "Entities",
      h("span", { role: "status" }, counted(total, "entity", "entities")),
      filter("Name or alias"),
      statuses,
    ),
    total
      ? h(".card.entities", table(COLUMNS, entities, row))
      : empty("No entity matches", "`kk ontology entity create NAME` makes one."),
    (total > PAGE || offset > 0) &&
      h(
        ".pager",
        h(
          "span.soft",
          `${number(offset + 1)} to ${number(offset + entities.length)} of ${number(total)}`,
        ),
        turn("Previous", Math.max(0, offset - PAGE), offset === 0),
        turn("Next", offset + PAGE, offset + PAGE >= total),
      ),
  );
}

const row = (entity) => [
  h(
    ".named",
    dot(entity.type),
    entityLink(entity.id, entity.name),
    entity.pinned && badge("pinned"),
    entity.scope === "shared" && badge("shared"),
  ),
  h("span.soft", entity.type),
  h(".clip.soft", entity.description),
  ...[entity.claims, entity.constraints].map((count) =>
    count ? number(count) : h("span.faint", "–"),
  ),
];
