// The doctor's findings, the store's numbers, the latest commits and the daemon's log.

import { call, post } from "../api.js";
import { h } from "../dom.js";
import { failure } from "../failure.js";
import { bytes, counted, number, words } from "../format.js";
import { live, local } from "../live.js";
import { badge, block, card, facts, header, mark, meta, paged, time } from "../parts.js";
import { prose } from "../prose.js";
import { pageOf } from "../routes.js";

const TILES = {
  entities: "Entities",
  tasks: "Tasks",
  claims: "Facts",
  rules: "Rules",
  links: "Links",
  memories: "Memories",
  sources: "Sources",
};

export default function health({ refresh }) {
  // Each part loads and fails alone: the log must show when the store does not open.
  const part = (load) => live("div", load.name, load);
  // Verifying reads the whole journal, so it is done only when it is asked for.
  const top = local("verdict", {}, ({ verdict }, set) => {
    async function verify() {
      set({ verdict: h(".notice", "Verifying…") });
      set({ verdict: await verified().catch(failure) });
    }
    return [
      header(
        "Health",
        "The store, its checks and its logs",
        h("button", { onclick: verify }, "Verify the journal"),
        h("button", { onclick: refresh }, "Check again"),
      ),
      h("div", { role: "status" }, verdict),
    ];
  });
  return h(
    ".page",
    top,
    part(tiles),
    h(
      ".columns",
      h(
        ".stack",
        card("Doctor", null, part(doctor)),
        card("Hygiene", null, paged("findings", 3, hygiene)),
        card("Daemon log", null, paged("lines", 300, log)),
      ),
      h(
        ".stack",
        card("Store", null, part(store)),
        card("Latest changes to the store", null, paged("commits", 12, commits)),
      ),
    ),
  );
}

async function verified() {
  const { commits, head } = await call("audit verify");
  return h(
    ".notice.good",
    `Journal, graph and indexes agree over ${counted(commits, "commit")}. The chain ends in `,
    h("code", head),
  );
}

async function tiles() {
  const [counts, { rules }] = await Promise.all([call("knowledge stats"), call("rules")]);
  const stats = { ...counts, rules: rules.length };
  return h(
    ".tiles",
    Object.entries(TILES).map(([name, label]) =>
      h(".card", h("strong", number(stats[name])), h("span.soft", label)),
    ),
  );
}

async function doctor() {
  const { findings } = await call("doctor");
  const urgency = ({ status }) => ({ error: 0, warning: 1, ok: 3 })[status] ?? 2;
  const row = ({ status, area, message, hint }) =>
    h(
      "li",
      mark(status),
      h(".grow", prose(message), hint && h("p.soft", prose(hint))),
      h("span.faint", area),
    );
  return h("ul.rows", findings.toSorted((a, b) => urgency(a) - urgency(b)).map(row));
}

async function hygiene(limit) {
  const { counts, findings } = await call("knowledge hygiene", { limit });
  if (!findings.length)
    return {
      rows: h("ul.rows", h("li", mark("ok"), "No duplicates, orphans or claims without evidence.")),
    };
  const line = ({ ids, text }) =>
    h(".clip", pageOf(ids[0]) ? h("a", { href: pageOf(ids[0]) }, text) : text);
  const row = ([kind, found]) =>
    h(
      "li",
      h(
        ".grow",
        h("strong", words(kind)),
        h("span.count", number(counts[kind])),
        h(".soft", found.map(line)),
      ),
    );
  return {
    rows: h("ul.rows", [...Map.groupBy(findings, ({ kind }) => kind)].map(row)),
    hasMore: Object.values(counts).some((count) => count > limit),
  };
}

async function store() {
  const status = await call("status");
  const { model, embedder, waiting, trouble } = status.embeddings ?? {};
  return facts({
    Project: h("code", status.project),
    Version: status.version,
    Engine: `${status.engine}, format ${status.format}`,
    "Back end": status.backend,
    Journal: `${counted(status.commits, "commit")}, ${bytes(status.journal_bytes)}`,
    Embeddings: trouble ?? (embedder === "none" ? "off" : model),
    "To embed": embedder !== "none" && waiting > 0 && number(waiting),
    Daemon: `process ${status.pid}`,
  });
}

async function commits(limit) {
  const { operations } = await call("audit log", { limit: limit + 1 });
  const event = ({ id, name, actor, at, operator, reason }) =>
    h(
      ".event.past",
      { key: id },
      h("div", name, " ", operator && badge("warn", "operator")),
      meta(actor, time(at)),
      reason && h(".meta.clamp", reason),
    );
  return {
    rows: h(".timeline", operations.slice(0, limit).map(event)),
    hasMore: operations.length > limit,
  };
}

async function log(limit) {
  const { file, lines } = await post(`/log?lines=${limit + 1}`);
  // A reversed column starts scrolled to its end.
  const rows = h(
    ".inside",
    lines.length
      ? h(".tail", block(lines.slice(-limit).join("\n")))
      : h("p.soft", "The log is empty."),
    meta(h("code", file)),
  );
  return { rows, hasMore: lines.length > limit };
}
