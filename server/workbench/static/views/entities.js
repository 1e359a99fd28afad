// Every entity, a page at a time.

import { call } from "../api.js";
import { debounced, fill, h, latest } from "../dom.js";
import { counted, number } from "../format.js";
import { badge, dot, empty, entityLink, failure, header, table, walkable } from "../parts.js";
import { remember } from "../routes.js";

const PAGE = 100;

export default async function entities({ query, onChange }) {
  const search = h("input", {
    type: "search",
    placeholder: "Name or alias",
    "aria-label": "Name or alias",
    value: query.get("q"),
  });
  const status = h(
    "select",
    { "aria-label": "Status" },
    ["active", "archived", "merged"].map((name) => h("option", name)),
  );
  const [tally, list] = [h("span", { role: "status" }), h("div")];
  let offset = 0;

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
  const turn = (text, to, disabled) => h("button", { disabled, onclick: () => load(to) }, text);

  function show({ entities, total }) {
    fill(tally, counted(total, "entity", "entities"));
    if (!total)
      return fill(list, empty("No entity matches", "`kk ontology entity create NAME` makes one."));
    fill(
      list,
      h(
        ".card.entities",
        table(["Name", "Type", "Description", "Facts", "Rules"], entities.map(row)),
      ),
      total > PAGE &&
        h(
          ".pager",
          h("span.soft", `${number(offset + 1)} to ${number(offset + entities.length)}`),
          turn("Previous", offset - PAGE, offset === 0),
          turn("Next", offset + PAGE, offset + PAGE >= total),
        ),
    );
  }

  const load = latest(
    (from) => {
      offset = from;
      return call("knowledge entities", {
        search: search.value.trim() || null,
        status: status.value,
        limit: PAGE,
        offset,
      });
    },
    show,
    (error) => fill(list, failure(error)),
  );
  search.addEventListener("input", () => remember("entities", null, { q: search.value }));
  search.addEventListener(
    "input",
    debounced(() => load(0)),
  );
  status.addEventListener("change", () => load(0));
  onChange(() => list.contains(document.activeElement) || load(offset));
  await load(0);
  const page = h(
    ".page",
    { tabindex: -1, "data-focus": true },
    header("Entities", tally, search, status),
    list,
  );
  return walkable(page, "td a");
}
