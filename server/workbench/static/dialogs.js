// The finder, and the list of keys.

import { call } from "./api.js";
import { h, icon } from "./dom.js";
import { number } from "./format.js";
import { live, local } from "./live.js";
import { dot, iconButton, walk } from "./parts.js";
import { href } from "./routes.js";
import { isSending } from "./typed.js";

const showModal = (dialog) => dialog && queueMicrotask(() => dialog.open || dialog.showModal());

function closeOnChoice({ target, currentTarget: dialog }) {
  if (target === dialog || target.closest("a, button")) dialog.close();
}

const modal = (label, onclose, content) =>
  h(
    "dialog",
    { key: label, "aria-label": label, ref: showModal, onclose, onclick: closeOnChoice },
    content,
  );

const LONGEST_NAME = 300;

/** What the finder offers for a text. What has exactly that name comes first. */
async function offers(text) {
  const ask = text && [[href("recall", null, { q: text }), icon("recall"), text, "ask recall"]];
  if (text.length > LONGEST_NAME || text.includes("\n")) return ask;
  const [named, board, tree] = await Promise.all([
    call("knowledge entities", { search: text || null, limit: 6 }),
    text ? call("workbench board", { search: text, limit: 3 }) : { lanes: [] },
    text
      ? call("workbench files", { search: text, limit: 4, with_symbols: true })
      : { files: [], symbols: [] },
  ]);
  const tasks = board.lanes.flatMap((lane) => lane.cards).slice(0, 4);
  const found = [
    ...named.entities.map(({ id, name, type }) => [href("entities", id), dot(type), name, type]),
    ...tasks.map(({ task }) => [href("tasks", task.id), dot("task"), task.title, "task"]),
    ...tree.files.map(({ path }) => [href("files", path), icon("files"), path, "file"]),
    ...tree.symbols.map(({ path, name }) => [
      href("files", path, { symbol: name }),
      dot("symbol"),
      name,
      path,
    ]),
  ];
  const isExact = ([, , name]) =>
    [name, name.split("/").at(-1)].some((each) => each.toLowerCase() === text.toLowerCase());
  found.sort((a, b) => isExact(b) - isExact(a));
  const all = (view, total, shown) =>
    total > shown.length && [
      href(view, null, { q: text }),
      icon(view),
      `All ${number(total)} ${view}`,
      "list",
    ];
  const taskCount = board.lanes.reduce((sum, { total }) => sum + total, 0);
  return [
    ...found,
    all("entities", named.total, named.entities),
    all("tasks", taskCount, tasks),
    all("files", tree.total, tree.files),
    ...ask,
  ].filter(Boolean);
}

/** Enter may come before the answer to what was typed, so it asks for itself. */
async function openFirst(event) {
  if (!isSending(event)) return;
  event.preventDefault();
  const { target } = event;
  const [[link] = []] = await offers(target.value.trim()).catch(() => []);
  if (!link || !target.isConnected) return;
  target.closest("dialog").close();
  location.hash = link;
}

export const finder = (onclose) =>
  local("finder", { text: "" }, ({ text }, set) => {
    const row = ([link, sign, name, kind]) =>
      h("a", { key: link, href: link }, sign, h("span.clip", name), h("span.faint", kind));
    const input = h("textarea", {
      rows: 1,
      placeholder: "Find a symbol, a file, a task or an entity",
      "aria-label": "Find",
      oninput: ({ target }) => set({ text: target.value.trim() }),
      onkeydown: openFirst,
    });
    const found = live(".found", "offers", async () => (await offers(text)).map(row));
    return modal(
      "Find",
      onclose,
      h(".finder", { onkeydown: walk("textarea, a") }, h(".field", icon("search"), input), found),
    );
  });

const KEYS = {
  Everywhere: [
    [["1", "…", "9"], "Go to a view"],
    [["c", "h"], "Go to Cypher or Health"],
    [["/"], "Find a symbol, a file, a task or an entity"],
    [["t"], "Light or dark"],
    [["Esc"], "Leave a field or a dialog"],
  ],
  "In a list": [[["↑", "↓"], "Move; j and k do the same"]],
  "In the constellation": [
    [["←", "↑", "↓", "→"], "Select the nearest one that way"],
    [["e"], "Bring in its neighbours"],
    [["Enter"], "Open its page"],
    [["+", "-", "0"], "Zoom in, out, or to fit"],
  ],
  "In the console": [[["Ctrl", "Enter"], "Run the query"]],
};

export function keys(onclose) {
  const rows = (keys) =>
    keys.map(([names, what]) => [
      h(
        "dt",
        names.map((name) => h("kbd", name)),
      ),
      h("dd", what),
    ]);
  return modal(
    "Keyboard shortcuts",
    onclose,
    h(
      ".keys",
      h("header", h("h2", "Keyboard"), iconButton("close", "Close")),
      Object.entries(KEYS).map(([where, keys]) => [h("h3", where), h("dl.facts", rows(keys))]),
    ),
  );
}
