// One entity: its rules and facts, each with its versions and evidence, and what surrounds it.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, number, words } from "../format.js";
import {
  badge,
  card,
  disclosure,
  dot,
  empty,
  entityLink,
  evidence,
  header,
  listCard,
  meta,
  time,
} from "../parts.js";
import { href } from "../routes.js";

export const live = true;

const AT_ONCE = 40;

export default async function entity({ id }) {
  const [page, history] = await Promise.all([
    call("knowledge entity", { entity: id, limit: 10 }),
    call("knowledge history", { entity: id }),
  ]);
  const { entity, aliases, constraints, claims, links, assertions, memories, mentions } = page;
  const lineages = Map.groupBy(history.claims, (claim) => claim.lineage);
  const rows = (key, found, row) =>
    some(key, found, (claim) =>
      claimRow(claim, row(claim), lineages.get(claim.lineage) ?? [claim]),
    );
  const aspects = [...Map.groupBy(claims, (claim) => claim.slot.split("/")[0])];
  const changes = history.claims.toSorted((a, b) => b.valid_from.localeCompare(a.valid_from));

  return h(
    ".page",
    header(
      [dot(entity.type), entity.name],
      meta(
        entity.type,
        aliases.length > 0 && `also ${aliases.join(", ")}`,
        `scope ${entity.scope}`,
        entity.pinned && badge("pinned"),
        entity.status !== "active" && badge("outdated", entity.status),
      ),
      entity.type === "task" && h("a.button", { href: href("tasks", entity.id) }, "Open the task"),
      h("a.button", { href: href("recall", null, { q: entity.name }) }, "Recall"),
      h(
        "a.button",
        { href: href("constellation", null, { around: entity.id }) },
        "Show in the constellation",
      ),
    ),
    entity.description && h("p.lead", entity.description),
    h(
      ".columns",
      h(
        ".stack",
        constraints.length > 0 &&
          card("Rules", constraints.length, rows("rules", constraints, rule)),
        claims.length > 0 &&
          card(
            "Facts",
            claims.length,
            aspects.map(([name, found]) => [h("h3.band", name), rows(name, found, fact)]),
          ),
        !claims.length &&
          !constraints.length &&
          empty(
            "No claims yet",
            "`kk ontology claim set ENTITY ASPECT/GROUP/KEY VALUE` states one.",
          ),
        listCard("Who said what", assertions, assertion),
        mentions > 0 &&
          card(
            "Mentions",
            mentions,
            h(
              ".inside",
              memories.map(evidence),
              mentions > memories.length && meta(`The latest ${memories.length}`),
            ),
          ),
      ),
      h(
        ".stack",
        links.length > 0 &&
          card(
            "Links",
            links.length,
            some("links", links, (link) => linkRow(link, entity), 12),
          ),
        changes.length > 0 &&
          card("History", changes.length, h(".timeline", some("history", changes, change, 8))),
      ),
    ),
  );
}

function some(key, items, row, count = AT_ONCE) {
  const rest = items.slice(count);
  return [
    items.slice(0, count).map(row),
    rest.length > 0 &&
      disclosure(`${key}:${rest.length}`, h("span.soft", `${number(rest.length)} more`), () =>
        some(key, rest, row, 200),
      ),
  ];
}

const belowAspect = ({ group_name, key }) =>
  words(group_name === "general" ? key : `${group_name} / ${key}`);

const fact = (claim) =>
  h(".pair", h("span.soft", belowAspect(claim)), h("span.value", claim.value));

const rule = (claim) =>
  h(
    ".rule",
    h("span.value", claim.value),
    meta(
      claim.paths.length > 0 && ["guards ", h("code", claim.paths.join(" "))],
      claim.check && ["checked by ", h("code", claim.check)],
    ),
  );

function claimRow(claim, summary, versions) {
  return disclosure(
    claim.lineage,
    [summary, versions.length > 1 && badge("plain", counted(versions.length, "version"))],
    async () => {
      const [grounds] = (await call("knowledge why", { entity: claim.id })).claims;
      return [
        meta(
          h("code", claim.slot),
          h("code", claim.id),
          claim.confidence < 1 && `confidence ${claim.confidence}`,
        ),
        h("h3", "Evidence"),
        grounds.evidence.length
          ? grounds.evidence.map(evidence)
          : h("p.soft", `None: ${claim.actor} stated it outright.`),
        h("h3", "Versions"),
        h(".timeline", versions.toReversed().map(version)),
      ];
    },
  );
}

const version = (claim) =>
  h(
    `.event.${claim.status === "current" ? "now" : "past"}`,
    h("span.value", claim.value),
    meta(
      `v${claim.version}`,
      ["from ", time(claim.valid_from)],
      claim.valid_to && ["until ", time(claim.valid_to)],
      claim.actor,
      claim.reason,
    ),
  );

const change = (claim) =>
  h(
    `.event.${claim.status === "current" ? "now" : "past"}`,
    h(
      ".clamp",
      claim.kind !== "constraint" && h("span.soft", words(claim.key), ": "),
      h("span.value", claim.value),
    ),
    meta(time(claim.valid_from), claim.actor, claim.status !== "current" && claim.status),
  );

function linkRow(link, entity) {
  const type = h("span.soft", words(link.type));
  const parts =
    link.source_id === entity.id
      ? [type, " ", entityLink(link.target_id, link.target)]
      : [entityLink(link.source_id, link.source), " ", type, h("span.faint", " this")];
  return h(".link", h("div", parts), link.reason && meta(link.reason));
}

const assertion = (said) =>
  h(
    "div",
    h("strong", said.speaker),
    ` ${said.predicate}: `,
    said.text,
    meta(said.slot && h("code", said.slot), time(said.at), said.source),
  );
