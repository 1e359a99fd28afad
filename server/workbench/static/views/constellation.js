// The entities and their ties. It starts from the most central, and grows where it is asked to.

import { call } from "../api.js";
import { Chart } from "../chart.js";
import { fill, h, latest } from "../dom.js";
import { counted, number, words } from "../format.js";
import { dot, empty, failure, header, iconButton, meta, walkable } from "../parts.js";
import { href, remember } from "../routes.js";

const AT_FIRST = 60;
const AT_A_TIME = 25;
const MOST = 600;
const IN_PANEL = 10;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export default async function constellation({ query, signal, onChange, refresh }) {
  const around = query.get("around");
  let sky = await call("workbench graph", { around, limit: around ? AT_A_TIME : AT_FIRST });
  if (!sky.total) {
    onChange(refresh);
    const hint =
      "`kk import .` takes in your notes, and `kk ontology extract --apply` finds what they state.";
    return h(".page", header("Constellation"), empty("No entities yet", hint));
  }

  const label =
    "The constellation. Arrow keys select an entity, e brings in its neighbours, Enter opens it.";
  const canvas = h(".canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": label,
    "data-focus": true,
  });
  const [tally, legend, panel] = [
    h(".subtitle", { role: "status" }),
    h(".legend"),
    h("aside.panel", { "aria-label": "Details" }),
  ];
  const more = h("button", { onclick: () => grow({ limit: AT_FIRST }) }, "Show more");
  const fail = (error) => fill(panel, failure(error));
  const inspect = latest(
    (entity) => entity && call("knowledge claims", { entity: entity.id }),
    (reply, entity) => {
      const hadFocus = panel.contains(document.activeElement);
      fill(panel, reply ? summary(reply.claims, entity) : roster());
      if (hadFocus) canvas.focus();
    },
    fail,
  );
  let chart;

  function show() {
    chart.show(sky);
    const { entities, ties, total } = sky;
    const of = entities.length < total ? `${number(entities.length)} of ` : "";
    fill(tally, `${of}${counted(total, "entity", "entities")}, ${counted(ties.length, "link")}`);
    more.hidden = entities.length >= Math.min(total, MOST);
    const types = [...Map.groupBy(entities, ({ type }) => type)].sort(
      ([, a], [, b]) => b.length - a.length,
    );
    fill(
      legend,
      types.slice(0, 10).map(([type]) => h("span", dot(type), type)),
    );
  }

  // One after another, since each request says what the one before has drawn.
  let growing = Promise.resolve();
  function grow(request) {
    growing = growing
      .then(async () => {
        sky = await call("workbench graph", { shown: chart.ids, ...request });
        if (signal.aborted) return;
        show();
        await inspect(chart.selected);
      })
      .catch(fail);
    return growing;
  }

  function expand({ id }) {
    // A full drawing starts afresh from here: more would be neither readable nor smooth.
    return chart.ids.length < MOST ? grow({ around: id, limit: AT_A_TIME }) : centre({ id });
  }

  function centre({ id }) {
    remember("constellation", null, { around: id });
    return grow({ around: id, shown: [], limit: AT_A_TIME }).then(
      () => signal.aborted || chart.fit(),
    );
  }

  const pageOf = ({ id, type }) => href(type === "task" ? "tasks" : "entities", id);

  function roster() {
    const row = ({ id, name, type, claims, constraints }) =>
      h(
        "button",
        { onclick: () => chart.select(id) },
        dot(type),
        h("span.clip", name),
        claims + constraints > 0 && h("span.faint", counted(claims + constraints, "claim")),
      );
    return [h("h3", "In view"), walkable(h(".roster", sky.entities.map(row)))];
  }

  function summary(claims, entity) {
    const { constraint: rules = [], attribute: facts = [] } = Object.groupBy(
      claims,
      ({ kind }) => kind,
    );
    const hidden = chart.beyond(entity);
    const part = (title, items, row) =>
      items.length > 0 && [
        h("h3", title, h("span.count", number(items.length))),
        h("ul", items.slice(0, IN_PANEL).map(row)),
        items.length > IN_PANEL &&
          h("a", { href: pageOf(entity) }, `${number(items.length - IN_PANEL)} more`),
      ];
    return [
      h(
        "header",
        h("h2", dot(entity.type), entity.name),
        iconButton("close", "Back to the list", () => chart.select(null)),
      ),
      meta(entity.type, counted(entity.neighbours, "neighbour")),
      entity.description && h("p", entity.description),
      h(
        ".actions",
        h("a.button.primary", { href: pageOf(entity) }, "Open"),
        hidden > 0 &&
          h("button", { onclick: () => expand(entity) }, `Expand +${Math.min(hidden, AT_A_TIME)}`),
        h("button", { onclick: () => centre(entity) }, "Only this"),
      ),
      part("Rules", rules, (claim) => h("li.rule", claim.value)),
      part("Facts", facts, (claim) =>
        h("li.pair", h("span.soft", words(claim.key)), h("span.clamp", claim.value)),
      ),
    ];
  }

  canvas.addEventListener("pointerdown", () => canvas.focus());
  canvas.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { selected } = chart;
    const actions = {
      Escape: () => chart.select(null),
      Enter: () => selected && (location.hash = pageOf(selected)),
      e: () => selected && expand(selected),
      "+": () => chart.zoom(1.25),
      "=": () => chart.zoom(1.25),
      "-": () => chart.zoom(0.8),
      0: () => chart.fit(),
    };
    if (event.key in DIRECTIONS) chart.step(...DIRECTIONS[event.key]);
    else if (event.key in actions) actions[event.key]();
    else return;
    event.preventDefault();
  });

  // The drawing can start only once the page has given it a size.
  const sized = new ResizeObserver(() => {
    if (!canvas.clientWidth) return;
    sized.disconnect();
    chart = new Chart(canvas, { onSelect: inspect, onExpand: expand });
    addEventListener("themechange", () => chart.paint(), { signal });
    signal.addEventListener("abort", () => chart.destroy());
    show();
    chart.select(sky.centre);
  });
  sized.observe(canvas);
  onChange(() =>
    grow({ limit: sky.entities.length < sky.total ? 0 : Math.max(0, AT_FIRST - sky.total) }),
  );

  const tools = h(
    ".tools",
    iconButton("plus", "Zoom in", () => chart.zoom(1.25)),
    iconButton("minus", "Zoom out", () => chart.zoom(0.8)),
    iconButton("fit", "Fit to the window", () => chart.fit()),
  );
  const heading = h("header.top", h("div", h("h1", "Constellation"), tally), h(".actions", more));
  const hint = h(
    "p.hint",
    h("kbd", "← ↑ ↓ →"),
    " select  ",
    h("kbd", "e"),
    " expand  ",
    h("kbd", "Enter"),
    " open",
  );
  return h(".constellation", h(".stage", canvas, heading, hint, legend, tools), panel);
}
