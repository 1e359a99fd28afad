// The finder, and the list of keys.

import { call } from "./api.js";
import { debounced, fill, h, icon, latest } from "./dom.js";
import { dot, failure, iconButton, walkable } from "./parts.js";
import { href } from "./routes.js";

function show(label, ...content) {
  const dialog = h(
    "dialog",
    { "aria-label": label, onclose: () => dialog.remove() },
    h("div", content),
  );
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog || target.closest("a, button")) dialog.close();
  });
  document.body.append(dialog);
  dialog.showModal();
}

export function openFinder() {
  const input = h("input", {
    placeholder: "Find an entity or a task, or ask recall",
    "aria-label": "Find",
  });
  const results = h(".found");
  // Enter may come before the answer to what was typed, and must not open an older one.
  let entered = false;
  const row = (link, sign, text, note) =>
    h("a", { href: link }, sign, h("span.clip", text), h("span.faint", note));
  const lookUp = (text) =>
    Promise.all([
      call("knowledge entities", { search: text || null, limit: 8 }),
      text && call("workbench board", { search: text, limit: 3 }),
    ]);
  const list = ([{ entities }, board], text) => {
    const tasks = board ? board.lanes.flatMap((lane) => lane.cards).slice(0, 4) : [];
    fill(
      results,
      entities.map(({ id, name, type }) => row(href("entities", id), dot(type), name, type)),
      tasks.map(({ task: { id, title } }) => row(href("tasks", id), dot("task"), title, "task")),
      text && row(href("recall", null, { q: text }), icon("recall"), text, "ask recall"),
    );
    if (entered && results.isConnected) results.querySelector("a")?.click();
  };
  const search = latest(lookUp, list, (error) => fill(results, failure(error)));
  const find = () => search(input.value.trim());
  input.addEventListener("input", debounced(find, 100));
  input.addEventListener("keydown", ({ key }) => {
    entered = key === "Enter";
    if (entered) find();
  });
  show("Find", walkable(h(".finder", h(".field", icon("search"), input), results), "input, a"));
  find();
}

const KEYS = {
  Everywhere: [
    [["1", "…", "7"], "Go to a view"],
    [["/"], "Find an entity or a task"],
    [["t"], "Light or dark"],
    [["Esc"], "Leave a field or a dialog"],
  ],
  "In a list": [[["↑", "↓"], "Move; j and k do the same"]],
  "In the constellation": [
    [["←", "↑", "↓", "→"], "Select the nearest entity that way"],
    [["e"], "Bring in its neighbours"],
    [["Enter"], "Open its page"],
    [["+", "-", "0"], "Zoom in, out, or to fit"],
  ],
  "In the console": [[["Ctrl", "Enter"], "Run the query"]],
};

export function openKeys() {
  const rows = (keys) =>
    keys.map(([names, what]) => [
      h(
        "dt",
        names.map((name) => h("kbd", name)),
      ),
      h("dd", what),
    ]);
  show(
    "Keyboard shortcuts",
    h(
      ".keys",
      h("header", h("h2", "Keyboard"), iconButton("close", "Close")),
      Object.entries(KEYS).map(([where, keys]) => [h("h3", where), h("dl.facts", rows(keys))]),
    ),
  );
}
