// The frame around the views: navigation, the keyboard, and keeping up with the store.
//
// A view is a module whose default export takes the page, `{ id, query, pulse, signal, refresh,
// onChange }`, and resolves to an element. If it exports `live`, it is drawn again after a commit.

import { call, enter, scope } from "./api.js";
import { openFinder, openKeys } from "./dialogs.js";
import { fill, h, icon } from "./dom.js";
import { capital, number } from "./format.js";
import { failure, iconButton, prose } from "./parts.js";
import { current, href } from "./routes.js";

const SECTIONS = [
  { name: "constellation", list: "constellation" },
  { name: "entities", list: "entities", item: "entity" },
  { name: "recall", list: "recall" },
  { name: "tasks", list: "board", item: "task" },
  { name: "inbox", list: "inbox", item: "inbox" },
  { name: "cypher", list: "cypher" },
  { name: "health", list: "health" },
];
const PULSE_MILLISECONDS = 2500;

const main = h("main", { tabindex: -1 });
const projectName = h("strong", "Knowledge Kernel");
const waiting = h("span.count");
const role = h("span.role");
const trouble = h(".trouble", { role: "status", hidden: true });
const scopes = h("select", { "aria-label": "Scope", onchange: chooseScope });
const links = SECTIONS.map(({ name }) =>
  h(
    "a",
    { href: href(name), title: capital(name) },
    icon(name),
    h("span.label", capital(name)),
    name === "inbox" && waiting,
  ),
);

let pulse = null;
/** The view on screen: `{ stop, live, listeners, commits }`. */
let shown = null;
let newest = 0;

async function draw({ again = false } = {}) {
  const turn = ++newest;
  const { view, id, query } = current();
  const section = SECTIONS.find(({ name }) => name === view) ?? SECTIONS[0];
  const drawn = { stop: new AbortController(), listeners: [], live: false };
  main.ariaBusy = "true";
  let content;
  try {
    // The health view has to open when nothing else does, for it shows why.
    pulse ??= await takePulse().catch((error) =>
      section.name === "health" ? null : Promise.reject(error),
    );
    drawn.commits = pulse?.commits;
    const module = await import(`./views/${(id && section.item) || section.list}.js`);
    drawn.live = module.live;
    const onChange = (listener) => drawn.listeners.push(listener);
    content = await module.default({
      id,
      query,
      pulse,
      signal: drawn.stop.signal,
      refresh,
      onChange,
    });
  } catch (error) {
    drawn.live = true;
    content = h(".page", failure(error));
  }
  if (turn !== newest) return drawn.stop.abort();
  shown?.stop.abort();
  shown = drawn;
  const restore = again ? notePlace() : null;
  fill(main, content);
  main.ariaBusy = "false";
  links.forEach((link, index) => (link.ariaCurrent = SECTIONS[index] === section ? "page" : null));
  document.title = [main.querySelector("h1")?.textContent, pulse?.project, "kk"]
    .filter(Boolean)
    .join(" · ");
  if (restore) return restore();
  main.scrollTop = 0;
  (main.querySelector("[data-focus]") ?? main).focus();
}

/** Returns a function that puts the focus, the open disclosures and the scrolling back. */
function notePlace() {
  const keyOf = (element) =>
    element.getAttribute("href") ?? element.closest("[data-key]")?.dataset.key;
  const open = new Set([...main.querySelectorAll("details[open]")].map(keyOf));
  const active = document.activeElement;
  const focused = main.contains(active) && { tag: active.localName, key: keyOf(active) };
  const scrolling = () => [main, ...main.querySelectorAll(".scrolls")];
  const scrolled = scrolling().map((element) => [element.scrollLeft, element.scrollTop]);
  return () => {
    for (const details of main.querySelectorAll("details"))
      details.open ||= open.has(keyOf(details));
    scrolling().forEach((element, index) => element.scrollTo(...(scrolled[index] ?? [0, 0])));
    if (!focused) return;
    const same = [...main.querySelectorAll(focused.tag)].find(
      (e) => focused.key && keyOf(e) === focused.key,
    );
    (same ?? main.querySelector("[data-focus]") ?? main).focus({ preventScroll: true });
  };
}

async function takePulse() {
  const taken = await call("workbench pulse");
  const pending = taken.approvals + taken.proposals;
  fill(projectName, taken.project);
  fill(waiting, pending > 0 && number(pending));
  fill(role, taken.operator && "operator");
  if (String(taken.scopes) !== String(pulse?.scopes)) {
    fill(
      scopes,
      taken.scopes.map((name) => h("option", { value: name }, name)),
    ).value = scope.get();
  }
  return taken;
}

async function refresh() {
  pulse = null;
  await draw({ again: true });
}

async function keepUp() {
  if (!document.hidden && main.ariaBusy === "false") {
    try {
      pulse = await takePulse();
      trouble.hidden = true;
      if (pulse.commits !== shown.commits && main.ariaBusy === "false") await catchUp();
    } catch (error) {
      fill(trouble, error.message, " ", prose(error.hint ?? ""));
      trouble.hidden = Boolean(main.querySelector(".page > .failure"));
    }
  }
  setTimeout(keepUp, PULSE_MILLISECONDS);
}

async function catchUp() {
  if (!shown.live) {
    shown.commits = pulse.commits;
    return Promise.all(shown.listeners.map((listener) => listener()));
  }
  // Drawing again would take away what the person is typing or copying.
  const inputs = [...main.querySelectorAll("input:focus, input:not([type=search])")];
  const typed = inputs.some((input) => input.value);
  if (!typed && !String(getSelection())) await draw({ again: true });
}

function chooseScope() {
  scope.set(scopes.value);
  refresh();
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
  let action = chord && event.key === "k" ? openFinder : null;
  if (event.target.matches("input, textarea, select")) {
    if (event.key === "Escape") action = () => main.focus();
  } else if (!chord && !event.altKey) {
    const section = SECTIONS[Number(event.key) - 1];
    action = section
      ? () => (location.hash = href(section.name))
      : { "/": openFinder, "?": openKeys, t: switchTheme }[event.key];
  }
  if (action) {
    event.preventDefault();
    action();
  }
}

async function navigate() {
  try {
    await enter();
  } catch (error) {
    return fill(main, h(".page", failure(error)));
  }
  await draw();
}

fill(
  document.body,
  h(
    "aside.frame",
    h("button.skip", { onclick: () => main.focus() }, "Skip to the content"),
    h(
      ".brand",
      h("img", { src: "icon.svg", alt: "" }),
      h(".label", projectName, h(".meta", "Workbench", role)),
    ),
    h(
      "button.find",
      { onclick: openFinder, "aria-label": "Find" },
      icon("search"),
      h("span.label", "Find"),
      h("kbd.label", "/"),
    ),
    h("nav", { "aria-label": "Views" }, links),
    h(
      "footer",
      h("label", h("span.label", "Scope"), scopes),
      iconButton("theme", "Switch between light and dark", switchTheme),
      iconButton("keys", "Keyboard shortcuts", openKeys),
    ),
  ),
  main,
  trouble,
);
applyTheme();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", applyTheme);
addEventListener("keydown", onKey);
addEventListener("hashchange", navigate);
await navigate();
setTimeout(keepUp, PULSE_MILLISECONDS);
