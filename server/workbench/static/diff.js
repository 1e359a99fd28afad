// Code and its changes. jsdiff reads a patch and finds the words that differ; all of it stays text.

import { h } from "./dom.js";
import { counted, number, revealed } from "./format.js";
import { badge, disclosure, fileLink } from "./parts.js";

const AT_ONCE = 600;
// Beyond this a line is no longer the same line with a few words changed.
const MOST_WORD_EDITS = 24;
const CUT = /\nThe rest is not shown\.$/;
const KINDS = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/**
 * A patch in git's format, file by file. `changed` are the paths that it should show.
 * The files that hold one of the `tests` come first.
 */
export function diff(patch, changed = [], tests = []) {
  const holdsTest = ({ path }) => tests.some((id) => id.startsWith(`${path}::`));
  const files = patch
    .replace(CUT, "")
    .split(/^(?=diff --git )/m)
    .filter(Boolean)
    .map(read)
    .sort((a, b) => holdsTest(b) - holdsTest(a));
  const shown = new Set(files.map(({ path }) => path));
  const missing = changed.filter((path) => !shown.has(path));
  const isCut = CUT.test(patch) || !patch.endsWith("\n");
  return h(
    ".patch",
    files.map(fileDiff),
    patch && isCut && h(".notice", "The diff was too long to keep, so it ends here."),
    missing.length > 0 &&
      h(
        ".notice",
        files.length ? "Also changed, and not shown: " : "Changed, and not shown: ",
        missing.map((path, index) => [index > 0 && ", ", fileLink(path)]),
      ),
  );
}

/** What was cut or redacted in the middle does not parse, and is shown line by line as it is. */
function read(text) {
  const lines = text.replace(/\n$/, "").split("\n");
  const start = lines.findIndex((line) => line.startsWith("@@ "));
  const [head, body] = start < 0 ? [lines, []] : [lines.slice(0, start), lines.slice(start)];
  const about = parsed(head.join("\n")) ?? {};
  const name = about.isDelete ? about.oldFileName : about.newFileName;
  const rows = rowsOf(parsed(text)?.hunks ?? []);
  const path = name?.replace(/^[ab]\//, "");
  return { ...about, path, rows: rows.length === body.length ? rows : body.map(plainRow), head };
}

function parsed(text) {
  try {
    return globalThis.Diff.parsePatch(text)[0];
  } catch {
    return null;
  }
}

const plainRow = (line) => ({ kind: KINDS[line[0]] ?? "same", line });

const rowsOf = (hunks) =>
  hunks.flatMap(({ oldStart: old, newStart: now, lines }) => [
    { kind: "hunk", line: `From line ${number(now)}` },
    ...withPartners(
      lines.map(plainRow).map((row) => ({
        ...row,
        old: ["same", "removed"].includes(row.kind) && old++,
        now: ["same", "added"].includes(row.kind) && now++,
      })),
    ),
  ]);

/** Where some lines give way to as many others, each is compared with the one in its place. */
function withPartners(rows) {
  const signs = rows.map(({ line }) => line[0] ?? " ").join("");
  for (const { index, 1: removed, 2: added } of signs.matchAll(/(-+)(\+*)/g))
    for (let at = index; added.length === removed.length && at < index + added.length; at++)
      rows[at].pair = rows[at + added.length].pair = [rows[at], rows[at + added.length]];
  return rows;
}

function words({ kind, line, pair }) {
  const texts = pair?.map((row) => revealed(row.line.slice(1)));
  const parts =
    pair && globalThis.Diff.diffWordsWithSpace(...texts, { maxEditLength: MOST_WORD_EDITS });
  if (!parts) return revealed(line);
  const own = parts.filter((part) => !part[kind === "added" ? "removed" : "added"]);
  return [line[0], own.map((part) => (part[kind] ? h("mark", part.value) : part.value))];
}

const drawn = (row) =>
  h(
    `span.${row.kind}`,
    { "data-old": row.old, "data-now": row.now, "data-focus": row.isSought, ...row.props },
    h("span", words(row)),
  );

/** Rows beyond the first few hundred wait behind a disclosure. */
const listing = (selector, key, rows) => [
  h(selector, { tabindex: 0 }, rows.slice(0, AT_ONCE).map(drawn)),
  rows.length > AT_ONCE &&
    disclosure(`${key}+`, h("span.soft", counted(rows.length - AT_ONCE, "more line")), () =>
      listing(selector, `${key}+`, rows.slice(AT_ONCE)),
    ),
];

function fileDiff({ path, rows, head, isCreate, isDelete, isBinary, oldMode, newMode }) {
  const count = (kind) => number(rows.filter((row) => row.kind === kind).length);
  return h(
    "section.file",
    { key: path },
    h(
      "header",
      h(".grow", path ? fileLink(path, revealed(path)) : h("code", revealed(head[0]))),
      isCreate && badge("ok", "new"),
      isDelete && badge("failed", "deleted"),
      isBinary && badge("plain", "binary or too large"),
      oldMode && newMode && badge("warn", `mode ${oldMode} to ${newMode}`),
      rows.length > 0 && [
        h("span.good", `+${count("added")}`),
        h("span.bad", `−${count("removed")}`),
      ],
    ),
    rows.length > 0 && listing("pre.diff.numbered", `diff ${path}`, rows),
  );
}

/** Lines that each start with their sign, and belong to no file. */
export const signedLines = (lines) => h(".file", listing("pre.diff", "lines", lines.map(plainRow)));

/** How one excerpt became another. Of a long one, only what is near a change is shown. */
export function excerptDiff(key, before, now, { isLong }) {
  const texts = [before, now].map((each) => (each ? `${each.text}\n` : ""));
  const options = { context: isLong ? 3 : Infinity, timeout: 2000 };
  const hunks = globalThis.Diff.structuredPatch("", "", ...texts, "", "", options)?.hunks;
  if (!hunks?.length) return now && source(key, now);
  const placed = hunks.map((hunk) => ({
    ...hunk,
    oldStart: hunk.oldStart + (before?.line ?? 1) - 1,
    newStart: hunk.newStart + (now?.line ?? 1) - 1,
  }));
  return listing("pre.diff.numbered", key, rowsOf(placed).slice(isLong ? 0 : 1));
}

/** An excerpt with its lines numbered. The one that is `sought` is marked, and takes the focus. */
export function source(key, { line: first, text }, sought) {
  const rows = text.split("\n").map((line, index) => ({ kind: "same", line, now: first + index }));
  const at = sought - first;
  if (rows[at]) rows[at] = { ...rows[at], kind: "sought", isSought: true, props: { tabindex: -1 } };
  const skipped = rows[at] ? at - (at % AT_ONCE) : 0;
  return [
    skipped > 0 &&
      disclosure(`${key}-`, h("span.soft", counted(skipped, "earlier line")), () =>
        listing("pre.diff.source", `${key}-`, rows.slice(0, skipped)),
      ),
    listing("pre.diff.source", key, rows.slice(skipped)),
  ];
}
