// The kernel's own messages, for a person: commands as code, and titles in place of ids.

import { call } from "./api.js";
import { h } from "./dom.js";
import { pageOf } from "./routes.js";
import { Component, h as element } from "./vendor/preact/preact.mjs";

const ID = /\b((?:task|run|ent|mem|clm|lesson)_[0-9a-z]{8,})\b/;

/** The last answer for each id, which is shown while the next one is on its way. */
const titles = new Map();
let batch = null;

/** All that one drawing asks for goes in one request. */
function lookUp(ids) {
  batch ??= {
    ids: new Set(),
    done: Promise.resolve().then(async () => {
      const ids = [...batch.ids];
      batch = null;
      const found = await call("workbench titles", { ids }).catch(() => null);
      if (found) for (const id of ids) titles.set(id, found.titles[id]);
    }),
  };
  for (const id of ids) batch.ids.add(id);
  return batch.done;
}

const idsIn = (text) => text.split(ID).filter((_, index) => index % 2);

class Titled extends Component {
  componentDidMount() {
    lookUp(idsIn(this.props.text)).then(() => this.forceUpdate());
  }

  componentDidUpdate(props) {
    if (props !== this.props) this.componentDidMount();
  }

  render({ text, isLinked }) {
    for (const id of idsIn(text)) text = text.replace(`${id} (${titles.get(id)?.title})`, id);
    return text.split(ID).map((part, index) => {
      const found = index % 2 && titles.get(part);
      if (!found) return part;
      const title = isLinked ? h("a", { href: pageOf(found.page) }, found.title) : found.title;
      return [part.startsWith("run_") && "of ", isLinked ? title : ["“", title, "”"]];
    });
  }
}

/** Inside a link, pass `isLinked: false`, since links cannot be nested. */
export const prose = (text, { isLinked = true } = {}) =>
  text
    .split(/`([^`]+)`/)
    .map((part, index) =>
      index % 2
        ? h("code", part)
        : ID.test(part)
          ? element(Titled, { text: part, isLinked })
          : part,
    );

/** For a sentence around one shell command, whose own backticks a person must see to judge it. */
export function aroundCommand(text) {
  const [, before, command, after] = text.match(/^([^`]*)`(.*)`([^`]*)$/s) ?? [];
  return command ? [before, h("code", command), after] : text;
}
