// One task, and one of its runs: the gates, the shared state, the steps and the receipt.

import { call } from "../api.js";
import { h } from "../dom.js";
import { bytes, counted, words } from "../format.js";
import {
  badge,
  block,
  card,
  disclosure,
  entityLink,
  facts,
  header,
  listCard,
  mark,
  meta,
  prose,
  time,
} from "../parts.js";
import { href } from "../routes.js";

export const live = true;

export default async function task({ id, query }) {
  const task = await call("task show", { id });
  const chosen = task.runs.find((run) => run.id === query.get("run")) ?? task.runs.at(-1);
  const run = chosen && (await call("run show", { id: chosen.id }));
  const known = await call("workbench lookup", {
    tasks: [...task.after, ...task.before],
    claims: run?.relied_on ?? [],
  });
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
        task.reason,
      ),
      task.runs.length > 1 && h(".tabs", task.runs.map(tab)),
    ),
    task.description && h("p.lead", task.description),
    h(
      ".columns",
      h(
        ".stack",
        listCard("In its way", task.obstacles, ({ message, hint }) => [
          mark("warn"),
          h("div", message, h("p.soft", prose(hint))),
        ]),
        run ? evidenceOf(run, known.claims) : terms(task, known.tasks),
      ),
      h(".stack", run && [summary(run), terms(task, known.tasks), steps(run.steps)]),
    ),
  );
}

const json = (value) => block(JSON.stringify(value, null, 2));

const lines = (items, line = (text) => h("code", text)) =>
  items.length > 0 && items.map((item) => h("div", line(item)));

function terms(task, others) {
  const tasks = (ids) =>
    lines(
      others.filter(({ id }) => ids.includes(id)),
      ({ id, title, status }) => [h("a", { href: href("tasks", id) }, title), " ", badge(status)],
    );
  return card(
    "Terms",
    null,
    facts({
      Checks: lines(task.due_checks) || "None, so it cannot end as verified",
      Reads: lines(task.inputs),
      Writes: lines(task.outputs),
      Expects: lines(task.expects),
      Criteria: lines(task.acceptance, String),
      About: lines(task.about, (name) => entityLink(name, name)),
      After: tasks(task.after),
      Before: tasks(task.before),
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
      Why: run.reason,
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

function evidenceOf(run, relied) {
  const failedFirst = run.gates.toSorted((a, b) => (b.verdict === "fail") - (a.verdict === "fail"));
  return [
    run.receipt && receipt(run),
    listCard("Gates", failedFirst, gate) ||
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
    listCard("Claims that it relied on", relied, (claim) => [
      h(
        ".grow",
        claim.kind !== "constraint" && h("span.soft", words(claim.key), ": "),
        h("span.value", claim.value),
        meta(
          entityLink(claim.entity_id, claim.entity),
          claim.kind === "constraint" ? "rule" : claim.slot,
          `v${claim.version}`,
        ),
      ),
      claim.status !== "current" && badge("outdated", `since ${claim.status}`),
    ]),
  ];
}

function receipt({ receipt, artifacts }) {
  const change = (line) => {
    const [, hash, path] = line.match(/^(\S+) (.*)$/s);
    return meta(h("code", path), h("code", { title: hash }, hash.slice(0, 12)));
  };
  return card(
    ["Receipt ", badge(receipt.verification)],
    null,
    facts({
      Summary: h("span.value", receipt.summary),
      Changed: lines(receipt.changes, change),
      Artifacts: lines(artifacts, ({ path, bytes: size, status }) =>
        meta(h("code", path), bytes(size), status !== "current" && status),
      ),
      Policy: h("code", { title: receipt.policy_hash }, receipt.policy_hash.slice(0, 12)),
      Issued: meta(receipt.actor, time(receipt.at)),
    }),
  );
}

const gate = ({ verdict, name, detail, remedy, output, seconds, backend }) => [
  mark(verdict),
  h(
    ".grow.gate",
    h("div", h("strong", name), " ", h("span.soft", prose(detail))),
    verdict !== "pass" && output && block(output),
    verdict !== "pass" && remedy && meta(prose(remedy)),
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
