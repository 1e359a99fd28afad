// A memory, a claim or a lesson: the code that it rests on, and what to do once that has changed.

import { call } from "../api.js";
import { excerptDiff, source } from "../diff.js";
import { h } from "../dom.js";
import { capital, revealed } from "../format.js";
import { badge, claimText, evidence, header, listCard, meta, symbolLink } from "../parts.js";
import { prose } from "../prose.js";
import { review, unmet } from "../review.js";
import { href } from "../routes.js";

const LONGEST_SHOWN_WHOLE = 30;

export const kindName = (kind) => ({ constraint: "rule", claim: "fact" })[kind] ?? kind;

export default async function note({ id, refresh }) {
  const page = await call("workbench note", { id });
  const claim = (each) =>
    h("a.grow.quiet", { href: href("notes", each.id) }, each.entity, " ", claimText(each));
  return h(
    ".page",
    header(
      capital(kindName(page.kind)),
      meta(h("code", id)),
      page.entity_id &&
        h("a.button", { href: href("entities", page.entity_id) }, "Open its entity"),
    ),
    review(id, noteReview(page), { refresh }),
    listCard("Taken from it", page.taken, claim),
  );
}

function anchored({ path, symbol, stale, now, before, is_exact }) {
  const key = `anchor ${path} ${symbol}`;
  const caveat = before
    ? !is_exact && "The code was not committed then, so the diff starts at the commit before."
    : now && "Git does not have the code as it was then, so there is no diff.";
  return h(
    "section.file",
    { key },
    h(
      "header",
      h(".grow", symbolLink(path, symbol)),
      stale ? badge("stale") : badge("ok", "holds"),
    ),
    stale && h("p.why", prose(stale), caveat && ` ${caveat}`),
    before
      ? excerptDiff(key, before, now, {
          isLong: !symbol || now?.text.split("\n").length > LONGEST_SHOWN_WHOLE,
        })
      : now && source(key, now),
  );
}

/** The item for `review`, from a reply of `workbench note`. */
export function noteReview({ id, kind, text, status, origins, anchors, version }) {
  const settle =
    (verdict, done) =>
    async ({ seen, reason, text }) => {
      if (verdict === "replace" && !text) throw unmet("Write what holds now, and then replace it.");
      if (verdict !== "replace" && text)
        throw unmet("You have written a new text. Choose Replace to use it, or clear it first.");
      return [
        done,
        ...(await call("workbench settle", { id, seen, verdict, reason, text })).notices,
      ];
    };
  return {
    title: h("span.value", revealed(text)),
    status: version ? "stale" : status,
    version,
    waits: Boolean(version),
    body: [
      origins.map((each) => evidence({ ...each, text: each.id === id ? null : each.text })),
      anchors.length > 0 && [
        h("h3", "The code that it rests on"),
        h(".patch", anchors.map(anchored)),
      ],
    ],
    field: kind === "claim" ? "The new value" : "What holds now",
    choices: version && {
      "It still holds": settle("confirm", "Confirmed. It is anchored to the code as it is now."),
      Replace: settle("replace", "Replaced. Recall gives the new text from now on."),
      Retire: settle("retire", "Retired. It is out of recall, and stays in the audit."),
    },
  };
}
