// A file or a symbol: who calls it, its tests, its rules, what is known of it, and who changed it.

import { call } from "../api.js";
import { source } from "../diff.js";
import { h } from "../dom.js";
import { failure } from "../failure.js";
import { counted, withoutEscapes } from "../format.js";
import { live } from "../live.js";
import {
  badge,
  block,
  card,
  disclosure,
  evidence,
  fileLink,
  header,
  listCard,
  meta,
  notices,
  place,
  rulesCard,
  some,
  staleNote,
  symbolLink,
  taskLink,
  time,
} from "../parts.js";
import { prose } from "../prose.js";
import { href } from "../routes.js";
import { citation } from "./inbox.js";
import { kindName } from "./note.js";
import { turnRow } from "./sessions.js";

export default async function file({ id: path, query: { symbol: name = null, line, ref } }) {
  const [page, rules] = await Promise.all([
    call("workbench file", { path, symbol: name }),
    call("rules", { paths: [path] }).catch((error) => ({ error })),
  ]);
  const { exists, followed, symbol, symbols, knowledge, taken, callees, tasks, lessons } = page;
  const target = name ? `${path}:${name}` : path;
  const isCode = exists && followed && (symbol || symbols.length > 0);
  const later = (load) => live(".stack", `${load.name} ${target}`, () => load(target, page));
  const taker = ({ id, text, line, status, is_claim }) =>
    h(
      ".grow",
      is_claim ? h("a.quiet.value", { href: href("notes", id) }, text) : h("p.value", text),
      meta(place(path, line), status !== "current" && badge("outdated", status)),
    );
  return h(
    ".page",
    header(
      name ?? path,
      meta(
        symbol?.kind,
        name && place(path, symbol?.line),
        !exists && badge("outdated", "not in this checkout"),
      ),
      isCode &&
        h(
          "a.button",
          { href: href("constellation", null, { around: `code:${target}` }) },
          "Show in the constellation",
        ),
    ),
    notices(
      followed
        ? (rules.notices ?? [])
        : ["Run `kk sync` once, for its callers, its history and the instruction files' rules."],
    ),
    h(
      ".columns",
      h(
        ".stack",
        text(page, Number(line), ref),
        listCard("Known about it", knowledge, known),
        isCode && later(reach),
        listCard("Taken from it", taken, taker),
        !name && exists && !isCode && later(citations),
        // A file outside the project, which was imported by name, has no rules.
        rules.error ? exists && failure(rules.error) : rulesCard("Rules that bind it", rules),
        listCard("What failed before", lessons, lesson),
      ),
      h(
        ".stack.aside",
        !rules.error && (exists || !name) && later(name ? historyOfSymbol : historyOfFile),
        listCard("Tasks", tasks, (task) => h("div", taskLink(task), meta(time(task.updated_at)))),
        listCard("Calls and uses", callees, ({ path, name, kind, certain }) =>
          h("div", symbolLink(path, name, name), meta(verb(kind, certain), path)),
        ),
        listCard("Defines", symbols, ({ name, line }) => [
          h(".grow", symbolLink(path, name, name)),
          h("span.faint", `line ${line}`),
        ]),
      ),
    ),
  );
}

/** A whole file of code is folded, unless a line of it was asked for. */
function text({ path, symbol, symbols, text, source_id }, line, ref) {
  if (source_id && (ref || !text)) return card("Text", null, passages(source_id, ref));
  if (!text) return null;
  const lines = () => source(path, text, line);
  return symbol || line || !symbols.length
    ? h("section.card.text", h("h2", symbol ? "Code" : "Text"), h(".scrolls", lines()))
    : h("section.card.text", disclosure("text", h("strong", "Code"), lines));
}

/** A document that is not plain text is shown as the kernel read it, the place `ref` first. */
const passages = (id, ref) =>
  live(".inside", id, async () => {
    const { memories } = await call("knowledge memories", { id, limit: 1_000_000 });
    const sought = memories.filter((each) => each.ref === ref);
    const row = (each) => evidence({ ...each, at: null });
    return sought.length
      ? [
          sought.map(row),
          disclosure("all", "The whole document", () => some(id, memories, row, 20)),
        ]
      : some(id, memories, row, 20);
  });

const verb = (kind, certain) => (certain ? kind : `may ${kind.slice(0, -1)}`);

async function reach(target, { symbol }) {
  const { callers, tests, commands } = await call("impact", { targets: [target] });
  const caller = ({ path, name, line, kind, certain, symbol: called }) =>
    h(
      ".grow",
      symbolLink(path, name, name || path),
      meta(
        (!certain || !symbol || kind !== "calls") && `${verb(kind, certain)} ${called}`,
        place(path, line),
      ),
    );
  const test = ({ path, names, why }) =>
    h(
      ".grow",
      fileLink(path),
      meta(...why),
      names.length > 0 &&
        h(
          ".names",
          some(`tests ${path}`, names, (name) => h("code", name), 3),
        ),
    );
  const none = (title, text) => card(title, 0, h("p.inside.soft", text));
  return [
    listCard("Callers", callers, caller, 6) || none("Callers", "No caller was found."),
    listCard("Tests, the likeliest to break first", tests, test, 5) ||
      none("Tests", "No test has a tie to it."),
    commands.length > 0 &&
      meta("To run the first of them", ...commands.map((line) => h("code", line))),
  ];
}

async function citations(path) {
  const { citations } = await call("citations", { path });
  return listCard("Citations", citations, (each) => h(".grow.gate", citation(each)));
}

const turnsCard = (turns) =>
  turns.length > 0 &&
  card("Turns that changed it", turns.length, h(".queue", some("turns", turns, turnRow, 5)));

const history = (commits) =>
  commits.length > 0 &&
  card("History", commits.length, h(".timeline", some("commits", commits, commit, 8)));

async function historyOfFile(path, { commits }) {
  const { sessions } = await call("sessions", { path });
  return [turnsCard(sessions.flatMap(({ turns }) => turns.toReversed())), history(commits)];
}

async function historyOfSymbol(target) {
  const { commits, turns, owners, notices: said } = await call("why", { target });
  return [
    turnsCard(
      turns.map((turn) => ({ ...turn, prompt: turn.request ?? turn.prompt, started_at: turn.at })),
    ),
    history(commits),
    listCard("Owners", owners, ({ name, source, line, commits }) => [
      h(".grow", name),
      h("span.faint", commits ? counted(commits, "commit") : place(source, line)),
    ]),
    notices(said),
  ];
}

const known = ({ id, kind, text, path, symbol, stale }) => [
  h(
    ".grow",
    h("a.quiet.value", { href: href("notes", id) }, text),
    meta(kindName(kind), symbol && symbolLink(path, symbol, symbol)),
    staleNote(stale, id),
  ),
  stale && h("a.button", { href: href("inbox", id) }, "Decide"),
];

const lesson = ({ text, resolution, task_id, code, times, at }) =>
  h(
    ".grow.gate",
    block(withoutEscapes(text)),
    resolution && h("p", `It passed after: ${resolution}`),
    meta(task_id && prose(task_id), code && `${code}, in ${times} sessions`, time(at)),
  );

const commit = ({ id, subject, author, at }) =>
  h(".event", { key: id }, h("div", subject), meta(h("code", id.slice(0, 7)), author, time(at)));
