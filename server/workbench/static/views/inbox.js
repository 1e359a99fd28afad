// What waits for a person: requests for approval, proposed changes, and what has gone stale.

import { call, Refusal, scope } from "../api.js";
import { h } from "../dom.js";
import { failure, prose } from "../failure.js";
import { counted, number, revealed, withoutEscapes, words } from "../format.js";
import { live } from "../live.js";
import {
  badge,
  block,
  diff,
  empty,
  evidence,
  facts,
  fileLink,
  header,
  listCard,
  meta,
  place,
  time,
  walk,
} from "../parts.js";
import { review } from "../review.js";
import { current, href, note } from "../routes.js";

const MOST = 200;

/** How many things wait, in any scope. */
export const waiting = ({ approvals, gates, proposals, stale, elsewhere }) =>
  Object.values(elsewhere).reduce(
    (sum, count) => sum + count,
    approvals + gates + proposals + stale,
  );

export default async function inbox(page) {
  const { pulse, query } = page;
  const shown = ["decided", "documents"].find((name) => name in query);
  const tab = (text, name) =>
    h(
      "a",
      {
        href: href("inbox", null, name && { [name]: 1 }),
        "aria-current": name === shown && "page",
      },
      text,
    );
  const tally = [
    counted(pulse.approvals + pulse.gates, "approval"),
    counted(pulse.proposals, "proposal"),
    `${number(pulse.stale)} stale`,
  ];
  const otherScope = ([name, count]) =>
    h(
      ".notice",
      { key: name },
      `${counted(count, "proposal")} in the scope ${name}. `,
      h("button", { onclick: () => switchTo(name, page) }, `Switch to ${name}`),
    );
  return h(
    ".page.whole",
    header(
      "Inbox",
      tally.join(", "),
      h(".tabs", tab("Waiting"), tab("Decided", "decided"), tab("Documents", "documents")),
    ),
    shown === "documents"
      ? live(".scrolls", "lines", staleLines)
      : await queue(page, shown === "decided"),
    // They stand last, so that one more does not move the buttons.
    Object.entries(pulse.elsewhere).map(otherScope),
  );
}

function switchTo(name, { refresh }) {
  scope.set(name);
  note({}, null);
  return refresh();
}

async function queue(page, decided) {
  const [{ approvals, gates }, { proposals, total }, { stale }] = await Promise.all([
    call("approvals list", { all: decided }),
    call("ontology proposal list", decided ? { status: "all", limit: 10_000 } : { limit: MOST }),
    call("stale", { no_lines: true }),
  ]);
  const all = [
    ...approvals.map((a) => ({
      ...a,
      kind: "approval",
      title: a.action,
      by: a.requested_by,
      at: a.requested_at,
    })),
    ...gates.map((gate) => ({
      ...gate,
      status: "pending",
      kind: "gate",
      title: gate.detail,
      by: gate.task_id,
    })),
    ...proposals.map((p) => ({
      ...p,
      kind: "proposal",
      title: p.summary,
      by: p.actor,
      at: p.created_at,
    })),
    ...stale.map((entry) => ({
      ...entry,
      status: "pending",
      kind: "stale",
      title: entry.text,
      by: entry.path,
    })),
  ];
  const items = decided
    ? all
        .filter((item) => item.status !== "pending")
        .sort((a, b) => (b.decided_at ?? b.at).localeCompare(a.decided_at ?? a.at))
        .slice(0, MOST)
    : all;
  const link = (id) => href("inbox", id, { decided: decided && 1 });

  // Another item opens only at the person's own act, never under a hand about to click.
  const id = page.id || items[0]?.id;
  if (!id)
    return empty(
      decided ? "Nothing was decided yet" : "Nothing waits for you",
      "Agents' requests, proposed changes and what has gone stale arrive here.",
    );
  if (current().view === "inbox" && !current().id) note({}, id);

  const described =
    {
      approval: () => approval(id, page.pulse),
      prp: () => proposal(id),
      gate: async () => gate(gates.find((each) => each.id === id)),
    }[id.split("_")[0]] ?? (async () => overtaken(stale.find((each) => each.id === id)));
  const following = items.find((item) => item.id !== id);
  const next = {
    href: link(following?.id),
    text: following ? "Go to the next" : "Back to the inbox",
  };
  const row = (item) =>
    h(
      "a",
      {
        key: item.id,
        href: link(item.id),
        "aria-current": item.id === id && "true",
        "data-focus": item.id === id,
      },
      h(".clamp", revealed(item.title)),
      meta(
        decided
          ? badge(item.status)
          : badge(item.kind === "proposal" ? "plain" : "pending", item.kind),
        item.by,
        time(item.at),
      ),
    );
  const unlisted = decided ? 0 : total - proposals.length;
  return h(
    ".inbox",
    h(
      ".card.queue.scrolls",
      { onkeydown: walk() },
      items.map(row),
      unlisted > 0 && h("p.soft", `${counted(unlisted, "more proposal")} wait behind these.`),
      !items.length && h("p.soft", "Nothing else waits."),
    ),
    review(id, await described().catch(unreadable), { next, refresh: page.refresh }),
  );
}

function unreadable(error) {
  if (error.code === "unreachable") throw error;
  return { title: "It cannot be shown", body: failure(error), isGone: true };
}

const taskOf = ({ task_id: id }) => id && h("a", { href: href("tasks", id) }, id);

async function approval(id, pulse) {
  const { approval, diff: patch, grants, version } = await call("approvals show", { id });
  const isPending = approval.status === "pending";
  const asOperator = `Only the operator decides. Run \`kk approvals approve ${id}\` at a terminal, or start \`kk ui --operator\`.`;
  return {
    title: approval.action,
    status: approval.status,
    version,
    body: [
      facts({
        Why: revealed(approval.why),
        "Approval grants": h("strong", revealed(grants)),
        Task: taskOf(approval),
        Asked: meta(approval.requested_by, time(approval.requested_at)),
        Decided:
          approval.decided_at &&
          meta(approval.decided_by, time(approval.decided_at), approval.reason),
      }),
      patch && [h("h3", "What would be written"), diff(patch)],
      isPending && !pulse.operator && h(".notice", prose(asOperator)),
    ],
    choices: isPending &&
      pulse.operator && {
        async Approve({ seen, reason }) {
          const granted = await call("approvals approve", { id, seen, reason });
          return [`Approved. That grants ${revealed(granted.grants)}.`];
        },
        async Deny({ seen, reason }) {
          await call("approvals deny", { id, seen, reason });
          return ["Denied. The agent is told so when it asks again."];
        },
      },
  };
}

/** It has no buttons, since the page cannot show the work that the approval would be of. */
function gate(found) {
  if (!found) return { title: "This gate no longer waits", isGone: true };
  const { detail, name, at, output, remedy } = found;
  return {
    title: detail,
    status: "pending",
    body: [
      facts({ Gate: h("code", name), Task: taskOf(found), Tried: time(at) }),
      output && block(withoutEscapes(output)),
      remedy && h(".notice", prose(remedy)),
    ],
  };
}

/** It needs no version: the server applies a proposal only while it does what it did when filed. */
async function proposal(id) {
  const {
    proposal,
    changes,
    conflict,
    evidence: grounds,
  } = await call("ontology proposal show", { id });
  // A shared proposal shows in every scope, and only the shared scope may decide it.
  const as = { agent: proposal.scope };
  const apply = ({ reason }) =>
    call("ontology proposal apply", { ids: [id], reason }, as).then(() => ["Applied."]);
  const reject = ({ reason }) =>
    call("ontology proposal reject", { ids: [id], reason }, as).then(() => ["Rejected."]);
  return {
    title: proposal.summary,
    status: proposal.status,
    body: [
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
    ],
    choices: proposal.status === "pending" && { Apply: !conflict && apply, Reject: reject },
  };
}

function overtaken(entry) {
  if (!entry) return { title: "This is not stale, or is no longer recalled", isGone: true };
  const { id, kind, path, symbol, version } = entry;
  const settle =
    (verdict, done) =>
    async ({ seen, reason, text }) => {
      if (verdict === "replace" && !text.trim())
        throw new Refusal({
          code: "no_text",
          message: "Write what holds now, and then replace it.",
        });
      const settled = await call("workbench settle", {
        id,
        seen,
        verdict,
        reason,
        text: verdict === "replace" ? text : null,
      });
      return [done, ...settled.notices];
    };
  return {
    title: entry.text,
    status: "stale",
    version,
    body: facts({
      Why: entry.reason,
      "Anchored to": fileLink(path, symbol ? `${path}:${symbol}` : path),
      "It is a": meta(kind === "constraint" ? "rule" : kind, h("code", id)),
    }),
    field: kind === "claim" ? "The new value" : "What holds now",
    choices: {
      "It still holds": settle("confirm", "Confirmed. It is anchored to the code as it is now."),
      Replace: settle("replace", "Replaced. Recall gives the new text from now on."),
      Retire: settle("retire", "Retired. It is out of recall, and stays in the audit."),
    },
  };
}

async function staleLines() {
  const lines = (await call("stale")).stale.filter(({ kind }) => kind === "line");
  const row = ({ text, source, line, reason }) =>
    h(".grow", h("p.value", text), meta(place(source, line), reason));
  return (
    listCard("Lines to correct in their files", lines, row) ||
    empty("No line names a path or a symbol that was removed")
  );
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
