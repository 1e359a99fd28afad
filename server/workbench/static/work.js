// The review of an agent's work, which is the same for a turn and a task, in the inbox and on its page.

import { call } from "./api.js";
import { diff } from "./diff.js";
import { h } from "./dom.js";
import { counted, revealed, withoutEscapes } from "./format.js";
import { block, disclosure, fileLink, mark, some } from "./parts.js";
import { prose } from "./prose.js";
import { decision, onlyTheOperator, unmet } from "./review.js";

const TESTS = {
  broken: ["failed", "Broken", "They passed before this change."],
  silenced: ["warn", "Silenced", "They ran before this change, and no longer do."],
  changed: ["warn", "Changed expectations", "They pass only because the test itself was changed."],
  proving: ["ok", "Proving", "They are new, and fail without this change."],
  failing_before: ["plain", "Failing before", "This change did not break them."],
  flaky: ["plain", "Flaky", "They passed when they were run again."],
};
const DECISIONS = { approved: "accepted", denied: "sent back" };
const REASON_HINT = "Your reason. If you send it back, the agent reads this.";

function testName(id) {
  const [, path, name] = id.match(/^([^\s:]+\.\w+)::(.*)$/s) ?? [];
  return path ? [fileLink(path), h("code", `::${revealed(name)}`)] : h("code", revealed(id));
}

function tests(found) {
  const group = ([kind, [status, title, meaning]]) =>
    found[kind]?.length > 0 &&
    h(
      "li",
      { key: kind },
      mark(status),
      h(
        ".grow",
        h("div", h("strong", `${title}.`), " ", h("span.soft", meaning)),
        some(kind, found[kind], (id) => h("div", testName(id)), 8),
      ),
    );
  const groups = Object.entries(TESTS).map(group).filter(Boolean);
  return (
    (found.ran > 0 || groups.length > 0) && [
      h("h3", "Tests"),
      h(
        "ul.tests",
        groups,
        h("li.soft", mark("plain"), `The kernel ran ${counted(found.ran, "test")}.`),
      ),
    ]
  );
}

const quoted = (title, text) => text && [h("h3", title), h("blockquote", h("p", revealed(text)))];

/** What was done to the tests comes first, so that nobody accepts it unseen. */
const changes = (paths, { diff: patch, tests: { changed = [], silenced = [] } }) =>
  paths.length || patch
    ? [
        h("h3", `Changes to ${counted(paths.length, "file")}`),
        diff(patch ?? "", paths, [...changed, ...silenced]),
      ]
    : h("p.soft", patch === null ? "No diff was kept." : "No file was changed.");

const decided = (approval) =>
  DECISIONS[approval?.status] && decision({ ...approval, status: DECISIONS[approval.status] });

function needed(reason) {
  if (!reason) throw unmet("Write what the agent should do differently, and then send it back.");
  return reason;
}

/** The item for `review`. `id` is that of a task, or of one of its runs. */
export async function taskReview(id, { operator }) {
  const work = await call("task review", { id });
  const { task, version, can_accept, can_send_back, gated_paths: paths } = work;
  const approve =
    (more, said) =>
    async ({ seen, reason }) => {
      reason ??= "It was accepted in the workbench.";
      await call("task approve", { id: task.id, seen, reason, ...more });
      return [said];
    };
  const choices = {
    ...(can_accept && { Accept: approve({}, "Accepted.") }),
    ...(paths.length > 0 && {
      [`Allow ${counted(paths.length, "path")}`]: approve({ paths }, "The task may write there."),
    }),
    async "Send back"({ seen, reason }) {
      await call("task send-back", { id: task.id, seen, reason: needed(reason) });
      return ["Sent back. The task's next run starts with your reason."];
    },
  };
  const waits = can_accept || paths.length > 0;
  const path = paths.map((each) => ` --path ${each}`).join("");
  return {
    key: work.run_id,
    version,
    waits,
    reasonHint: REASON_HINT,
    body: [
      decided(work.decision),
      quoted("The agent's summary", work.summary),
      tests(work.tests),
      changes(work.changed, work),
      paths.length > 0 &&
        h(".notice", `Allowing lets this task write anything to ${paths.join(", ")}.`),
      waits && !operator && onlyTheOperator(`kk task approve ${task.id}${path} --reason TEXT`),
    ],
    choices: operator && can_send_back && choices,
  };
}

/** The item for `review`, from a turn as `kk sessions ID` gives it. */
export async function turnReview(turn, { operator }) {
  const { id, prompt, changed, details } = turn;
  // What still stands is in the verdict's reason, which heads the review.
  const caught = turn.caught.filter((text) => !turn.reason?.includes(text));
  const { review: approval, findings } = details;
  // A turn that has no review yet goes by its id, so that one which is filed meanwhile is noticed.
  const version = approval ? (await call("approvals show", { id: approval.id })).version : id;
  const waits = approval?.status === "pending";
  const choices = {
    ...(approval?.status !== "approved" && {
      async Accept({ seen, reason }) {
        await call("approvals approve", { id, seen, reason });
        return ["Accepted."];
      },
    }),
    ...(approval?.status !== "denied" && {
      async "Send back"({ seen, reason }) {
        await call("approvals deny", { id, seen, reason: needed(reason) });
        return ["Sent back. The agent is given your reason when it next acts."];
      },
    }),
  };
  const messages = findings.filter((text) => text.includes("\n"));
  return {
    key: id,
    version,
    waits,
    reasonHint: REASON_HINT,
    body: [
      decided(approval),
      quoted("Prompt", prompt),
      caught.length > 0 && [
        h("h3", "Caught, and sent back to the agent"),
        h(
          "ul.tests",
          caught.map((text) => h("li", mark("warn"), h(".grow", prose(text)))),
        ),
      ],
      tests(details.tests),
      messages.length > 0 &&
        disclosure("findings", h("span.soft", "What the tests printed"), () =>
          messages.map((text) => block(withoutEscapes(text))),
        ),
      changed.length > 0 && changes(changed, details),
      turn.needs_reading && !operator && onlyTheOperator(`kk approvals approve ${id}`),
    ],
    choices: operator && changed.length > 0 && choices,
  };
}
