// The repository as a map: area is lines, shade is recent change, with rules and test reach on it.

import { h, icon } from "./dom.js";
import { counted, number } from "./format.js";
import { href } from "./routes.js";
import { hierarchy, treemap } from "./vendor/d3-hierarchy/d3-hierarchy.min.mjs";
import { Component, h as element } from "./vendor/preact/preact.mjs";

const HEADING = 22;
// A few functions among much prose say nothing of how a folder is tested.
const MOST_LINES_A_FUNCTION = 400;

/** `root` is a tile of `workbench map`. */
export const map = (root) => element(Treemap, { root });

class Treemap extends Component {
  #observer = new ResizeObserver(([{ contentRect }]) => this.setState({ box: contentRect }));

  componentDidMount() {
    this.#observer.observe(this.base);
  }

  componentWillUnmount() {
    this.#observer.disconnect();
  }

  render({ root }, { box }) {
    if (!box) return h(".map");
    const tree = hierarchy(root, ({ parts }) => parts).sum(({ parts, lines }) =>
      parts.length ? 0 : Math.max(lines, 1),
    );
    const hasRoom = ({ depth, x0, x1, y0, y1 }) => depth && x1 - x0 > 56 && y1 - y0 > 2 * HEADING;
    treemap()
      .size([box.width, box.height])
      .paddingInner(({ depth }) => (depth ? 1 : 4))
      .paddingTop((node) => (hasRoom(node) ? HEADING : 0))
      .round(true)(tree);
    // A folder that has no room for its heading is drawn as one tile.
    const tiles = (tree.children ?? [tree]).flatMap((node) =>
      node.children && hasRoom(node) ? [{ ...node, isHeading: true }, ...node.children] : node,
    );
    const busiest = Math.max(1, ...tiles.map((node) => (node.isHeading ? 0 : node.data.commits)));
    return h(
      ".map",
      tiles.filter(({ x0, x1, y0, y1 }) => x1 > x0 && y1 > y0).map((node) => tile(node, busiest)),
    );
  }
}

function tile({ data, parent, isHeading, x0, x1, y0, y1 }, busiest) {
  const { path, is_rest, files, lines, commits, edited, rules, enforced, functions, reached } =
    data;
  const isCode = functions * MOST_LINES_A_FUNCTION > lines;
  // Rules that every part of a folder shares are shown once, above them, and leave room for names.
  const isShared = parent?.children.every((part) => part.data.rules === parent.data.rules);
  const isFolder = path.endsWith("/");
  const name = is_rest ? counted(files, "more file") : path.slice(parent?.data.path.length);
  const said = [
    counted(lines, "line"),
    counted(commits, "recent commit"),
    functions > 0 && `tests reach ${number(reached)} of ${counted(functions, "function")}`,
    rules > 0 && `${counted(rules, "rule")} of its own, ${number(enforced)} enforced`,
    edited > 0 && `${counted(edited, "file")} edited`,
  ].filter(Boolean);
  const label = `${is_rest ? name : path}: ${said.join(", ")}`;
  const link = is_rest
    ? href("files", null, { q: path })
    : isFolder
      ? href("overview", null, { folder: path })
      : href("files", path);
  return h(
    isHeading ? "a.tile.heading" : "a.tile",
    {
      key: `${path} ${is_rest}`,
      href: link,
      title: label,
      "aria-label": label,
      "--x": `${x0}px`,
      "--y": `${y0}px`,
      "--width": `${x1 - x0}px`,
      "--height": `${isHeading ? HEADING : y1 - y0}px`,
      "--change": String(Math.sqrt(commits / busiest)),
    },
    h(
      ".name",
      h("span.clip", name),
      edited > 0 && h("span.edited"),
      rules > 0 &&
        !(isShared && parent.depth) &&
        h(enforced ? "span.ruled.enforced" : "span.ruled", icon("rules"), rules),
      isHeading && isCode && h("span.share", `${percent(reached, functions)} reached`),
    ),
    !isHeading &&
      h(".figures", counted(lines, "line"), commits > 0 && `, ${counted(commits, "commit")}`),
    !isHeading && isCode && h(".reach", { "--share": String(reached / functions) }),
  );
}

export const percent = (part, whole) => `${Math.floor((100 * part) / whole)}%`;
