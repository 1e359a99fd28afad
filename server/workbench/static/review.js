// Something that a person may decide on, and the decision.

import { Refusal } from "./api.js";
import { h } from "./dom.js";
import { failure } from "./failure.js";
import { capital } from "./format.js";
import { local } from "./live.js";
import { badge, meta, notices, time } from "./parts.js";
import { prose } from "./prose.js";
import { textBox, typed } from "./typed.js";

const takeFocus = (node) => node?.focus({ preventScroll: true });

/** For a choice that cannot be taken with what was typed. */
export const unmet = (message) => new Refusal({ code: "not_decided", message });

/** What stands in place of the buttons for anyone but the operator. */
export const onlyTheOperator = (command) =>
  h(
    ".notice",
    prose(`Only the operator decides. Start \`kk ui --operator\`, or run \`${command}\`.`),
  );

/** A decision that was taken, with its reason. */
export const decision = ({ status, decided_by, decided_at, reason }) =>
  h(
    ".decided",
    meta(badge(status, capital(status)), decided_by && `by ${decided_by}`, time(decided_at)),
    reason && h("p.value", reason),
  );

/**
 * An item is `{ title, status, body, version, field, choices, waits }`. A choice is a function of
 * `{ seen, reason, text }` that resolves to sentences which say what was done. `seen` is the version
 * that the person has read, and the server refuses the decision if that is no longer the item's.
 * `id` also names what is typed, which is kept until a decision has used it.
 */
export const review = (id, item, { next, refresh }) =>
  local(id, { seen: item.version }, ({ seen, isBusy, outcome, decided, problem }, set) => {
    const { title, status, body, choices } = item.isGone && decided ? decided : item;
    const isUnread = seen !== item.version;
    const waitsAgain = item.waits && !isBusy && item.version !== decided?.version;

    async function decide(act, { currentTarget: { form } }) {
      const { reason, text } = Object.fromEntries(new FormData(form));
      set({ isBusy: true, problem: null });
      try {
        const given = { seen, reason: reason.trim() || null, text: text?.trim() || null };
        set({ outcome: await act(given), decided: item });
        for (const name of ["reason", "text"]) typed.forget(`${name} ${id}`);
      } catch (error) {
        set({ problem: failure(error) });
      }
      await refresh();
      set({ isBusy: false });
    }
    const button = ([label, act], index) =>
      h(
        index || !item.waits ? "button" : "button.primary",
        {
          type: "button",
          disabled: !act || isUnread || isBusy,
          onclick: (event) => decide(act, event),
        },
        label,
      );
    const box = (name, label, placeholder) =>
      textBox(`${name} ${id}`, { name, "aria-label": label, placeholder });
    const controls = () =>
      h(
        "form.decision",
        { onsubmit: (event) => event.preventDefault() },
        item.field && box("text", item.field, item.field),
        h(
          ".actions",
          box("reason", "Reason", item.reasonHint ?? "Reason (optional)"),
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
        problem,
      );
    // Nothing takes the buttons' place but words, so a second click cannot reach another item.
    const confirmation = () =>
      h(
        ".decision",
        { role: "status", tabindex: -1, ref: takeFocus },
        h(".notice.good", prose(outcome[0])),
        notices(outcome.slice(1)),
        next && h("p", h("a", { href: next.href }, next.text)),
      );
    const unused = ["text", "reason"].map((name) => typed.get(`${name} ${id}`)).filter(Boolean);
    return h(
      "article.card.review.scrolls",
      h("header", h("h2", title), !(item.isGone && decided) && status && badge(status)),
      body,
      outcome && !waitsAgain
        ? confirmation()
        : choices
          ? controls()
          : [unused.map((text) => h(".notice.value", `You had written: ${text}`)), problem],
    );
  });
