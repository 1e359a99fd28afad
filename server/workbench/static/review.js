// One item of the inbox, and the decision on it.

import { h } from "./dom.js";
import { failure } from "./failure.js";
import { revealed } from "./format.js";
import { local } from "./live.js";
import { badge, notices } from "./parts.js";

const takeFocus = (node) => node?.focus({ preventScroll: true });

/**
 * An item is `{ title, status, body, version, field, choices }`. A choice is a function of
 * `{ seen, reason, text }` that resolves to sentences which say what was done. `seen` is the version
 * that the person has read, and the server refuses the decision if that is no longer the item's.
 */
export const review = (id, item, { next, refresh }) =>
  local(id, { seen: item.version }, ({ seen, isBusy, outcome, decided, problem }, set) => {
    const { title, status, body, choices } = item.isGone && decided ? decided : item;
    const isUnread = seen !== item.version;

    async function decide(act, { currentTarget: { form } }) {
      const { reason, text } = Object.fromEntries(new FormData(form));
      set({ isBusy: true, problem: null });
      try {
        set({ outcome: await act({ seen, reason: reason.trim() || null, text }), decided: item });
      } catch (error) {
        set({ problem: failure(error) });
      }
      await refresh();
      set({ isBusy: false });
    }
    const button = ([label, act], index) =>
      h(
        index ? "button" : "button.primary",
        {
          type: "button",
          disabled: !act || isUnread || isBusy,
          onclick: (event) => decide(act, event),
        },
        label,
      );
    const controls = () =>
      h(
        "form.decision",
        { onsubmit: (event) => event.preventDefault() },
        item.field &&
          h("textarea", {
            name: "text",
            rows: 2,
            placeholder: item.field,
            "aria-label": item.field,
          }),
        h(
          ".actions",
          h("input", { name: "reason", placeholder: "Reason (optional)", "aria-label": "Reason" }),
          Object.entries(choices).map(button),
        ),
        isUnread &&
          !isBusy &&
          h(
            ".notice",
            "It changed while it was open. ",
            h(
              "button",
              { type: "button", onclick: () => set({ seen: item.version, problem: null }) },
              "I have read it again",
            ),
          ),
      );
    // Nothing takes the buttons' place but words, so a second click cannot reach another item.
    const confirmation = () =>
      h(
        ".decision",
        { role: "status", tabindex: -1, ref: takeFocus },
        h(".notice.good", outcome[0]),
        notices(outcome.slice(1)),
        h("p", h("a", { href: next.href }, next.text)),
      );
    return h(
      "article.card.scrolls",
      h("header", h("h2", revealed(title)), !(item.isGone && decided) && status && badge(status)),
      body,
      outcome ? confirmation() : choices && controls(),
      problem,
    );
  });
