// One task, and one of its runs: the gates, the shared state, the steps and the receipt.

import { call } from "../api.js";
import { h } from "../dom.js";
import { prose } from "../failure.js";
import { asJson, bytes, counted, withoutEscapes, words } from "../format.js";
import { live } from "../live.js";
import {
  badge,
  block,
  card,
  claimText,
  disclosure,
  entityLink,
  facts,
  fileLink,
  header,
  listCard,
  mark,
  meta,
  taskLink,
  time,
} from "../parts.js";
import { href } from "../routes.js";

export default async function task({ id, query }) {
  const task = await call("task show", { id });
  const chosen = task.runs.find((run) => run.id === query.run) ?? task.runs.at(-1);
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
        !task.verification && task.reason,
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
        verdict(task, run),
        run && live("div", run.id, () => differences(run)),
        run ? evidenceOf(run, known.claims) : terms(task, known.tasks),
      ),
      h(".stack", run && [summary(run), terms(task, known.tasks), steps(run.steps)]),
    ),
  );
}

const json = (value) => block(asJson(value));

/** Why the task is verified or is not, in the words of its receipt or of its gates. */
function verdict(task, run) {
  const { receipt, gates = [] } = run ?? {};
  const row = ({ verdict, name, detail }) =>
    h("li", { key: name }, mark(verdict), h(".grow", h("strong", name), " ", prose(detail)));
  if (receipt) {
    const checks = gates.filter(({ kind }) => ["check", "judges"].includes(kind));
    const reason =
      receipt.reason ?? "The kernel ran its checks and saw them pass, with no gate overridden.";
    return card(
      receipt.verification === "verified" ? "Why it is verified" : "Why it is not verified",
      null,
      h("p.inside", prose(reason)),
      !receipt.reason && h("ul.rows", checks.map(row)),
    );
  }
  const failed = gates.filter(({ verdict }) => verdict === "fail");
  return (
    task.status === "in_progress" &&
    failed.length > 0 &&
    card("Why it is not done", null, h("ul.rows", failed.map(row)))
  );
}

const CHANGES = {
  superseded: ["Was", "Is now"],
  withdrawn: ["Was", "Is now"],
  stale: ["It says", "But"],
  new_constraint: ["Was", "New rule"],
};

async function differences(run) {
  const { differences } = await call("workbench differences", { run: run.id });
  const row = ({ kind, claim_id, subject, was, now }) => {
    const [before, after] = CHANGES[kind] ?? ["Was", "Change"];
    const value = (text) =>
      text && (kind === "input_changed" ? block(text) : h("span.value", text));
    return h(
      ".grow.gate",
      h(
        "div",
        h("strong", subject ?? `${claim_id}, of another scope`),
        " ",
        badge("outdated", words(kind)),
      ),
      facts({ [before]: value(was), [after]: value(now) }),
    );
  };
  return listCard("Changed since its context was packed", differences, row);
}

const lines = (items, line = (text) => h("code", text)) =>
  items.length > 0 && items.map((item) => h("div", line(item)));

function terms(task, others) {
  const tasks = (ids) =>
    lines(
      others.filter(({ id }) => ids.includes(id)),
      taskLink,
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
  // Each try gives a gate a new id and a new place. By name, its output holds still.
  const byName = run.gates
    .map((each) => ({ ...each, id: each.name }))
    .sort((a, b) => a.name.localeCompare(b.name));
  return [
    run.receipt && receipt(run),
    listCard("Gates", byName, gate) ||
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
    listCard("Claims that it relied on", relied, (claim) =>
      h(
        ".grow",
        claim.kind === "constraint" ? claimText({ ...claim, slot: "rule" }) : claimText(claim),
        meta(entityLink(claim.entity_id, claim.entity), `v${claim.version}`),
      ),
    ),
  ];
}

function receipt({ receipt, artifacts }) {
  const change = (line) => {
    const [, hash, path] = line.match(/^(\S+) (.*)$/s);
    return meta(fileLink(path), h("code", { title: hash }, hash.slice(0, 12)));
  };
  return card(
    ["Receipt ", badge(receipt.verification)],
    null,
    facts({
      Summary: h("span.value", receipt.summary),
      Changed: lines(receipt.changes, change),
      "Made stale": lines(receipt.made_stale, (line) => {
        const [name, reason] = line.split("\t");
        return [
          /:\d+$/.test(name) ? h("code", name) : h("a", { href: href("inbox", name) }, name),
          " ",
          reason,
        ];
      }),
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
    verdict !== "pass" && output && block(withoutEscapes(output)),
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
