// The pieces that several views share.

import { h, icon } from "./dom.js";
import { colourOf, isDay, number, revealed, slotName, when, words } from "./format.js";
import { live, local } from "./live.js";
import { prose } from "./prose.js";
import { current, href, steer } from "./routes.js";

const TONES = {
  good: "ok pass done completed verified current applied approved reached taken PASSING accepted confirmed supported",
  busy: "ready in_progress running recovering",
  warn: "warn warning pending paused waiting_approval degraded unverified overridden not_proven outdated open stale waiting",
  bad: "error fail failed blocked denied rejected stopped FAILING not_found",
};

export const toneOf = (status) =>
  Object.keys(TONES).find((tone) => TONES[tone].split(" ").includes(status)) ?? "plain";

export const badge = (status, text = words(status)) => h(`span.badge.${toneOf(status)}`, text);

export function mark(status) {
  const tone = toneOf(status);
  const label = { role: "img", "aria-label": words(status), title: words(status) };
  return h(`span.mark.${tone}`, label, icon(tone === "busy" ? "plain" : tone));
}

export const dot = (type) =>
  h("span.dot", { "--colour": colourOf(type), title: type, "aria-hidden": "true" });

export const time = (at) =>
  at &&
  h("time", { datetime: at, title: isDay(at) ? null : new Date(at).toLocaleString() }, when(at));

export const entityLink = (id, name) => h("a", { href: href("entities", id) }, name);

export const fileLink = (path, text = path) =>
  h("a", { href: href("files", path) }, h("code", text));

/** A link to a symbol's page, or to its file's if there is no symbol. */
export const symbolLink = (path, symbol, text = symbol ? `${path}:${symbol}` : path) =>
  h("a", { href: href("files", path, { symbol }) }, h("code", text));

export const taskLink = ({ id, title, status }) => [
  h("a", { href: href("tasks", id) }, title),
  " ",
  badge(status),
];

/** Small print, with a dot between the parts that are given. */
export const meta = (...parts) =>
  h(
    ".meta",
    parts.filter(Boolean).map((part) => h("span", part)),
  );

export const header = (title, subtitle, ...actions) =>
  h(
    "header.top",
    h("div", h("h1", title), subtitle && h(".subtitle", subtitle)),
    h(".actions", actions),
  );

export const card = (title, count, ...body) =>
  h("section.card", h("h2", title, count != null && h("span.count", number(count))), body);

/** The first `count` rows, and the others behind a disclosure that says how many they are. */
export function some(key, items, row, count) {
  // A disclosure takes as much room as a row.
  const rest = items.length > count + 1 ? items.slice(count) : [];
  return [
    items.slice(0, items.length - rest.length).map((item) => row(item)),
    rest.length > 0 &&
      disclosure(
        `${key}:more`,
        h("span.soft", `${number(rest.length)} more`),
        () => some(`${key}+`, rest, row, 200),
        "details.rest",
      ),
  ];
}

/** For a list that the server cuts at the address's `limit`. */
export const more = (shown, total, limit) =>
  total > shown &&
  h(
    ".pager",
    h("span.soft", `${number(shown)} of ${number(total)}`),
    h("button", { onclick: () => steer({ limit: limit * 4 }) }, "Show more"),
  );

/** For one of several such lists on a page. `load(limit)` resolves to `{ rows, hasMore }`. */
export const paged = (name, atFirst, load) =>
  live("div", name, async () => {
    const limit = Number(current().query[name]) || atFirst;
    const { rows, hasMore } = await load(limit);
    const onclick = () => steer({ [name]: limit * 4 });
    return [rows, hasMore && h(".pager", h("button", { onclick }, "Show more"))];
  });

/** A card with a row for each item; nothing if there are none. */
export const listCard = (title, items, row, count = 12) =>
  items.length > 0 &&
  card(
    title,
    items.length,
    h(
      ".rows",
      { role: "list" },
      some(title, items, (item) => h(".row", { key: item.id, role: "listitem" }, row(item)), count),
    ),
  );

export const empty = (title, hint) => h(".empty", h("strong", title), hint && h("p", prose(hint)));

export const facts = (pairs) =>
  h(
    "dl.facts",
    Object.entries(pairs)
      .filter(([, value]) => value || value === 0)
      .map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

/** `row` gives an item's cells. */
export const table = (columns, items, row) =>
  h(
    "table",
    h(
      "thead",
      h(
        "tr",
        columns.map((name) => h("th", { scope: "col" }, name)),
      ),
    ),
    h(
      "tbody",
      items.map((item) =>
        h(
          "tr",
          { key: item.id ?? item.path },
          row(item).map((cell) => h("td", cell)),
        ),
      ),
    ),
  );

/** A box whose text is the address's `q`. */
export const filter = (label, placeholder = label) =>
  h("input", {
    key: "filter",
    type: "search",
    placeholder,
    "aria-label": label,
    defaultValue: current().query.q,
    oninput: ({ target }) => steer({ q: target.value, from: null }),
  });

export const iconButton = (name, label, onclick) =>
  h("button.icon", { type: "button", title: label, "aria-label": label, onclick }, icon(name));

/** Preformatted text. It takes the focus so that the keyboard can scroll it. */
export const block = (text) => h("pre", { tabindex: 0 }, revealed(text));

/** A `details` whose body is built, and follows the store, while it is open. */
export const disclosure = (key, summary, build, selector = "details") =>
  local(key, { open: false }, ({ open }, set) =>
    h(
      selector,
      { key, ontoggle: ({ target }) => set({ open: target.open }) },
      h("summary", summary),
      open && live(".body", key, build),
    ),
  );

/** A link to a line of a file. In a document, `ref` gives the page, the slide or the row instead. */
export function place(file, line, ref) {
  if (!file || /^https?:/.test(file)) return (ref ?? file) && h("code", ref ?? file);
  const text = ref?.startsWith(file) ? ref : line ? `${file}:${line}` : file;
  const sought = {
    line: line ?? ref?.match(/:(\d+)$/)?.[1],
    ref: ref?.startsWith(`${file}#`) && ref,
  };
  return h("a", { href: href("files", file, sought) }, h("code", text));
}

/** Why the code has overtaken the memory or the claim `id`, if it has. */
export const staleNote = (stale, id) =>
  stale && h(".stale", badge("stale"), " ", h("a", { href: href("notes", id) }, stale.reason));

/** A rule as `kk rules` or recall gives it, with `more` for its small print. */
export const rule = (given, stale, ...more) =>
  h(
    ".rule.grow",
    h("span.value", given.text),
    meta(
      given.enforced ? badge("ok", "enforced") : given.on_request ? "only on request" : "advisory",
      place(given.source, given.line) || "set by hand",
      given.protects?.length > 0 && ["protects ", h("code", given.protects.join(" "))],
      given.check && ["checked by ", h("code", given.check)],
      given.applies_to?.length > 0 && ["for ", h("code", given.applies_to.join(" "))],
      given.via && `through ${route(given.via)}`,
      ...more,
    ),
    staleNote(stale, given.id),
  );

/** The card for a reply of `kk rules`. */
export const rulesCard = (title, { rules, stale }, count) =>
  listCard(title, rules, (each) => rule(each, stale[each.id]), count);

export const notices = (texts) => texts.map((text) => h(".notice", prose(text)));

/** A claim with its slot, and whether it still holds. */
export const claimText = ({ slot, value, status }) => [
  h("span.soft", slotName(slot), ": "),
  h("span.value", value),
  status !== "current" && [" ", badge("outdated", status === "archived" ? "withdrawn" : status)],
];

/** "A -depends_on-> B" reads as "A → depends on → B". */
export const route = (text) =>
  text
    .replace(/ -(\w+)->/g, (_, type) => ` → ${words(type).toLowerCase()} →`)
    .replace(/ <-(\w+)-/g, (_, type) => ` ← ${words(type).toLowerCase()} ←`)
    .replace(/([→←]) \1/g, "$1")
    .replace(/ [→←]$/, "");

export const evidence = (item) =>
  h(
    "blockquote",
    { key: item.id },
    item.text && h("p", item.text),
    meta(
      place(item.file, item.line, item.ref),
      item.heading,
      item.speaker,
      time(item.at),
      item.status !== "active" && badge("outdated", item.status),
    ),
  );

/** For `onkeydown`: up and down, or k and j, move the focus among what the selector names. */
export const walk =
  (selector = "a, button, summary") =>
  (event) => {
    const typing = event.target.matches("input, textarea");
    const step = { ArrowDown: 1, ArrowUp: -1, ...(typing ? {} : { j: 1, k: -1 }) }[event.key];
    if (!step || event.target.matches("select, pre")) return;
    const stops = [...event.currentTarget.querySelectorAll(selector)];
    stops[stops.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  };
