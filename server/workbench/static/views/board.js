// The tasks, in a lane for each state.

import { call } from "../api.js";
import { debounced, fill, h, latest } from "../dom.js";
import { capital, counted, number, words } from "../format.js";
import { badge, empty, failure, header, meta, time, toneOf, walkable } from "../parts.js";
import { href, remember } from "../routes.js";

export const live = true;

const AT_FIRST = 30;

export default async function board({ query, refresh }) {
  const limit = Number(query.get("limit")) || AT_FIRST;
  const search = h("input", {
    type: "search",
    placeholder: "Title, label or entity",
    "aria-label": "Filter",
    "data-key": "filter",
    value: query.get("q"),
  });
  const [tally, lanes] = [h("span", { role: "status" }), h(".board.scrolls")];

  function showMore() {
    remember("tasks", null, { q: search.value, limit: limit * 4 });
    refresh();
  }
  const lane = ({ status, cards, total }) =>
    h(
      `section.lane.${toneOf(status)}`,
      h("h2", h("span.dot"), capital(words(status)), h("span.count", number(total))),
      walkable(
        h(
          ".scrolls",
          cards.map(ticket),
          total > cards.length &&
            h("button", { onclick: showMore, "data-key": status }, "Show more"),
        ),
      ),
    );
  function show(reply) {
    const total = reply.lanes.reduce((sum, lane) => sum + lane.total, 0);
    const shown = reply.lanes.filter(({ status, total }) => total || status !== "cancelled");
    fill(tally, counted(total, "task"));
    if (total) fill(lanes, shown.map(lane));
    else if (search.value) fill(lanes, empty("No task matches"));
    else
      fill(
        lanes,
        empty(
          "No tasks yet",
          "`kk task create TITLE --check COMMAND` makes one that the kernel can verify.",
        ),
      );
  }
  const load = latest(
    () => call("workbench board", { search: search.value.trim(), limit }),
    show,
    (error) => fill(lanes, failure(error)),
  );
  search.addEventListener("input", () => remember("tasks", null, { q: search.value }));
  search.addEventListener("input", debounced(load));
  lanes.addEventListener("keydown", crossLanes);
  await load();
  lanes.querySelector("a")?.setAttribute("data-focus", "");
  return h(".page.whole", header("Tasks", tally, search), lanes);
}

function crossLanes(event) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey) return;
  const filled = [...event.currentTarget.querySelectorAll(".lane:has(a)")];
  filled[filled.indexOf(event.target.closest(".lane")) + step]?.querySelector("a").focus();
  event.preventDefault();
}

function ticket({ task, run, gates, waits_for }) {
  const open = !["completed", "cancelled"].includes(task.status);
  const badges = [
    open && task.priority < 2 && badge("warn", `P${task.priority}`),
    run && run.status !== "running" && badge(run.status),
    gates.fail > 0 && badge("fail", `${counted(gates.fail, "gate")} failed`),
    task.verification && badge(task.verification),
    open && waits_for > 0 && badge("plain", `waits for ${waits_for}`),
    open && task.deferred && badge("deferred"),
    ...task.labels.slice(0, 3).map((label) => badge("plain", label)),
  ].filter(Boolean);
  return h(
    "a.card.ticket",
    { href: href("tasks", task.id) },
    h("strong.clamp", task.title),
    ["blocked", "cancelled"].includes(task.status) && task.reason && h(".soft.clamp", task.reason),
    badges.length > 0 && h(".chips", badges),
    meta(run?.holder ?? task.type, time(task.ended_at ?? task.updated_at)),
  );
}
