// One task, and one of its runs: its review, the gates, the shared state, the steps and the receipt.

import { call } from "../api.js";
import { h } from "../dom.js";
import { asJson, bytes, counted, withoutEscapes, words } from "../format.js";
import {
  badge,
  block,
  card,
  claimText,
  disclosure,
  entityLink,
  facts,
  header,
  listCard,
  mark,
  meta,
  place,
  time,
} from "../parts.js";
import { prose } from "../prose.js";
import { review } from "../review.js";
import { href } from "../routes.js";
import { taskReview } from "../work.js";

export default async function task({ id, query, pulse, refresh }) {
  const task = await call("task show", { id });
  const chosen = task.runs.find((run) => run.id === query.run) ?? task.runs.at(-1);
  const [run, page, work] = chosen
    ? await Promise.all([
        call("run show", { id: chosen.id }),
        call("workbench run", { run: chosen.id }),
        taskReview(chosen.id, pulse),
      ])
    : [];
  const tab = ({ id: runId, attempt }) =>
    h(
      "a",
      { href: href("tasks", id, { run: runId }), "aria-current": runId === run.id && "page" },
      `Run ${attempt}`,
    );

  return h(
    ".page",
    header(
      task.title,
      meta(
        badge(task.status),
        task.type,
        `priority ${task.priority}`,
        h("code", task.id),
        !task.verification && task.reason && prose(task.reason),
      ),
      task.runs.length > 1 && h(".tabs", task.runs.map(tab)),
    ),
    task.description && h("p.lead", task.description),
    h(
      ".columns",
      h(
        ".stack",
        listCard("In its way", task.obstacles, ({ message }) => [
          mark("warn"),
          h("div", prose(message)),
        ]),
        run
          ? [
              review(work.key, verdict(task, run, page.since, work), { refresh }),
              listCard("Changed since its context was packed", page.differences, difference),
              evidenceOf(run, page),
            ]
          : terms(task),
      ),
      h(".stack", run && [summary(run), told(run), terms(task), steps(run.steps)]),
    ),
  );
}

const json = (value) => block(asJson(value));

const SINCE = {
  approved: "The operator has since approved it.",
  overridden: "The operator has since overridden it.",
  refreshed: "The context has since been refreshed.",
  edited: "The files have changed since, and it has not been tried again.",
};

/** The review, headed by why the run is verified or is not, in the words of its receipt or gates. */
function verdict(task, run, since, work) {
  const { receipt, gates } = run;
  const row = (gate) =>
    h(
      "li",
      { key: gate.name },
      mark(since[gate.name] ?? gate.verdict),
      h(".grow", h("strong", gate.name), " ", SINCE[since[gate.name]] ?? prose(gate.detail)),
    );
  const headed = (title, status, ...said) => ({ ...work, title, status, body: [said, work.body] });
  if (receipt && (task.status !== "completed" || task.run_id !== run.id))
    return headed(
      "The task was reopened after this run",
      "reopened",
      h("p", `The run had ended as ${receipt.verification}. That no longer stands.`),
    );
  if (receipt) {
    const checks = gates.filter(({ kind }) => ["check", "judges"].includes(kind));
    const reason =
      receipt.reason ?? "The kernel ran its checks and saw them pass, with no gate overridden.";
    const isAccepted = checks.some(({ verdict }) => verdict === "warn") && !receipt.reason;
    return headed(
      receipt.verification === "verified" ? "Why it is verified" : "Why it is not verified",
      receipt.verification,
      h(
        "p",
        isAccepted
          ? "Its checks passed, and its changes to the tests were accepted."
          : prose(reason),
      ),
      !receipt.reason && h("ul.tests", checks.filter(({ verdict }) => verdict === "pass").map(row)),
    );
  }
  if (run.ended_at)
    return headed(`The run has ${run.status}`, run.status, run.reason && h("p", prose(run.reason)));
  const failed = gates.filter(({ verdict }) => verdict === "fail");
  const title = failed.some(({ name }) => !since[name])
    ? "Why it is not done"
    : failed.length
      ? "It waits for the agent to complete it again"
      : "The work so far";
  return headed(title, run.status, failed.length > 0 && h("ul.tests", failed.map(row)));
}

const told = ({ id }) =>
  h(
    ".card",
    disclosure("told", h("strong", "What the kernel told the agent"), async () =>
      block((await call("workbench briefing", { run: id })).text),
    ),
  );

const CHANGES = {
  superseded: ["Was", "Is now"],
  withdrawn: ["Was", "Is now"],
  stale: ["It says", "But"],
  new_constraint: ["Was", "New rule"],
};

function difference({ kind, subject, was, now }) {
  const [before, after] = CHANGES[kind] ?? ["Was", "Change"];
  const value = (text) => text && (kind === "input_changed" ? block(text) : h("span.value", text));
  return h(
    ".grow.gate",
    h(
      "div",
      h("strong", prose(subject ?? "Something of another scope")),
      " ",
      badge("outdated", words(kind)),
    ),
    facts({ [before]: value(was), [after]: value(now) }),
  );
}

const lines = (items, line = (text) => h("code", text)) =>
  items.length > 0 && items.map((item) => h("div", line(item)));

function terms(task) {
  return card(
    "Terms",
    null,
    facts({
      Checks: lines(task.due_checks) || "None of its own, so only the policy's tests can verify it",
      Reads: lines(task.inputs),
      Writes: lines(task.outputs),
      Expects: lines(task.expects),
      Criteria: lines(task.acceptance, String),
      About: lines(task.about, (name) => entityLink(name, name)),
      After: lines(task.after, prose),
      Before: lines(task.before, prose),
      Labels: task.labels.join(", "),
      Created: meta(task.actor, time(task.created_at)),
    }),
  );
}

const summary = (run) =>
  card(
    `Run ${run.attempt}`,
    null,
    facts({
      Status: [
        badge(run.status),
        run.status === "waiting_approval" && [" ", h("a", { href: href("inbox") }, "Inbox")],
      ],
      Why: run.reason && prose(run.reason),
      Holder: run.holder,
      Model: run.model,
      "Back end": run.backend,
      Started: time(run.started_at),
      Ended: time(run.ended_at),
      "Lease ends": run.status === "running" && time(run.lease_until),
      Id: h("code", run.id),
    }),
  );

const steps = (taken) =>
  card(
    "Steps",
    null,
    h(
      "ol.steps",
      taken.map(({ name, status, detail }) => h("li", { title: detail }, mark(status), name)),
    ),
  );

function evidenceOf(run, { claims, since }) {
  // Each try gives a gate a new id and a new place. By name, its output holds still.
  const byName = run.gates
    .map((each) => ({ ...each, id: each.name, since: since[each.name] }))
    .sort((a, b) => a.name.localeCompare(b.name));
  return [
    run.receipt && receipt(run),
    listCard("Gates", byName, gate, 30) ||
      card("Gates", null, h("p.inside.soft", "None has been tried yet.")),
    listCard("The operator's waivers", run.waivers, ({ kind, gate, reason, actor, at }) =>
      h("div", badge("warn", kind), " ", h("code", gate), " ", reason, meta(actor, time(at))),
    ),
    run.slices.length > 0 &&
      card(
        ["State ", run.build !== "UNKNOWN" && badge(run.build, `build ${run.build.toLowerCase()}`)],
        null,
        run.slices.map(slice),
      ),
    listCard("Milestones", run.milestones, ({ title, status, reached_at }) => [
      mark(status === "reached" ? status : "to do"),
      h(".grow", title),
      h("span.faint", time(reached_at)),
    ]),
    listCard("Checkpoints", run.checkpoints.toReversed(), (one) =>
      progress(one, meta(one.actor, time(one.at))),
    ),
    listCard("Handoffs", run.handoffs, (one) =>
      progress(
        one,
        meta(
          badge(one.status),
          `from ${one.author}`,
          one.taken_by && `to ${one.taken_by}`,
          one.blocker,
        ),
      ),
    ),
    run.messages.length > 0 && card("Messages", run.messages.length, run.messages.map(message)),
    listCard("Claims that it relied on", claims, (claim) =>
      h(
        ".grow",
        claim.kind === "constraint" ? claimText({ ...claim, slot: "rule" }) : claimText(claim),
        meta(entityLink(claim.entity_id, claim.entity), `v${claim.version}`),
      ),
    ),
  ];
}

function receipt({ receipt, artifacts }) {
  return card(
    "Receipt",
    null,
    facts({
      "Made stale": lines(receipt.made_stale, (line) => {
        const [name, reason] = line.split("\t");
        const [, path, number] = name.match(/^(.*):(\d+)$/) ?? [];
        return [path ? place(path, number) : prose(name), h(".soft", reason)];
      }),
      Artifacts: lines(artifacts, ({ path, bytes: size, status }) =>
        meta(h("code", path), bytes(size), status !== "current" && status),
      ),
      Policy: h("code", { title: receipt.policy_hash }, receipt.policy_hash.slice(0, 12)),
      Issued: meta(receipt.actor, time(receipt.at)),
    }),
  );
}

const gate = ({ verdict, name, detail, since, output, seconds, backend }) => [
  mark(since ?? verdict),
  h(
    ".grow.gate",
    h("div", h("strong", name), " ", h("span.soft", prose(detail)), since && ` ${SINCE[since]}`),
    verdict !== "pass" && output && block(withoutEscapes(output)),
  ),
  seconds != null && h("span.faint", `${seconds.toFixed(1)} s, ${backend}`),
];

const slice = ({ name, owner, version, status, value, error_logs }) =>
  disclosure(
    `slice:${name}`,
    [h("strong", name), meta(owner, counted(version, "version")), badge(status)],
    () => [
      error_logs.map((log) => h(".notice", h("code", log.name), " ", h("span.value", log.detail))),
      json(value),
    ],
  );

const message = ({ id, type, sender, recipient, status, payload, violations }) =>
  disclosure(
    id,
    [h("strong", type), meta(`${sender} to ${recipient}`), badge(status, words(status))],
    () => [violations.map((text) => h(".notice", text)), json(payload)],
  );

const progress = ({ summary, next_steps }, smallPrint) =>
  h(
    "div",
    h("p.value", summary),
    next_steps.map((step) => h("p.soft", `Next: ${step}`)),
    smallPrint,
  );
