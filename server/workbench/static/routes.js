// The address bar holds a page's whole state: `#/view/id?name=value`.

export function href(view, id, query = {}) {
  const path = id ? `${view}/${encodeURIComponent(id)}` : view;
  const given = Object.entries(query).filter(([, value]) => value);
  return `#/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

export function current() {
  const [, view, id = "", query] =
    location.hash.match(/^#\/([^/?]*)(?:\/([^?]*))?(?:\?(.*))?/) ?? [];
  return { view: view || "constellation", id: decoded(id), query: new URLSearchParams(query) };
}

/** Notes a view's state in the address, without drawing the view again. */
export function remember(view, id, query) {
  if (current().view === view) history.replaceState(null, "", href(view, id, query));
}

/** The page of an entity or a task, if the id is one's. */
export function pageOf(id) {
  const view = { ent: "entities", task: "tasks" }[/^([a-z]+)_\w+$/.exec(id)?.[1]];
  return view && href(view, id);
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
