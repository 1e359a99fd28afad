// Where the reader was on each page of the browser's history, so that Back and a reload return there.

import { named, nameOf, settled } from "./live.js";

const STORED = 5;
const visits = new Map();

const main = () => document.querySelector("main");
const scrollers = () => [main(), ...main().querySelectorAll(".scrolls")];
const positions = () => scrollers().map((node) => [node.scrollLeft, node.scrollTop]);
const disclosures = () => [...main().querySelectorAll("details")];

/** Notes the place on a page that is being left or reloaded. */
export function leave(visit) {
  if (!visit?.isShown) return;
  const focused = document.activeElement;
  visit.place = {
    scrolled: positions(),
    open: disclosures().flatMap((node) => (node.open ? node.dataset.key : [])),
    focused: focused !== main() && main().contains(focused) && nameOf(focused),
  };
  const { id, place, memory } = visit;
  // Only the latest are stored, so that they leave the browser's storage room for what is typed.
  const others = stored().filter((other) => other.id !== id);
  sessionStorage.setItem(
    "visits",
    JSON.stringify([{ id, place, memory }, ...others].slice(0, STORED)),
  );
}

const stored = () => JSON.parse(sessionStorage.getItem("visits") ?? "[]");

/** Gives the visit that the address is of. */
export function changeVisit(left) {
  leave(left);
  if (left) left.isShown = false;
  const id = history.state?.visit ?? crypto.getRandomValues(new Uint32Array(2)).join();
  history.replaceState({ visit: id }, "");
  // `memory` is for a view's own state, where that is too large for the address.
  if (!visits.has(id))
    visits.set(id, stored().find((each) => each.id === id) ?? { id, memory: {} });
  return visits.get(id);
}

/** Puts the reader at the top of a new page, or where they left an old one. */
export async function arrive(visit) {
  visit.isShown = true;
  main().scrollTop = 0;
  // The chooser of the scope draws a new page at each arrow key, and must keep the focus for the next.
  if (document.activeElement.matches(".frame select")) return;
  const first = main().querySelector("[data-focus]") ?? main();
  first.focus({ preventScroll: true });
  if (first.matches(".sought")) first.scrollIntoView({ block: "center" });
  if (!visit.place) return;
  const { scrolled, open, focused } = visit.place;
  const touched = new AbortController();
  for (const type of ["wheel", "pointerdown", "keydown", "hashchange"])
    addEventListener(type, () => touched.abort(), { signal: touched.signal });
  // Parts of the page load later, and an opened disclosure may hold another.
  for (let again = true, round = 0; again && !touched.signal.aborted; round++) {
    const closed = disclosures().filter((node) => !node.open && open.includes(node.dataset.key));
    for (const node of closed) node.open = true;
    scrollers().forEach((node, index) => node.scrollTo(...(scrolled[index] ?? [0, 0])));
    if (focused) named(focused, main())?.focus({ preventScroll: true });
    again = round === 0 || closed.length > 0;
    if (again) await settled();
  }
  touched.abort();
}
