// One entity: its rules and facts, each with its versions and evidence, and what surrounds it.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, words } from "../format.js";
import {
  badge,
  card,
  claimText,
  disclosure,
  dot,
  empty,
  entityLink,
  evidence,
  header,
  listCard,
  meta,
  more,
  rule,
  some,
  staleNote,
  taskLink,
  time,
} from "../parts.js";
import { href } from "../routes.js";

const AT_ONCE = 40;
const VERSIONS_AT_ONCE = 20;

export default async function entity({ id, query }) {
  const limit = Number(query.limit) || 10;
  const [page, history] = await Promise.all([
    call("knowledge entity", { entity: id, limit }),
    call("knowledge history", { entity: id }),
  ]);
  const { entity, aliases, constraints, claims, links, assertions, memories, mentions } = page;
  // By its name it stands for the shared entity of that name too, as it does for a task.
  const about = entity.status === "active" && entity.type !== "task" ? [id, entity.name] : [id];
  const [binding, { tasks }] = await Promise.all([
    call("rules", { about }),
    call("task list", { about: entity.name, all: true, limit: 100_000 }),
  ]);
  const lineages = Map.groupBy(history.claims, (claim) => claim.lineage);
  const withVersions = (key, claim, summary) =>
    claimRow(key, summary, lineages.get(claim.lineage) ?? [claim]);
  const factRow = (claim) => withVersions(claim.lineage, claim, fact(claim, page.stale[claim.id]));
  const changeRow = (claim) => withVersions(`change ${claim.id}`, claim, change(claim));
  const ruleRow = (each) => {
    const own = constraints.find((claim) => claim.id === each.id);
    const shown = rule(own ? { ...each, text: own.value } : each, binding.stale[each.id]);
    return own ? withVersions(own.lineage, own, shown) : h(".inherited", { key: each.id }, shown);
  };
  // A rule for some paths binds no work on the entity as such, but it is the entity's own.
  const narrow = new Set(
    constraints.flatMap(({ id, applies_to }) => (applies_to.length ? id : [])),
  );
  const forPaths = narrow.size
    ? (await call("rules")).rules.filter(({ id }) => narrow.has(id))
    : [];
  const rules = [...forPaths, ...binding.rules];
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
        rules.length > 0 &&
          card("Rules that bind it", rules.length, some("rules", rules, ruleRow, 12)),
        claims.length > 0 &&
          card(
            "Facts",
            claims.length,
            aspects.map(([name, found]) =>
              h("div", { key: name }, h("h3.band", name), some(name, found, factRow, AT_ONCE)),
            ),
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
              memories.map((each) => evidence(each)),
              more(memories.length, mentions, limit),
            ),
          ),
      ),
      h(
        ".stack",
        listCard("Tasks", tasks, (task) => h("div", taskLink(task)), 8),
        links.length > 0 &&
          card(
            "Links",
            links.length,
            some("links", links, (link) => linkRow(link, entity), 12),
          ),
        changes.length > 0 &&
          card("History", changes.length, some("history", changes, changeRow, 8)),
      ),
    ),
  );
}

const belowAspect = ({ group_name, key }) =>
  words(group_name === "general" ? key : `${group_name} / ${key}`);

const fact = (claim, stale) =>
  h(
    ".pair",
    h("span.soft", belowAspect(claim)),
    h("div", h("span.value", claim.value), staleNote(stale, claim.id)),
  );

const change = (claim) =>
  h(
    "div",
    h(".clamp", claimText(claim.kind === "constraint" ? { ...claim, slot: "rule" } : claim)),
    meta(time(claim.valid_from)),
  );

function claimRow(key, summary, versions) {
  const count = versions.length > 1 && badge("plain", counted(versions.length, "version"));
  return disclosure(key, [summary, key === versions[0].lineage && count], async () => [
    meta(h("code", versions[0].slot)),
    h(".timeline", await timeline(key, versions.toReversed())),
  ]);
}

async function timeline(key, versions) {
  const [latest, rest] = [versions.slice(0, VERSIONS_AT_ONCE), versions.slice(VERSIONS_AT_ONCE)];
  const reasons = await Promise.all(latest.map(({ id }) => call("knowledge why", { entity: id })));
  return [
    reasons.map(({ claims }) => version(claims[0])),
    rest.length > 0 &&
      disclosure(
        `${key}+`,
        h("span.soft", counted(rest.length, "earlier version")),
        () => timeline(`${key}+`, rest),
        "details.rest",
      ),
  ];
}

const version = ({ claim, evidence: grounds, proposal, withdrawal }) =>
  h(
    `.event.${claim.status === "current" ? "now" : "past"}`,
    { key: claim.id },
    h("span.value", claim.value),
    meta(
      `v${claim.version}`,
      ["from ", time(claim.valid_from)],
      claim.valid_to && ["until ", time(claim.valid_to)],
      claim.confidence < 1 && `confidence ${claim.confidence}`,
      h("code", claim.id),
    ),
    meta(
      proposal
        ? `Proposed by ${proposal.actor}, applied by ${proposal.decided_by}`
        : `Stated by ${claim.actor}`,
      proposal?.reason !== claim.reason && proposal?.reason,
      claim.reason,
      !grounds.length && "no evidence",
    ),
    withdrawal && meta(`Withdrawn by ${withdrawal.actor}`, time(withdrawal.at), withdrawal.reason),
    grounds.map((each) => evidence(each)),
  );

function linkRow(link, entity) {
  const type = h("span.soft", words(link.type));
  const parts =
    link.source_id === entity.id
      ? [type, " ", entityLink(link.target_id, link.target)]
      : [entityLink(link.source_id, link.source), " ", type, h("span.faint", " this")];
  return h(".link", { key: link.id }, h("div", parts), link.reason && meta(link.reason));
}

const assertion = (said) =>
  h(
    "div",
    h("strong", said.speaker),
    ` ${said.predicate}: `,
    said.text,
    meta(said.slot && h("code", said.slot), time(said.at), said.source),
  );
