// All that waits for a person, and every decision that was taken on it.

import { call, scope } from "../api.js";
import { diff, signedLines } from "../diff.js";
import { h } from "../dom.js";
import { failure } from "../failure.js";
import { capital, counted, number, revealed, words } from "../format.js";
import { live } from "../live.js";
import {
  badge,
  empty,
  evidence,
  facts,
  filter,
  header,
  listCard,
  meta,
  more,
  place,
  time,
  walk,
} from "../parts.js";
import { aroundCommand, prose } from "../prose.js";
import { decision, onlyTheOperator, review } from "../review.js";
import { current, href, note, pageOf } from "../routes.js";
import { taskReview, turnReview } from "../work.js";
import { noteReview } from "./note.js";

const AT_FIRST = 100;
/** The key of each entry's review, which outlasts the entry so that its confirmation does. */
const keys = new Map();

const bringIntoView = (row) => row?.scrollIntoView({ block: "nearest" });

/** How many things wait, in any scope. */
export const waiting = ({ waiting, elsewhere }) =>
  Object.values(elsewhere).reduce((sum, count) => sum + count, waiting);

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
      `${counted(pulse.waiting, "thing waits", "things wait")} for you`,
      shown === "decided" && filter("Search the decisions"),
      h(".tabs", tab("Waiting"), tab("Decided", "decided"), tab("Stale lines", "documents")),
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

const titleOf = ({ kind, title }) =>
  kind === "request" ? aroundCommand(revealed(title)) : revealed(title);

/** One entry of `kk inbox` as a link. */
export const entry = (item, props) =>
  h(
    "a",
    { key: item.id, ...props },
    h(".clamp", titleOf(item)),
    item.status === "waiting"
      ? meta(
          badge(item.kind === "proposal" ? "plain" : "pending", item.kind),
          item.by ?? (item.why && h(".clamp", prose(item.why, { isLinked: false }))),
          item.by && time(item.at),
        )
      : [
          item.reason && h(".clamp.soft", revealed(item.reason)),
          meta(badge(item.status), item.decided_by, time(item.decided_at)),
        ],
  );

async function queue(page, decided) {
  const { kind = null, q: search = null } = page.query;
  const limit = Number(page.query.limit) || AT_FIRST;
  const { entries, total, kinds } = await call("inbox", { decided, kind, search, limit });
  const link = (id, changes) => href("inbox", id, { ...page.query, ...changes });

  // Another item opens only at the person's own act, never under a hand about to click.
  const id = page.id || entries[0]?.id;
  if (!id && !Object.keys(kinds).length)
    return empty(
      search
        ? "No decision matches"
        : decided
          ? "Nothing was decided yet"
          : "Nothing waits for you",
      "Work to review, agents' requests, corrections, citations that were not found, proposals and stale knowledge arrive here.",
    );
  if (id && current().view === "inbox" && !current().id) note({}, id);

  const [item] = entries.some((each) => each.id === id)
    ? entries.filter((each) => each.id === id)
    : id
      ? (await call("inbox", { id })).entries
      : [];
  const following = entries.find((each) => each.id !== id);
  const next = {
    href: link(following?.id),
    text: following ? "Go to the next" : "Back to the inbox",
  };
  const row = (each) =>
    entry(each, {
      href: link(each.id),
      "aria-current": each.id === id && "true",
      "data-focus": each.id === id,
      ref: each.id === id ? bringIntoView : null,
    });
  const chip = ([name, count]) =>
    h(
      "a",
      {
        href: link(null, { kind: name !== kind && name }),
        "aria-current": name === kind && "true",
      },
      `${name} ${number(count)}`,
    );
  const shown = item ? await described(item, page.pulse).catch(unreadable) : GONE;
  if (shown.key) keys.set(id, shown.key);
  return h(
    ".inbox",
    h(
      ".card.queue.scrolls",
      { onkeydown: walk() },
      (kind || Object.keys(kinds).length > 1) && h(".kinds", Object.entries(kinds).map(chip)),
      entries.map(row),
      more(entries.length, total, limit),
      !entries.length && h("p.soft", "Nothing else is listed."),
    ),
    id && review(keys.get(id) ?? id, shown, { next, refresh: page.refresh }),
  );
}

const GONE = { title: "This no longer waits", isGone: true };

function unreadable(error) {
  if (error.code === "unreachable") throw error;
  return { title: "It cannot be shown", body: failure(error), isGone: true };
}

async function described(item, pulse) {
  const { id, kind, status, why, task_id, turn_id, note_id } = item;
  const waits = status === "waiting";
  const past = !waits && decision(item);
  if (kind === "proposal") return proposal(id, past);
  if (kind === "citation" || (kind === "stale" && !note_id))
    return waits ? cited(item) : { title: revealed(item.title), status, body: past };
  if (note_id) {
    const shown = noteReview(await call("workbench note", { id: note_id }));
    return waits ? shown : { ...shown, body: [past, shown.body], choices: null, waits };
  }
  if (kind === "request" || !(task_id || turn_id)) return approval(item, past, pulse);
  const title = h("a.quiet", { href: pageOf(task_id ?? turn_id) }, titleOf(item));
  const work = task_id
    ? await taskReview(item.run_id ?? task_id, pulse)
    : await turnReview((await call("sessions", { id: turn_id })).sessions[0].turns[0], pulse);
  return {
    ...work,
    title,
    status,
    body: [past, why && h("p", prose(why)), work.body.slice(1)],
    choices: waits && work.choices,
  };
}

/** A request, or a user's correction that can become a rule. */
async function approval(item, past, { operator }) {
  const { id, kind, status, task_id } = item;
  const {
    approval,
    correction,
    diff: patch,
    grants,
    version,
  } = await call("approvals show", { id });
  const waits = status === "waiting";
  const [yes, no] = correction ? ["Make it a rule", "Dismiss"] : ["Approve", "Deny"];
  const granted = (text) => (correction ? revealed(text) : prose(revealed(text)));
  return {
    title: correction
      ? revealed(correction.text)
      : aroundCommand(capital(revealed(approval.action))),
    status,
    version,
    waits,
    body: [
      past,
      facts({
        Why: item.why && prose(revealed(item.why)),
        [waits ? "Approval grants" : "It was for"]: h("strong", granted(grants)),
        Task: task_id && prose(task_id),
        Session: correction?.sessions.map((each, index) => [
          index > 0 && ", ",
          h("a", { href: href("sessions", each) }, index ? "again" : "where it was said"),
        ]),
        [correction ? "Said" : "Asked"]: meta(item.by, time(item.at)),
      }),
      patch && [h("h3", kind === "request" ? "What would be written" : "Changes"), diff(patch)],
      waits && !operator && onlyTheOperator(`kk approvals approve ${id}`),
    ],
    choices: waits &&
      operator && {
        async [yes]({ seen, reason }) {
          const reply = await call("approvals approve", { id, seen, reason });
          return [
            correction ? "It is a rule now." : `Approved. That grants ${revealed(reply.grants)}.`,
          ];
        },
        async [no]({ seen, reason }) {
          await call("approvals deny", { id, seen, reason });
          return [
            correction
              ? "Dismissed. No agent is told of it again."
              : "Denied. The agent is told so when it asks again.",
          ];
        },
      },
  };
}

/** A sentence beside the passage of its source that supports it, or that comes nearest. */
export const citation = ({
  path,
  line,
  sentence,
  verdict,
  reason,
  source,
  place: ref,
  passage,
}) => [
  h("p", badge(verdict), " ", reason && prose(reason)),
  h(
    ".beside",
    h("blockquote", h("p", revealed(sentence)), meta(place(path, line))),
    h(
      "blockquote",
      passage ? h("p", revealed(passage)) : h("p.soft", "No passage comes near it."),
      meta(place(source, null, ref)),
    ),
  ),
];

async function cited({ id, kind, why, version }) {
  const found = (await call("citations")).citations.find((each) => each.id === id);
  if (!found) return GONE;
  if (kind === "citation")
    return {
      title: "A citation that its source does not support",
      body: [citation(found), h("p.soft", "It leaves the inbox once the sentence is mended.")],
    };
  return {
    title: "A citation whose passage has changed",
    status: "stale",
    version,
    waits: true,
    body: [h("p", revealed(why)), citation(found)],
    choices: {
      async "It still holds"({ seen, reason }) {
        await call("workbench confirm", { id, seen, reason });
        return ["Confirmed. It is anchored to the passage as it is now."];
      },
    },
  };
}

/** It needs no version: the server applies a proposal only while it does what it did when filed. */
async function proposal(id, past) {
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
    title: revealed(proposal.summary),
    status: past ? proposal.status : "waiting",
    waits: !past,
    body: [
      past,
      facts({
        Why: proposal.reason,
        Edit: h("code", proposal.op),
        Proposed: meta(proposal.actor, time(proposal.created_at), `scope ${proposal.scope}`),
      }),
      conflict && h(".notice", prose(conflict)),
      changes.length > 0 && [
        h("h3", "What would change"),
        signedLines(changes.flatMap(changeLines)),
      ],
      (grounds.length > 0 || proposal.quote) && h("h3", "Evidence"),
      grounds.length
        ? grounds.map((each) => evidence(each))
        : proposal.quote && h("blockquote", proposal.quote),
    ],
    choices: proposal.status === "pending" && { Apply: !conflict && apply, Reject: reject },
  };
}

async function staleLines() {
  const lines = (await call("stale")).stale.filter(({ kind }) => kind === "line");
  const row = ({ text, source, line, reason }) =>
    h(".grow", h("p.value", text), meta(place(source, line), prose(reason)));
  return (
    listCard("Lines to correct in their files", lines, row, 100) ||
    empty(
      "No line is stale",
      "A line of a document is listed here when it names code that was removed.",
    )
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
