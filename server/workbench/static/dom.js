// Describing elements, for Preact to draw. A string only ever becomes a text node, so stored text
// cannot become markup.

import { h as element } from "./vendor/preact/preact.mjs";

/**
 * `h("a.chip", { href, onclick }, "text", child, [more])`. Null and false are left out.
 * A `key` tells an element from its siblings, so that it stays the same one when they change.
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const given = children[0]?.constructor === Object ? children.shift() : {};
  const props = { class: classes.join(" ") || null, "data-key": given.key };
  for (const [name, value] of Object.entries(given)) {
    if (name.startsWith("--")) props.style = { ...props.style, [name]: value };
    else props[name] = value === false && name.includes("-") ? null : value;
  }
  return element(tag || "div", props, ...children);
}

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const ICONS = {
  overview: "M4 4h9v10H4zM16 4h4v6h-4zM16 13h4v7h-4zM4 17h9v3H4z",
  sessions: "M4 5h16v11H10l-4 4v-4H4zM9 10.5l2 2 4-4",
  constellation: `${ring(6, 13, 3)}${ring(17, 5.5, 2)}${ring(18, 18, 2.5)}M8.5 11.3l6.8-4.6M8.8 14.2l6.8 2.8`,
  entities: "M9 6h11M9 12h11M9 18h11M4.5 6h.01M4.5 12h.01M4.5 18h.01",
  recall: "M4 12a8 8 0 1 0 2.5-5.8M4 4v4.5h4.5M12 8v4l3 2",
  tasks: "M4 4h4v16H4zM10.5 4h4v10h-4zM17 4h4v13h-4z",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  cypher: "M5 7l5 5-5 5M13 17h6",
  health: "M3 12h4l2.5-7 5 14 2.5-7h4",
  files: "M6 3h8l4 4v14H6zM14 3v4h4M9 13h6M9 17h4",
  rules: "M12 3l7 3v6c0 4-3 7-7 9-4-2-7-5-7-9V6zM9 12l2 2 4-4",
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5L20 20`,
  theme: `${ring(12, 12, 8)}M12 4v16M12 8l4-1M12 12h8M12 16l4 1`,
  keys: "M3 6h18v12H3zM7 10h.01M12 10h.01M17 10h.01M8 14h8",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  good: "M5 12.5l4.5 4.5L19 7.5",
  bad: "M6 6l12 12M18 6L6 18",
  warn: "M12 5v9M12 18.5h.01",
  plain: "M7 12h10",
};

export const icon = (name) =>
  h("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));
