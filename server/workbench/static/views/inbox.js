// What waits for a person: agents' requests for approval, and proposed changes to what is known.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, number, revealed, words } from "../format.js";
import {
  badge,
  diff,
  empty,
  evidence,
  facts,
  failure,
  header,
  meta,
  prose,
  time,
  walkable,
} from "../parts.js";
import { href, remember } from "../routes.js";

export const live = true;

const MOST = 200;

export default async function inbox(page) {
  const decided = page.query.has("decided");
  const [{ approvals }, { proposals, total }] = await Promise.all([
    call("approvals list", { all: decided }),
    call("ontology proposal list", decided ? { status: "all", limit: 10_000 } : { limit: MOST }),
  ]);
  const all = [
    ...approvals.map((a) => ({
      ...a,
      kind: "approval",
      title: a.action,
      by: a.requested_by,
      at: a.requested_at,
    })),
    ...proposals.map((p) => ({
      ...p,
      kind: "proposal",
      title: p.summary,
      by: p.actor,
      at: p.created_at,
    })),
  ];
  const settled = () =>
    all
      .filter((item) => item.status !== "pending")
      .sort((a, b) => (b.decided_at ?? b.at).localeCompare(a.decided_at ?? a.at));
  const items = decided ? settled().slice(0, MOST) : all;
  const address = (id) => ["inbox", id, { decided: decided && 1 }];

  // What is on screen changes only at the person's own act, never under a hand about to click.
  const id = page.id || items[0]?.id;
  if (!page.id) remember(...address(id));
  const next = () => {
    const at = items.findIndex((item) => item.id === id);
    remember(...address((items[at + 1] ?? items[at - 1])?.id));
    return page.refresh();
  };
  const describe = id?.startsWith("approval_") ? approval : proposal;

  const tab = (text, on) =>
    h(
      "a",
      { href: href("inbox", null, { decided: on && 1 }), "aria-current": on === decided && "page" },
      text,
    );
  const row = (item) =>
    h(
      "a",
      {
        href: href(...address(item.id)),
        "aria-current": item.id === id && "true",
        "data-focus": item.id === id,
      },
      h(".clamp", revealed(item.title)),
      meta(
        badge(
          decided || item.kind === "approval" ? item.status : "plain",
          decided ? item.status : item.kind,
        ),
        item.by,
        time(item.at),
      ),
    );
  const unlisted = decided ? 0 : total - proposals.length;
  return h(
    ".page.whole",
    header(
      "Inbox",
      `${counted(page.pulse.approvals, "approval")} and ${counted(page.pulse.proposals, "proposal")} waiting`,
      h(".tabs", tab("Waiting", false), tab("Decided", true)),
    ),
    id
      ? h(
          ".inbox",
          walkable(
            h(
              ".card.queue.scrolls",
              items.map(row),
              unlisted > 0 && h("p.soft", `${number(unlisted)} more follow these.`),
            ),
          ),
          h("article.card.scrolls", await describe(id, page.pulse, next).catch(failure)),
        )
      : empty(
          decided ? "Nothing was decided yet" : "Nothing waits for you",
          "Agents' requests and proposed changes arrive here.",
        ),
  );
}

async function approval(id, pulse, next) {
  const { approval, diff: patch } = await call("approvals show", { id });
  const answer = (verb) => (reason) => call(`approvals ${verb}`, { id, reason }).then(next);
  const asOperator = `Only the operator decides. Run \`kk approvals approve ${id}\` at a terminal, or start \`kk ui --operator\`.`;
  return [
    h("header", h("h2", revealed(approval.action)), badge(approval.status)),
    facts({
      Why: revealed(approval.why),
      Layer: approval.layer,
      Subject: approval.subject && h("code", revealed(approval.subject)),
      Task: approval.task_id && h("a", { href: href("tasks", approval.task_id) }, approval.task_id),
      Asked: meta(approval.requested_by, time(approval.requested_at)),
      Decided:
        approval.decided_at &&
        meta(approval.decided_by, time(approval.decided_at), approval.reason),
    }),
    patch && [h("h3", "What would be written"), diff(patch)],
    approval.status === "pending" &&
      (pulse.operator
        ? decision({ Approve: answer("approve"), Deny: answer("deny") })
        : h(".notice", prose(asOperator))),
  ];
}

async function proposal(id, pulse, next) {
  const {
    proposal,
    changes,
    conflict,
    evidence: grounds,
  } = await call("ontology proposal show", { id });
  // A shared proposal shows in every scope, and only the shared scope may decide it.
  const answer = (verb) => (reason) =>
    call(`ontology proposal ${verb}`, { ids: [id], reason }, { agent: proposal.scope }).then(next);
  return [
    h("header", h("h2", revealed(proposal.summary)), badge(proposal.status)),
    facts({
      Why: proposal.reason,
      Edit: h("code", proposal.op),
      Proposed: meta(proposal.actor, time(proposal.created_at), `scope ${proposal.scope}`),
      Decided:
        proposal.decided_at &&
        meta(proposal.decided_by, time(proposal.decided_at), proposal.outcome),
    }),
    conflict && h(".notice", conflict),
    changes.length > 0 && [
      h("h3", "What would change"),
      diff(changes.flatMap(changeLines).join("\n")),
    ],
    (grounds.length > 0 || proposal.quote) && h("h3", "Evidence"),
    grounds.length ? grounds.map(evidence) : proposal.quote && h("blockquote", proposal.quote),
    proposal.status === "pending" &&
      decision({ Apply: !conflict && answer("apply"), Reject: answer("reject") }),
  ];
}

function changeLines({ action, table, label, before, after }) {
  // Every line of a value carries its sign, so that no text can pose as another change.
  const signed = (sign, text) => text.split("\n").map((line) => `${sign} ${line}`);
  const fields = (sign, values) =>
    Object.entries(values).flatMap(([name, value]) => signed(sign, `  ${words(name)}: ${value}`));
  const heading = `@@ ${action} ${table.toLowerCase()}`;
  if (action === "create")
    return [heading, ...signed("+", label), ...fields("+", unusual(after, label))];
  if (action === "remove") return [heading, ...signed("-", label)];
  return [heading, ...signed(" ", label), ...fields("-", before), ...fields("+", after)];
}

const USUAL = {
  status: ["active", "current"],
  pinned: [false],
  kind: ["attribute"],
  strength: [1],
  confidence: [1],
};
const IN_LABEL = ["entity", "slot", "value", "name", "text", "from", "to"];

/** A new row's fields, without those that its label shows or that nearly every row has. */
const unusual = (fields, label) =>
  Object.fromEntries(
    Object.entries(fields).filter(
      ([name, value]) =>
        !USUAL[name]?.includes(value) && !(IN_LABEL.includes(name) && label.includes(value)),
    ),
  );

function decision(choices) {
  const reason = h("input", { placeholder: "Reason (optional)", "aria-label": "Reason" });
  const problem = h("div");
  const buttons = Object.entries(choices).map(([text, act], index) =>
    h(
      index ? "button" : "button.primary",
      { disabled: !act, onclick: (event) => decide(act, event) },
      text,
    ),
  );
  const controls = h("fieldset.actions", reason, buttons);
  async function decide(act, { detail: clicks }) {
    // The second half of a double click would land on the next item's button.
    if (clicks > 1) return;
    controls.disabled = true;
    await act(reason.value.trim() || null).catch((error) => fill(problem, failure(error)));
    controls.disabled = false;
  }
  return h(".decision", problem, controls);
}
