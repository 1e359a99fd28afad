// Entities, tasks, files and symbols, with their ties. It starts small, and grows on request.

import { call } from "../api.js";
import { Chart } from "../chart.js";
import { h } from "../dom.js";
import { failure } from "../failure.js";
import { counted, number, slotName } from "../format.js";
import { live } from "../live.js";
import { badge, dot, empty, header, iconButton, meta, some, walk } from "../parts.js";
import { href, note } from "../routes.js";
import { Component, h as element } from "../vendor/preact/preact.mjs";

const AT_FIRST = 60;
const AT_A_TIME = 25;
const MOST = 600;
const IN_PANEL = 10;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const LABEL =
  "The constellation. Arrow keys select a star, e brings in its neighbours, Enter opens it.";

const pageOf = ({ id, type, path, symbol }) =>
  path ? href("files", path, { symbol }) : href(type === "task" ? "tasks" : "entities", id);

/** Whether all that there is was drawn. Only then does what is new come in by itself. */
const isWhole = ({ entities, total, files }) =>
  entities.filter(({ symbol }) => !symbol).length >= total + files;

export default async function constellation({ query: { around }, memory }) {
  const { sky: before } = memory;
  const request = before
    ? {
        shown: before.entities.map(({ id }) => id),
        limit: isWhole(before) ? Math.max(0, AT_FIRST - before.entities.length) : 0,
      }
    : { around, limit: around ? AT_A_TIME : AT_FIRST };
  const [sky, totals] = await Promise.all([
    call("workbench graph", request),
    call("knowledge stats"),
  ]);
  // The reader may have expanded it meanwhile, and that answer is the newer one.
  if (memory.sky === before) memory.sky = sky;
  if (!before) memory.selected = sky.centre;
  if (sky.entities.length) return element(Stage, { memory, totals });
  const hint =
    "`kk sync` brings in this folder's code. Entities and tasks join it as they are made.";
  return h(".page", header("Constellation"), empty("Nothing to draw yet", hint));
}

/** `memory` has the `sky` that is drawn and the id that is `selected`, so that Back finds both. */
class Stage extends Component {
  #chart = null;
  #leaving = new AbortController();
  #growing = Promise.resolve();

  componentDidMount() {
    const { memory } = this.props;
    const onSelect = (entity) => {
      memory.selected = entity?.id;
      if (this.base.querySelector(".panel").contains(document.activeElement)) this.#canvas.focus();
      this.setState({ problem: null });
    };
    this.#chart = new Chart(this.#canvas, { onSelect, onExpand: (entity) => this.#expand(entity) });
    addEventListener("themechange", () => this.#chart.paint(), { signal: this.#leaving.signal });
    this.#chart.show(memory.sky);
    this.#chart.select(memory.selected);
  }

  componentDidUpdate(props) {
    if (props === this.props) return;
    this.#chart.show(this.props.memory.sky, { still: true });
    this.forceUpdate();
  }

  componentWillUnmount() {
    this.#leaving.abort();
    this.#chart.destroy();
  }

  get #canvas() {
    return this.base.querySelector(".canvas");
  }

  /** One after another, since each request says what the one before has drawn. */
  #grow(request, then) {
    const grow = async () => {
      const sky = await call("workbench graph", { shown: this.#chart.ids, ...request });
      if (this.#leaving.signal.aborted) return;
      this.#chart.show((this.props.memory.sky = sky));
      then?.();
      this.setState({ problem: null, expanded: { id: sky.centre, beyond: sky.beyond } });
    };
    this.#growing = this.#growing
      .then(grow)
      .catch((error) => this.setState({ problem: failure(error) }));
  }

  #expand({ id }) {
    // A full drawing starts afresh from here: more would be neither readable nor smooth.
    if (this.#chart.ids.length < MOST) this.#grow({ around: id, limit: AT_A_TIME });
    else this.#centre({ id });
  }

  #centre({ id }) {
    note({ around: id });
    this.#grow({ around: id, shown: [], limit: AT_A_TIME }, () => this.#chart.fit());
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const chart = this.#chart;
    const { selected } = chart;
    const actions = {
      Escape: () => chart.select(null),
      Enter: () => selected && (location.hash = pageOf(selected)),
      e: () => selected && this.#expand(selected),
      "+": () => chart.zoom(1.25),
      "=": () => chart.zoom(1.25),
      "-": () => chart.zoom(0.8),
      0: () => chart.fit(),
    };
    if (event.key in DIRECTIONS) chart.step(...DIRECTIONS[event.key]);
    else if (event.key in actions) actions[event.key]();
    else return;
    event.preventDefault();
  }

  render({ memory: { sky }, totals }, { problem }) {
    const { entities, ties } = sky;
    const code = entities.filter(({ path }) => path).length;
    const tasks = entities.filter(({ type }) => type === "task").length;
    const of = (drawn, all, ...names) =>
      `${drawn < all ? `${number(drawn)} of ` : ""}${counted(all, ...names)}`;
    const tally = [
      totals.entities > 0 &&
        of(entities.length - tasks - code, totals.entities, "entity", "entities"),
      totals.tasks > 0 && of(tasks, totals.tasks, "task"),
      code > 0 && counted(code, "file or symbol", "files and symbols"),
      counted(ties.length, "tie"),
    ];
    const types = [...Map.groupBy(entities, ({ type }) => type)].sort(
      ([, a], [, b]) => b.length - a.length,
    );
    const more =
      !isWhole(sky) &&
      entities.length < MOST &&
      h("button", { onclick: () => this.#grow({ limit: AT_FIRST }) }, "Show more");
    const selected = this.#chart?.selected;
    return h(
      ".constellation",
      h(
        ".stage",
        h(".canvas", {
          tabindex: 0,
          role: "application",
          "aria-label": LABEL,
          "data-focus": true,
          onpointerdown: () => this.#canvas.focus(),
          onkeydown: (event) => this.#onKey(event),
        }),
        h(
          "header.top",
          h(
            "div",
            h("h1", "Constellation"),
            h(".subtitle", { role: "status" }, tally.filter(Boolean).join(", ")),
          ),
          h(".actions", more),
        ),
        h(
          "p.hint",
          h("kbd", "← ↑ ↓ →"),
          " select  ",
          h("kbd", "e"),
          " expand  ",
          h("kbd", "Enter"),
          " open",
        ),
        h(
          ".foot",
          h(
            ".legend",
            types.map(([type]) => h("span", dot(type), type)),
          ),
          h(
            ".tools",
            iconButton("plus", "Zoom in", () => this.#chart.zoom(1.25)),
            iconButton("minus", "Zoom out", () => this.#chart.zoom(0.8)),
            iconButton("fit", "Fit to the window", () => this.#chart.fit()),
          ),
        ),
      ),
      h(
        "aside.panel.scrolls",
        { "aria-label": "Details" },
        problem,
        selected ? this.#summary(selected) : this.#roster(entities),
      ),
    );
  }

  #roster(entities) {
    const row = ({ id, name, type, claims, constraints }) =>
      h(
        "button",
        { key: id, onclick: () => this.#chart.select(id) },
        dot(type),
        h("span.clip", name),
        claims + constraints > 0 && h("span.faint", counted(claims + constraints, "claim")),
      );
    return [h("h3", "In view"), h(".roster", { onkeydown: walk() }, entities.map(row))];
  }

  #summary(entity) {
    const { expanded } = this.state;
    const hidden =
      this.#chart.beyond(entity) ?? (expanded?.id === entity.id ? expanded.beyond : null);
    return [
      h(
        "header",
        h("h2", dot(entity.type), entity.name),
        iconButton("close", "Back to the list", () => this.#chart.select(null)),
      ),
      entity.path
        ? meta(entity.path, counted(entity.lines, "line"))
        : meta(entity.type, counted(entity.neighbours, "neighbour")),
      entity.description && h("p", entity.description),
      h(
        ".actions",
        h("a.button.primary", { href: pageOf(entity) }, "Open"),
        hidden !== 0 &&
          h(
            "button",
            { onclick: () => this.#expand(entity) },
            hidden ? `Expand +${Math.min(hidden, AT_A_TIME)}` : "Expand",
          ),
        h("button", { onclick: () => this.#centre(entity) }, "Only this"),
      ),
      live(".claims", entity.id, () => claimsOf(entity)),
    ];
  }
}

const rulesOf = ({ id, name, type, path }) =>
  type === "task" && !path
    ? call("task rules", { id })
    : call("rules", path ? { paths: [path] } : { about: [id, name] });

async function claimsOf(entity) {
  const [own, binding] = await Promise.all([
    entity.path
      ? { claims: [], stale: {} }
      : call("knowledge claims", { entity: entity.id, limit: 100_000 }),
    rulesOf(entity),
  ]);
  const { constraint = [], attribute: facts = [] } = Object.groupBy(own.claims, ({ kind }) => kind);
  // Its own come first. One that is only for some paths is its own too, though it binds no work here.
  const rules = [
    ...constraint.map(({ id, value }) => ({ id, text: value })),
    ...binding.rules.filter(({ id }) => !constraint.some((claim) => claim.id === id)),
  ];
  const mark = ({ id }) => (own.stale[id] || binding.stale[id]) && [" ", badge("stale")];
  const part = (title, items, row) =>
    items.length > 0 && [
      h("h3", title, h("span.count", number(items.length))),
      some(title, items, row, IN_PANEL),
    ];
  return [
    part("Rules that bind it", rules, (rule) =>
      h(".rule", { key: rule.id }, rule.text, mark(rule)),
    ),
    part("Facts", facts, (claim) =>
      h(
        ".pair",
        { key: claim.id },
        h("span.soft", slotName(claim.slot)),
        h("span.clamp", claim.value, mark(claim)),
      ),
    ),
  ];
}
