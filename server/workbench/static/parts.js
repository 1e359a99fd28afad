// The pieces that several views share.

import { fill, h, icon } from "./dom.js";
import { colourOf, number, revealed, when, words } from "./format.js";
import { href } from "./routes.js";

const TONES = {
  good: "ok pass done completed verified current applied approved reached taken PASSING",
  busy: "ready in_progress running recovering",
  warn: "warn warning pending paused waiting_approval degraded unverified overridden not_proven outdated open",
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
  at && h("time", { datetime: at, title: new Date(at).toLocaleString() }, when(at));

export const entityLink = (id, name) => h("a", { href: href("entities", id) }, name);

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
      items.map((item) => h("li", row(item))),
    ),
  );

/** For the kernel's own words, which put commands in backticks. */
export const prose = (text) =>
  text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export const empty = (title, hint) => h(".empty", h("strong", title), hint && h("p", prose(hint)));

export function failure(error) {
  if (!error.code) console.error(error);
  return h(
    ".failure",
    { role: "alert" },
    h("strong", error.message),
    error.hint && h("p", prose(error.hint)),
    error.code && h("code.faint", error.code),
  );
}

export const facts = (pairs) =>
  h(
    "dl.facts",
    Object.entries(pairs)
      .filter(([, value]) => value || value === 0)
      .map(([name, value]) => [h("dt", name), h("dd", value)]),
  );

export const table = (columns, rows) =>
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
      rows.map((cells) =>
        h(
          "tr",
          cells.map((cell) => h("td", cell)),
        ),
      ),
    ),
  );

export const iconButton = (name, label, onclick) =>
  h("button.icon", { type: "button", title: label, "aria-label": label, onclick }, icon(name));

/** Preformatted text. It takes the focus so that the keyboard can scroll it. */
export const block = (text) => h("pre", { tabindex: 0 }, revealed(text));

/** A `details` whose body is built when it is first opened. `key` keeps it open over a refresh. */
export function disclosure(key, summary, build) {
  const body = h(".body");
  const load = async () => fill(body, await Promise.resolve().then(build).catch(failure));
  const details = h("details", { "data-key": key }, h("summary", summary), body);
  details.addEventListener("toggle", load, { once: true });
  return details;
}

export const place = (file, line) => file && h("code", line ? `${file}:${line}` : file);

export const evidence = (item) =>
  h(
    "blockquote",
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

/** Up and down, or k and j, move the focus among a container's links, buttons and summaries. */
export function walkable(container, selector = "a, button, summary") {
  container.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, textarea");
    const step = { ArrowDown: 1, ArrowUp: -1, ...(typing ? {} : { j: 1, k: -1 }) }[event.key];
    if (!step || event.target.matches("select, pre")) return;
    const stops = [...container.querySelectorAll(selector)];
    stops[stops.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  });
  return container;
}
