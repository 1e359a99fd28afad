// Ask as an agent would, and see what put each result in its place.

import { call } from "../api.js";
import { fill, h, icon, latest } from "../dom.js";
import { counted, number, words } from "../format.js";
import {
  badge,
  block,
  card,
  disclosure,
  empty,
  entityLink,
  facts,
  failure,
  header,
  listCard,
  meta,
  place,
  time,
} from "../parts.js";
import { remember } from "../routes.js";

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
  outdated: ["Evidence for a value that no longer holds", 3],
};
const colourOf = (signal) =>
  signal in SIGNALS ? `var(--hue-${SIGNALS[signal][1]})` : "var(--faint)";

export default async function recall({ query }) {
  const field = (name, type, more) => h("input", { name, type, value: query.get(name), ...more });
  const flag = (name, text, title) =>
    h("label", { title }, h("input", { name, type: "checkbox", checked: query.has(name) }), text);
  const results = h(
    "div",
    empty("Ask what an agent would", "A question, a task, an error message or an identifier."),
  );
  const form = h(
    "form.ask",
    h(
      ".field",
      icon("search"),
      field("q", "text", {
        placeholder: "What do you want to know or do?",
        "aria-label": "Query",
        autocomplete: "off",
        "data-focus": true,
      }),
      h("button.primary", "Recall"),
    ),
    h(
      ".options",
      h("label", "Limit", field("limit", "number", { min: 1, max: 1000, placeholder: 10 })),
      h("label", "Token budget", field("budget", "number", { min: 0, placeholder: "none" })),
      h("label", "As of", field("as_of", "date")),
      flag("deep", "Deep", "Have a cross-encoder read the best thirty"),
      flag("strict", "Strict", "Close matches only, as a hook asks"),
    ),
  );

  const ask = latest(
    async ({ q, limit, budget, as_of, deep, strict }) => {
      results.ariaBusy = "true";
      const started = performance.now();
      const bounds = {
        limit: Number(limit || 10),
        budget: budget ? Number(budget) : null,
        as_of: as_of || null,
      };
      const reply = await call("recall", {
        query: q,
        ...bounds,
        deep: !!deep,
        strict: !!strict,
        explain: true,
        prompt: true,
      });
      return answer(reply, performance.now() - started);
    },
    (content) => (fill(results, content).ariaBusy = "false"),
    (error) => (fill(results, failure(error)).ariaBusy = "false"),
  );
  function submit(event) {
    event?.preventDefault();
    const values = Object.fromEntries(new FormData(form));
    if (event) remember("recall", null, values);
    if (values.q.trim()) ask(values);
  }
  form.addEventListener("submit", submit);
  form.querySelector(".options").addEventListener("change", () => form.requestSubmit());
  submit();
  return h(".page", header("Recall", "What an agent would be told, and why"), form, results);
}

function answer(reply, milliseconds) {
  const { constraints, results, explanation } = reply;
  const gains = (hit) => Object.entries(hit.why?.signals ?? {}).filter(([, value]) => value > 0);
  const longest = Math.max(
    ...results.map((hit) => gains(hit).reduce((sum, [, value]) => sum + value, 0)),
  );
  const used = new Set(results.flatMap((hit) => gains(hit).map(([name]) => name)));
  const channels = Object.entries(explanation?.candidates ?? {}).filter(([, count]) => count);
  const omitted = reply.constraints_omitted + reply.results_omitted;
  const chips = (items) => items.length > 0 && h(".chips", items);

  return h(
    ".columns",
    h(
      ".stack",
      reply.notices.map((notice) => h(".notice", notice)),
      results.length
        ? card(
            "Results",
            results.length,
            h(
              "ol.rows",
              results.map((hit) => result(hit, longest)),
            ),
          )
        : empty("Nothing relevant", "No memory or claim bears on this query."),
      h(
        ".card",
        disclosure("prompt", "The text that a model gets", () => block(reply.text)),
      ),
    ),
    h(
      ".stack.aside",
      listCard("Rules that bind it", constraints, (hit) =>
        h(
          ".rule",
          h("span.value", hit.value ?? hit.text),
          meta(owner(hit), hit.via && path(hit.via)),
        ),
      ),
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
          "Left out": omitted > 0 && `${number(omitted)}, over the budget`,
          "Round trip": `${number(Math.round(milliseconds))} ms`,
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

/** "A -depends_on-> B" reads as "A → depends on → B". */
const path = (text) =>
  text
    .replace(/ -(\w+)->/g, (_, type) => ` → ${words(type).toLowerCase()} →`)
    .replace(/ <-(\w+)-/g, (_, type) => ` ← ${words(type).toLowerCase()} ←`)
    .replace(/([→←]) \1/g, "$1")
    .replace(/ [→←]$/, "");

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
    h("span.score", { title: "Score" }, hit.score.toFixed(2)),
    h(
      "div",
      h(
        "p.value",
        hit.slot && hit.value
          ? [h("span.soft", words(hit.slot.split("/").at(-1)), ": "), hit.value]
          : hit.text,
      ),
      meta(
        badge("plain", hit.kind),
        owner(hit),
        place(hit.source, hit.line) || (hit.ref && h("code", hit.ref)),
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
          hit.why.path && path(hit.why.path),
        ),
      ],
    ),
  );
}
