// The frame around the views: navigation, the keyboard, and the pulse that keeps them current.
//
// A view is a function from the page, `{ id, query, pulse, memory, refresh }`, to what it shows.
// It is called again whenever the store or the checkout has changed; see live.js.

import { call, enter, scope } from "./api.js";
import { finder, keys } from "./dialogs.js";
import { h, icon } from "./dom.js";
import { capital, number } from "./format.js";
import { live } from "./live.js";
import { iconButton } from "./parts.js";
import { arrive, changeVisit, leave } from "./place.js";
import { prose } from "./prose.js";
import { current, href } from "./routes.js";
import { h as element, Fragment, render } from "./vendor/preact/preact.mjs";
import board from "./views/board.js";
import constellation from "./views/constellation.js";
import cypher from "./views/cypher.js";
import entities from "./views/entities.js";
import entity from "./views/entity.js";
import file from "./views/file.js";
import files from "./views/files.js";
import health from "./views/health.js";
import inbox, { waiting } from "./views/inbox.js";
import note from "./views/note.js";
import overview from "./views/overview.js";
import recall from "./views/recall.js";
import rules from "./views/rules.js";
import sessions, { session } from "./views/sessions.js";
import task from "./views/task.js";

/** One that has a `key` is listed in the frame, and that key goes to it. */
const SECTIONS = [
  { name: "overview", key: "1", list: overview },
  { name: "inbox", key: "2", list: inbox, isOnePage: true },
  { name: "sessions", key: "3", list: sessions, item: session },
  { name: "tasks", key: "4", list: board, item: task },
  { name: "files", key: "5", list: files, item: file },
  { name: "rules", key: "6", list: rules },
  { name: "recall", key: "7", list: recall },
  { name: "constellation", key: "8", list: constellation },
  { name: "entities", key: "9", list: entities, item: entity },
  { name: "cypher", key: "c", list: cypher },
  { name: "health", key: "h", list: health, needsNoStore: true },
  { name: "notes", list: recall, item: note },
];
const PULSE_MILLISECONDS = 2500;

/** The last answer to `workbench pulse`, and why the latest question got none. */
let [pulse, trouble] = [null, null];
/** Why the link that was opened let nobody in. */
let refusal = null;
/** This entry of the browser's history, and the open dialog. */
let [visit, dialog] = [null, null];
/** What the page was last drawn for. */
let drawn = null;

const main = () => document.querySelector("main");

function draw() {
  drawn = version();
  const { view, id, query } = current();
  const section = SECTIONS.find(({ name }) => name === view) ?? SECTIONS[0];
  const page = { id, query, pulse, memory: visit.memory, refresh };
  const key = `${scope.get()} ${section.isOnePage ? section.name : visit.id}`;
  const load = async () => {
    const obstacle = refusal ?? (!pulse && !section.needsNoStore && trouble);
    if (obstacle) throw obstacle;
    return element(Fragment, { key }, await ((id && section.item) || section.list)(page));
  };
  const banner = pulse && trouble && !refusal && [trouble.message, " ", prose(trouble.hint ?? "")];
  render(
    [
      frame(section),
      live("main", `${key} ${visit.id}`, load, { props: { tabindex: -1 }, onShown }),
      h(".trouble", { role: "status", hidden: !banner }, banner),
      dialog?.(() => open(null)),
    ],
    document.body,
  );
}

function onShown(isNew) {
  const title = main().querySelector("h1")?.textContent;
  document.title = [...new Set([title, pulse?.project, "kk"])].filter(Boolean).join(" · ");
  if (isNew) arrive(visit);
}

/** The minute is in it for the sake of "5 min. ago". */
const version = () => JSON.stringify([pulse, trouble?.message, Math.floor(Date.now() / 60_000)]);

async function takePulse() {
  const asked = scope.get();
  try {
    const taken = await call("workbench pulse");
    if (asked === scope.get()) [pulse, trouble] = [taken, null];
  } catch (error) {
    trouble = error;
  }
}

async function refresh() {
  await takePulse();
  draw();
}

async function keepUp() {
  if (!document.hidden) {
    await takePulse();
    if (drawn !== version()) draw();
  }
  setTimeout(keepUp, PULSE_MILLISECONDS);
}

async function navigate() {
  const before = scope.get();
  refusal = await enter().then(
    () => null,
    (error) => error,
  );
  if (!pulse || trouble || before !== scope.get()) await takePulse();
  visit = changeVisit(visit);
  draw();
}

function open(chosen) {
  dialog = chosen;
  draw();
}

function chooseScope({ target }) {
  scope.set(target.value);
  refresh();
}

function frame(shown) {
  const count = pulse ? waiting(pulse) : 0;
  const link = (section) =>
    h(
      "a",
      {
        href: href(section.name),
        title: capital(section.name),
        "aria-current": section === shown && "page",
      },
      icon(section.name),
      h("span.label", capital(section.name)),
      section.name === "inbox" && count > 0 && h("span.count", number(count)),
    );
  const scopes = [...new Set([...(pulse?.scopes ?? []), scope.get()])];
  return h(
    "aside.frame",
    h("button.skip", { onclick: () => main().focus() }, "Skip to the content"),
    h(
      ".brand",
      h("img", { src: "icon.svg", alt: "" }),
      h(
        ".label",
        h("strong", pulse?.project ?? "Knowledge Kernel"),
        h(".meta", "Workbench", pulse?.operator && h("span.role", "operator")),
      ),
    ),
    h(
      "button.find",
      { onclick: () => open(finder), "aria-label": "Find" },
      icon("search"),
      h("span.label", "Find"),
      h("kbd.label", "/"),
    ),
    h("nav", { "aria-label": "Views" }, SECTIONS.filter(({ key }) => key).map(link)),
    h(
      "footer",
      h(
        "label",
        h("span.label", "Scope"),
        h(
          "select",
          { "aria-label": "Scope", value: scope.get(), onchange: chooseScope },
          scopes.map((name) => h("option", { key: name, value: name }, name)),
        ),
      ),
      iconButton("theme", "Switch between light and dark", switchTheme),
      iconButton("keys", "Keyboard shortcuts", () => open(keys)),
    ),
  );
}

function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (document.documentElement.dataset.theme || system) === "dark" ? "light" : "dark";
  localStorage.setItem("theme", next === system ? "" : next);
  applyTheme();
}

function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
  dispatchEvent(new Event("themechange"));
}

function onKey(event) {
  if (document.querySelector("dialog[open]")) return;
  const chord = event.ctrlKey || event.metaKey;
  let action = chord && event.key === "k" ? () => open(finder) : null;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") action = () => main().focus();
  } else if (!chord && !event.altKey) {
    const section = SECTIONS.find(({ key }) => key === event.key);
    action = section
      ? () => (location.hash = href(section.name))
      : { "/": () => open(finder), "?": () => open(keys), t: switchTheme }[event.key];
  }
  if (action) {
    event.preventDefault();
    action();
  }
}

applyTheme();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyTheme);
addEventListener("hashchange", navigate);
addEventListener("steer", draw);
addEventListener("pagehide", () => leave(visit));
await navigate();
addEventListener("keydown", onKey);
setTimeout(keepUp, PULSE_MILLISECONDS);
