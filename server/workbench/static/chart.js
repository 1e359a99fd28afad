// The drawing of the constellation. Cytoscape paints it and d3-force places it.

import { clipped, colourOf, words } from "./format.js";
import cytoscape from "./vendor/cytoscape/cytoscape.esm.min.mjs";

const LARGEST_FIT = 1.25;
const MARGIN = 30;
const LABEL_WIDTH = 130;
// However far out the view is, a label is at least this many pixels high on the screen.
const SMALLEST_LABEL = 11;
// Up to this many ties each carries its type; with more, only the selected entity's do.
const FEW_TIES = 24;

const weightOf = ({ neighbours, claims, constraints, lines }) =>
  neighbours + (claims + constraints) / 2 + Math.sqrt(lines) / 4;

export class Chart {
  /** `onSelect` gets an entity or null; `onExpand` gets an entity. */
  constructor(container, { onSelect, onExpand }) {
    this.onSelect = onSelect;
    this.cy = cytoscape({
      container,
      minZoom: 0.1,
      maxZoom: 3,
      boxSelectionEnabled: false,
      autounselectify: true,
    });
    this.cy.on("tap", ({ target }) => this.select(target.isNode?.() ? target.id() : null));
    this.cy.on("dbltap", "node", ({ target }) => onExpand(target.data("entity")));
    this.cy.on("mouseover mouseout", "node", ({ type, target }) => {
      target.toggleClass("hovered", type === "mouseover");
      container.classList.toggle("pointing", type === "mouseover");
    });
    let timer;
    this.cy.on("zoom", () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.cy.destroyed() || this.#letter(), 60);
    });
    this.paint();
  }

  get ids() {
    return this.cy.nodes().map((node) => node.id());
  }

  get selected() {
    return this.cy.nodes(".selected").data("entity") ?? null;
  }

  /** How many of an entity's neighbours are not drawn. For code that is not known. */
  beyond({ id, neighbours }) {
    return neighbours === null ? null : neighbours - this.cy.$id(id).neighborhood("node").length;
  }

  /** Makes the drawing equal to `sky`. Entities that were there hardly move, and if `still`, nothing does. */
  show({ entities, ties }, { still = false } = {}) {
    const { cy } = this;
    const known = new Set(this.ids);
    const wanted = new Set(entities.map(({ id }) => id));
    const heaviest = Math.max(20, ...entities.map(weightOf));
    cy.nodes().stop(true, true);
    cy.batch(() => {
      cy.edges().remove();
      cy.nodes()
        .filter((node) => !wanted.has(node.id()))
        .remove();
      for (const entity of entities) {
        const node = known.has(entity.id)
          ? cy.$id(entity.id)
          : cy.add({ data: { id: entity.id, entity, scale: 1 } });
        node.data({ entity, size: 11 + 39 * Math.sqrt(weightOf(entity) / heaviest) });
      }
      for (const alike of Map.groupBy(
        ties,
        ({ source, target }) => `${source} ${target}`,
      ).values()) {
        const label = alike.map(({ type }) => words(type)).join(", ");
        cy.add({ data: { source: alike[0].source, target: alike[0].target, label } });
      }
      cy.edges().toggleClass("named", ties.length <= FEW_TIES);
      cy.nodes().forEach((node) => {
        const more = this.beyond(node.data("entity"));
        node.data("label", clipped(node.data("entity").name, 44) + (more ? ` (+${more})` : ""));
        node.toggleClass("unexplored", more > 0);
      });
      this.#highlight();
    });
    if (entities.some(({ id }) => !known.has(id))) this.#place(known, still && known.size > 0);
    this.#letter();
  }

  /** Keeps labels large enough to read. Where two would overlap, the weightier entity has its. */
  #letter() {
    const scale = Math.max(1, SMALLEST_LABEL / 13 / this.cy.zoom());
    const taken = [];
    const nodes = this.cy.nodes().sort((a, b) => b.data("size") - a.data("size"));
    this.cy.batch(() =>
      nodes.forEach((node) => {
        const length = 7 * node.data("label").length;
        const { x, y } = node.position();
        const [width, top] = [scale * Math.min(LABEL_WIDTH, length), y + node.data("size") / 2];
        const box = { x, width, top, bottom: top + scale * 15 * Math.ceil(length / LABEL_WIDTH) };
        const overlaps = (other) =>
          Math.abs(other.x - x) < (other.width + width) / 2 &&
          other.top < box.bottom &&
          top < other.bottom;
        const isCrowded = scale > 1 && taken.some(overlaps);
        if (!isCrowded) taken.push(box);
        node.data("scale", scale).toggleClass("crowded", isCrowded);
      }),
    );
  }

  #place(known, still) {
    const { d3 } = globalThis;
    const bodies = this.cy.nodes().map((node, index) => {
      const from = known.has(node.id())
        ? node
        : node.neighborhood("node").filter((n) => known.has(n.id()))[0];
      const label = Math.min(LABEL_WIDTH, 7 * node.data("label").length);
      const body = {
        id: node.id(),
        size: node.data("size"),
        label,
        ties: node.degree(),
        old: known.has(node.id()),
      };
      if (!from) return body;
      const { x, y } = from.position();
      node.position({ x, y });
      const away = body.old ? 0 : 60;
      return {
        ...body,
        x: x + away * Math.cos(index * 2.4),
        y: y + away * Math.sin(index * 2.4),
        home: { x, y },
        ...(still && body.old && { fx: x, fy: y }),
      };
    });
    const ties = this.cy
      .edges()
      .map((edge) => ({ source: edge.data("source"), target: edge.data("target") }));
    const towards = (axis, strength) =>
      (axis === "x" ? d3.forceX : d3.forceY)((body) => (body.old ? body.home[axis] : 0)).strength(
        (body) => (body.old ? 0.6 : body.home ? 0 : strength * (body.ties ? 1 : 1.3)),
      );
    const simulation = d3
      .forceSimulation(bodies)
      .force(
        "ties",
        d3
          .forceLink(ties)
          .id((body) => body.id)
          .distance(({ source, target }) => 80 + 9 * Math.min(14, source.ties + target.ties)),
      )
      .force(
        "apart",
        d3.forceManyBody().strength((body) => (body.ties ? -500 : -150)),
      )
      .force("x", towards("x", 0.06))
      .force("y", towards("y", 0.08))
      .stop();
    // Bodies that cannot pass each other stay tangled, so they get their room only at the end.
    simulation.tick(known.size ? 30 : 150);
    const room = d3.forceCollide((body) => Math.max(body.size / 2 + 18, body.label / 2 + 2));
    simulation
      .force("room", room)
      .alpha(0.2)
      .tick(known.size ? 70 : 100);
    const positions = Object.fromEntries(bodies.map(({ id, x, y }) => [id, { x, y }]));
    const animate =
      known.size > 0 && bodies.length <= 300 && !matchMedia("(prefers-reduced-motion)").matches;
    const stop = () => {
      if (!still) this.fit(known.size && this.selected?.id);
      this.#letter();
    };
    this.cy
      .layout({ name: "preset", positions, fit: false, animate, animationDuration: 300, stop })
      .run();
  }

  /** Brings everything into view, or one entity with its neighbours. */
  fit(id) {
    const { cy } = this;
    cy.resize();
    if (!cy.width() || cy.nodes().empty()) return;
    const part = id ? cy.$id(id).closedNeighborhood() : cy.elements();
    const { x1, y1, w, h: height } = part.nodes().boundingBox();
    const zoom = Math.min(LARGEST_FIT, (cy.width() - 60) / w, (cy.height() - 2 * MARGIN) / height);
    const pan = {
      x: cy.width() / 2 - zoom * (x1 + w / 2),
      y: cy.height() / 2 - zoom * (y1 + height / 2),
    };
    cy.viewport({ zoom, pan });
  }

  zoom(factor) {
    const { cy } = this;
    cy.zoom({
      level: cy.zoom() * factor,
      renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 },
    });
  }

  select(id) {
    const { cy } = this;
    const node = cy.$id(id ?? "");
    cy.batch(() => {
      cy.nodes().removeClass("selected");
      node.addClass("selected");
      this.#highlight();
    });
    const { x, y } = node.renderedPosition() ?? {};
    if (x < 40 || y < 40 || x > cy.width() - 40 || y > cy.height() - 40) cy.center(node);
    this.onSelect(this.selected);
  }

  /** Selects the nearest entity in a direction, preferring those straight ahead. */
  step(dx, dy) {
    const from = this.cy.nodes(".selected").position();
    if (!from) return this.select(this.ids[0]);
    const { ele, value } = this.cy.nodes().min((node) => {
      const [x, y] = [node.position("x") - from.x, node.position("y") - from.y];
      const ahead = x * dx + y * dy;
      return ahead > 0 ? ahead + 2 * Math.abs(x * dy + y * dx) : Infinity;
    });
    if (value < Infinity) this.select(ele.id());
  }

  #highlight() {
    const selected = this.cy.nodes(".selected");
    this.cy.elements().removeClass("near far told");
    if (selected.empty()) return;
    selected.closedNeighborhood().addClass("near").absoluteComplement().addClass("far");
    const own = selected.connectedEdges();
    own.toggleClass("told", own.length <= FEW_TIES);
  }

  /** A canvas knows no CSS variables, so the theme's colours are read off an element. */
  paint() {
    const colours = new Map();
    const read = (colour) => {
      if (!colours.has(colour)) {
        const probe = document.body.appendChild(document.createElement("span"));
        probe.style.backgroundColor = colour;
        colours.set(colour, getComputedStyle(probe).backgroundColor);
        probe.remove();
      }
      return colours.get(colour);
    };
    const [text, soft, line, ground, accent] = ["text", "soft", "tie", "ground", "accent"].map(
      (n) => read(`var(--${n})`),
    );
    const ofType = (node) => read(colourOf(node.data("entity").type));
    const font = getComputedStyle(document.body).fontFamily;
    const lettering = {
      "font-family": font,
      "text-outline-color": ground,
      "text-outline-width": 2.5,
    };
    const rules = {
      "node[label]": {
        ...lettering,
        label: "data(label)",
        width: "data(size)",
        height: "data(size)",
        color: text,
        "background-color": ofType,
        "border-color": ground,
        "border-width": 2,
        "font-size": (node) => Math.max(13 * node.data("scale"), node.data("size") / 3),
        "font-weight": 500,
        "overlay-opacity": 0,
        "text-margin-y": 5,
        "text-max-width": (node) => LABEL_WIDTH * node.data("scale"),
        "text-outline-width": (node) => 2.5 * node.data("scale"),
        "text-valign": "bottom",
        "text-wrap": "wrap",
      },
      'node[entity.type = "task"]': { shape: "round-diamond" },
      "node[?entity.path]": { shape: "round-rectangle" },
      "node[?entity.symbol]": { shape: "round-hexagon" },
      "node.unexplored": { "outline-color": ofType, "outline-width": 3, "outline-opacity": 0.3 },
      "node.selected, node.hovered": {
        "outline-color": accent,
        "outline-width": 3,
        "outline-opacity": 1,
        "z-index": 2,
      },
      edge: {
        ...lettering,
        width: 1.2,
        color: soft,
        "arrow-scale": 0.8,
        "curve-style": "bezier",
        "font-size": 10,
        "line-color": line,
        "min-zoomed-font-size": 7,
        "overlay-opacity": 0,
        "target-arrow-color": line,
        "target-arrow-shape": "triangle",
        "text-rotation": "autorotate",
      },
      "edge.named, edge.told": { label: "data(label)" },
      "edge.near": { "line-opacity": 0.4, "line-color": accent, "target-arrow-color": accent },
      "edge.told": { width: 1.5, "line-opacity": 0.8 },
      "node.far": { "background-opacity": 0.4, "text-opacity": 0.6, "outline-opacity": 0.1 },
      "node.crowded": { "text-opacity": 0 },
      "node.crowded.selected, node.crowded.hovered": { "text-opacity": 1 },
      "edge.far": { opacity: 0.6, label: "" },
    };
    this.cy.style(Object.entries(rules).map(([selector, style]) => ({ selector, style })));
  }

  destroy() {
    this.cy.destroy();
  }
}
