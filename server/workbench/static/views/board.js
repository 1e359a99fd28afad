// The tasks, in a lane for each state.

import { call } from "../api.js";
import { h } from "../dom.js";
import { capital, counted, number, words } from "../format.js";
import { badge, empty, filter, header, meta, time, toneOf, walk } from "../parts.js";
import { prose } from "../prose.js";
import { href, steer } from "../routes.js";

const AT_FIRST = 30;

export default async function board({ query }) {
  const [limit, search] = [Number(query.limit) || AT_FIRST, (query.q ?? "").trim()];
  const { lanes } = await call("workbench board", { search, limit });
  const count = lanes.reduce((sum, { total }) => sum + total, 0);
  const first = lanes.find(({ total }) => total)?.cards[0];
  const lane = ({ status, cards, total }) =>
    h(
      `section.lane.${toneOf(status)}`,
      { key: status },
      h("h2", h("span.dot"), capital(words(status)), h("span.count", number(total))),
      h(
        ".scrolls",
        { onkeydown: walk() },
        cards.map((card) => ticket(card, card === first)),
        total > cards.length &&
          h(
            "button",
            { onclick: () => steer({ limit: limit * 4 }) },
            `Show more of ${number(total)}`,
          ),
      ),
    );
  const nothing = search
    ? empty("No task matches")
    : empty(
        "No tasks yet",
        "`kk task create TITLE --check COMMAND` makes one that the kernel can verify.",
      );
  return h(
    ".page.whole",
    header(
      "Tasks",
      h("span", { role: "status" }, counted(count, "task")),
      filter("Filter", "Title, label or entity"),
    ),
    h(
      ".board.scrolls",
      { onkeydown: crossLanes },
      count
        ? lanes.filter(({ status, total }) => total || status !== "cancelled").map(lane)
        : nothing,
    ),
  );
}

function crossLanes(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey) return;
  const filled = [...event.currentTarget.querySelectorAll(".lane:has(a)")];
  filled[filled.indexOf(event.target.closest(".lane")) + step]?.querySelector("a").focus();
  event.preventDefault();
}

function ticket({ task, run, gates, waits_for }, isFirst) {
  const open = !["completed", "cancelled"].includes(task.status);
  const badges = [
    open && task.priority < 2 && badge("warn", `P${task.priority}`),
    run && run.status !== "running" && badge(run.status),
    gates.fail > 0 && badge("fail", `${counted(gates.fail, "gate")} failed`),
    task.verification && badge(task.verification),
    open && waits_for > 0 && badge("plain", `waits for ${waits_for}`),
    open && task.deferred && badge("deferred"),
    ...task.labels.map((label) => badge("plain", label)),
  ].filter(Boolean);
  return h(
    "a.card.ticket",
    { key: task.id, href: href("tasks", task.id), "data-focus": isFirst },
    h("strong.clamp", task.title),
    ["blocked", "cancelled"].includes(task.status) &&
      task.reason &&
      h(".soft.clamp", prose(task.reason, { isLinked: false })),
    badges.length > 0 && h(".chips", badges),
    meta(run?.holder ?? task.type, time(task.ended_at ?? task.updated_at)),
  );
}
