// The pieces that several views share.

import { h, icon } from "./dom.js";
import { colourOf, isDay, number, revealed, slotName, when, words } from "./format.js";
import { prose } from "./failure.js";
import { live, local } from "./live.js";
import { current, href, steer } from "./routes.js";

const TONES = {
  good: "ok pass done completed verified current applied approved reached taken PASSING",
  busy: "ready in_progress running recovering",
  warn: "warn warning pending paused waiting_approval degraded unverified overridden not_proven outdated open stale",
  bad: "error fail failed blocked denied rejected stopped FAILING",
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

/** A card with a row for each item; nothing if there are none. */
export const listCard = (title, items, row) =>
  items.length > 0 &&
  card(
    title,
    items.length,
    h(
      "ul.rows",
      items.map((item) => h("li", { key: item.id ?? item.path }, row(item))),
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
export const disclosure = (key, summary, build) =>
  local(key, { open: false }, ({ open }, set) =>
    h(
      "details",
      { key, ontoggle: ({ target }) => set({ open: target.open }) },
      h("summary", summary),
      open && live(".body", key, build),
    ),
  );

export const place = (file, line) => file && fileLink(file, line ? `${file}:${line}` : file);

/** Why the code has overtaken something, if it has. */
export const staleNote = (stale) =>
  stale &&
  h(".stale", badge("stale"), " ", h("a", { href: href("files", stale.path) }, stale.reason));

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
    staleNote(stale),
  );

/** The card for a reply of `kk rules`. */
export const rulesCard = (title, { rules, stale }) =>
  listCard(title, rules, (each) => rule(each, stale[each.id]));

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
      place(item.file, item.line) || (item.ref && h("code", item.ref)),
      item.speaker,
      time(item.at),
      item.status !== "active" && badge("outdated", item.status),
    ),
  );

const MOST_DIFF_LINES = 3000;

/** A unified diff. Lines beyond the first few thousand wait behind a disclosure. */
export function diff(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const kindOf = (line, index) => {
    const opensFile = (at) => lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
    if (line.startsWith("diff ") || opensFile(index) || opensFile(index - 1)) return "file";
    return { "+": "added", "-": "removed", "@": "hunk" }[line[0]] ?? "same";
  };
  const shown = lines.slice(0, MOST_DIFF_LINES);
  const rest = lines.slice(MOST_DIFF_LINES);
  return [
    h(
      "pre.diff",
      { tabindex: 0 },
      shown.map((line, at) => h(`span.${kindOf(line, at)}`, revealed(line), "\n")),
    ),
    rest.length > 0 &&
      disclosure("rest", `${number(rest.length)} more lines`, () => diff(rest.join("\n"))),
  ];
}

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
