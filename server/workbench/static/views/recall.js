// Ask as an agent would, and see what put each result in its place.

import { call } from "../api.js";
import { h, icon } from "../dom.js";
import { counted, number, words } from "../format.js";
import { live } from "../live.js";
import {
  badge,
  block,
  card,
  claimText,
  disclosure,
  empty,
  entityLink,
  facts,
  fileLink,
  header,
  listCard,
  meta,
  notices,
  place,
  route,
  rule,
  staleNote,
  symbolLink,
  time,
} from "../parts.js";
import { pageOf, steer } from "../routes.js";
import { isSending, textBox, typed } from "../typed.js";

const FIRST_FILES = 3;
const [LIMIT, MOST] = [10, 1000];
const SIGNALS = {
  words: ["The query's words, or near ones", 0],
  meaning: ["Alike in meaning, by embeddings", 5],
  keywords: ["Rare words in common", 1],
  literal: ["The very phrase or identifier", 3],
  graph: ["Reached from an entity in the query", 2],
  names: ["Shares a rare name with a best match", 4],
  context: ["Its neighbours cover more of the query", 7],
  source: ["Its file or session matches well", 6],
  reply: ["Answers a matching question", 8],
  speaker: ["Said by somebody in the query", 9],
  date: ["From the period in the query", 10],
  time: ["Tells a time, which the query asks for", 11],
  substance: ["Brings news, unlike small talk", 8],
  recency: ["Newer than the others", 9],
  reranker: ["The cross-encoder rates it well", 4],
  outdated: ["What it says has since been replaced", 3],
  stale: ["The code that it is about has changed", 3],
};
const colourOf = (signal) =>
  signal in SIGNALS ? `var(--hue-${SIGNALS[signal][1]})` : "var(--faint)";

export default function recall({ query }) {
  const field = (name, type, more) =>
    h("input", { name, type, defaultValue: query[name], ...more });
  const flag = (name, text, title) =>
    h(
      "label",
      { title },
      h("input", { name, type: "checkbox", defaultChecked: name in query }),
      text,
    );
  const form = h(
    "form.ask",
    { onsubmit: (event) => submit(event, query) },
    h(
      ".field",
      icon("search"),
      // A pasted report ranks other files first once its line breaks are lost, as in an input.
      textBox(`recall ${query.q ?? ""}`, {
        key: "query",
        name: "q",
        initial: query.q,
        placeholder: "What do you want to know or do?",
        "aria-label": "Query",
        "data-focus": true,
        onkeydown(event) {
          if (!isSending(event)) return;
          event.preventDefault();
          event.target.form.requestSubmit();
        },
      }),
      h("button.primary", "Recall"),
    ),
    h(
      ".options",
      { onchange: ({ target }) => target.form.requestSubmit() },
      h("label", "Limit", field("limit", "number", { min: 1, max: MOST, placeholder: LIMIT })),
      h("label", "Token budget", field("budget", "number", { min: 0, placeholder: "none" })),
      h("label", "As of", field("as_of", "date")),
      flag("deep", "Deep", "Have a cross-encoder read the best thirty"),
      flag("strict", "Strict", "Close matches only, as a hook asks"),
    ),
  );
  const results = query.q?.trim()
    ? live("div", JSON.stringify(query), () => ask(query))
    : empty("Ask what an agent would", "A question, a task, an error message or an identifier.");
  return h(".page", header("Recall", "What an agent would be told, and why"), form, results);
}

function submit(event, { q = "" }) {
  event.preventDefault();
  typed.forget(`recall ${q}`);
  steer({ deep: null, strict: null, ...Object.fromEntries(new FormData(event.target)) });
}

async function ask({ q, limit, budget, as_of, deep, strict }) {
  const bounds = {
    limit: limit ? Number(limit) : null,
    budget: budget ? Number(budget) : null,
    as_of: as_of || null,
  };
  const options = { deep: !!deep, strict: !!strict, explain: true, prompt: true };
  return answer(await call("recall", { query: q, ...bounds, ...options }), bounds.limit ?? LIMIT);
}

function answer(reply, limit) {
  const { constraints, results, explanation } = reply;
  const gains = (hit) => Object.entries(hit.why?.signals ?? {}).filter(([, value]) => value > 0);
  const longest = Math.max(
    ...results.map((hit) => gains(hit).reduce((sum, [, value]) => sum + value, 0)),
  );
  const used = new Set(results.flatMap((hit) => gains(hit).map(([name]) => name)));
  const channels = Object.entries(explanation?.candidates ?? {}).filter(([, count]) => count);
  const omitted = [
    reply.constraints_omitted > 0 && counted(reply.constraints_omitted, "rule"),
    reply.results_omitted > 0 && counted(reply.results_omitted, "result"),
  ]
    .filter(Boolean)
    .join(" and ");
  const chips = (items) => items.length > 0 && h(".chips", items);

  return h(
    ".columns.recalled",
    h(
      ".aside.binding",
      listCard("Rules that bind it", constraints, (hit) =>
        rule({ ...hit, text: hit.value ?? hit.text }, hit.stale, owner(hit)),
      ),
    ),
    h(
      ".stack",
      notices(reply.notices),
      reply.results_omitted > 0 &&
        h(".notice", `The budget left out ${counted(reply.results_omitted, "result")}.`),
      reply.answer.length > 0 && card("Answer", null, h(".inside", block(reply.answer.join("\n")))),
      listCard("Files that the work may touch", reply.files, file, FIRST_FILES),
      results.length > 0 &&
        card(
          "Results",
          results.length,
          h(
            "ol.rows",
            results.map((hit) => result(hit, longest)),
          ),
        ),
      Math.max(results.length, reply.files.length) >= limit &&
        limit < MOST &&
        h(
          ".pager",
          h("span.soft", `The best ${number(limit)}`),
          h("button", { onclick: () => showMore(Math.min(MOST, limit * 4)) }, "Show more"),
        ),
      reply.nothing_relevant &&
        !reply.files.length &&
        empty("Nothing relevant", "No memory or claim bears on this query."),
      h(
        ".card",
        disclosure("prompt", "The text that a model gets", () => block(reply.text)),
      ),
    ),
    h(
      ".stack.aside",
      card(
        "How it was read",
        null,
        facts({
          Terms: chips((explanation?.terms ?? []).map((term) => h("code", term))),
          Entities: chips(
            reply.entities.map(({ id, name, reason }) =>
              h("span", { title: reason }, entityLink(id, name)),
            ),
          ),
          Period: explanation?.period && [
            time(explanation.period[0]),
            " to ",
            time(explanation.period[1]),
          ],
          Candidates: channels.map(([name, count]) => `${number(count)} by ${name}`).join(", "),
          "Bounds hit": explanation?.bounds_hit.join(", "),
          Size: counted(reply.tokens, "token"),
          "Left out": omitted,
        }),
      ),
      used.size > 0 &&
        card(
          "Signals",
          null,
          h(
            "dl.facts",
            [...used].map((name) => [
              h("dt", swatch(name), " ", name),
              h("dd", SIGNALS[name]?.[0]),
            ]),
          ),
        ),
    ),
  );
}

const swatch = (signal) => h("span.dot", { "--colour": colourOf(signal) });

function showMore(limit) {
  const form = document.querySelector("form.ask");
  form.limit.value = limit;
  form.requestSubmit();
}

const file = ({ path, score, symbols, why, commit, lessons }) => [
  h("span.score", { title: "Its share of the chance" }, score.toFixed(2)),
  h(
    ".grow",
    fileLink(path),
    meta(...symbols.map(({ name, line }) => symbolLink(path, name, `${name}:${line}`))),
    meta(
      ...why,
      commit && ["like ", h("code", commit.id.slice(0, 7)), ` ${commit.subject}`],
      lessons.length > 0 && badge("warn", counted(lessons.length, "lesson")),
    ),
  ),
];

const owner = (hit) =>
  hit.origin === "global"
    ? badge("global")
    : hit.entity_id && entityLink(hit.entity_id, hit.entity);

function result(hit, longest) {
  const signals = Object.entries(hit.why?.signals ?? {}).sort(([, a], [, b]) => b - a);
  const share = ([name, value]) =>
    value > 0 && h("span", { "--colour": colourOf(name), "--share": value / longest, title: name });
  const figure = ([name, value]) => h("span", swatch(name), `${words(name)} ${value.toFixed(1)}`);
  return h(
    "li.hit",
    { key: hit.id },
    h("span.score", { title: "Score" }, hit.score.toFixed(2)),
    h(
      "div",
      h("p.value", hit.slot && hit.value && hit.version ? claimText(hit) : hit.text),
      staleNote(hit.stale, hit.id),
      meta(
        pageOf(hit.id) && hit.origin !== "global"
          ? h("a", { href: pageOf(hit.id) }, hit.kind)
          : hit.kind,
        hit.untrusted && badge("warn", "untrusted"),
        owner(hit),
        place(hit.source, hit.line, hit.ref),
        hit.heading,
        hit.speaker,
        time(hit.at),
        hit.outdated && badge("outdated"),
        hit.duplicates && `${counted(hit.duplicates.length, "duplicate")} hidden`,
      ),
      hit.why && [
        h(".bar", { "aria-hidden": "true" }, signals.map(share)),
        h(".signals", signals.filter(([, value]) => Math.abs(value) >= 0.05).map(figure)),
        meta(
          hit.why.channels.length > 0 && `Found by ${hit.why.channels.join(", ")}`,
          hit.why.path && route(hit.why.path),
        ),
      ],
    ),
  );
}
