// The address bar holds a page's whole state: `#/view/id?name=value`.

export function href(view, id, query = {}) {
  const path = id ? `${view}/${encodeURIComponent(id)}` : view;
  const given = Object.entries(query).filter(([, value]) => value);
  return `#/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function current() {
  const [, view, id = "", query] =
    location.hash.match(/^#\/([^/?]*)(?:\/([^?]*))?(?:\?(.*))?/) ?? [];
  const values = Object.fromEntries(new URLSearchParams(query));
  return { view: view || "overview", id: decoded(id), query: values };
}

/** Changes a part of the address's query without drawing anything. Back passes over it. */
export function note(changes, id = current().id) {
  const { view, query } = current();
  history.replaceState(history.state, "", href(view, id, { ...query, ...changes }));
}

/** The same, and the view is drawn for it in place. */
export function steer(changes) {
  note(changes);
  dispatchEvent(new Event("steer"));
}

const PAGES = {
  ent: "entities",
  task: "tasks",
  session: "sessions",
  turn: "sessions",
  mem: "notes",
  clm: "notes",
  lesson: "notes",
};

/** The page of what has this id, if it has one. */
export function pageOf(id) {
  const view = PAGES[/^([a-z]+)_[0-9a-z]{8,}$/.exec(id)?.[1]];
  return typeof view === "string" && href(view, id);
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
