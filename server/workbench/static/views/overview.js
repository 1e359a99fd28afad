// The first screen: what agents did, what waits for a person, and the repository itself.

import { call } from "../api.js";
import { h, icon } from "../dom.js";
import { counted, number } from "../format.js";
import { live } from "../live.js";
import { map, percent } from "../map.js";
import { card, header, mark, meta, time } from "../parts.js";
import { prose } from "../prose.js";
import { href } from "../routes.js";
import { entry } from "./inbox.js";
import { sessionTitle, verdicts } from "./sessions.js";

const FEW = 4;

export default async function overview({ pulse, query: { folder = "" } }) {
  if (folder) return h(".page.folder", header(folder), await repository(folder));
  const [{ sessions, totals }, inbox, stale, { steps }] = await Promise.all([
    call("sessions", { limit: FEW }),
    call("inbox", { limit: FEW }),
    call("inbox", { limit: FEW, kind: "stale" }),
    call("workbench steps"),
  ]);
  const waiting = inbox.entries.filter(({ kind }) => kind !== "stale");
  const others = inbox.total - stale.total;
  const list = (title, count, rows, link, nothing) =>
    h(
      "section.card",
      h(
        "h2",
        title,
        h("span.count", number(count)),
        count > rows.length && h("a.all", { href: link }, "Show all"),
      ),
      count ? h(".queue", rows) : h("p.inside.soft", nothing),
    );
  const row = (item) => entry(item, { href: href("inbox", item.id) });
  return h(
    ".page",
    header(pulse.project, summary(totals)),
    h(
      ".overview",
      totals.sessions
        ? list("Recent sessions", totals.sessions, sessions.map(session), href("sessions"))
        : card("Getting started", null, h("ol.rows.first-steps", steps.map(step))),
      h(
        ".stack",
        list("Waits for you", others, waiting.slice(0, 2).map(row), href("inbox"), "Nothing does."),
        list(
          "Gone stale",
          stale.total,
          stale.entries.slice(0, others ? 1 : 2).map(row),
          href("inbox", null, { kind: "stale" }),
          "The code has overtaken no memory, fact or rule.",
        ),
      ),
    ),
    live("div", "map", () => repository("")),
  );
}

function summary({ sessions, verified, unverified, failed, sent_back }) {
  const changes = verified + unverified + failed;
  return changes
    ? `In ${counted(sessions, "session")}, agents changed files in ${counted(changes, "turn")}. ` +
        `The kernel sent ${number(sent_back)} back to be mended, and verified ${number(verified)}.`
    : "The kernel tests each change that an agent makes, and keeps what is known here true.";
}

const session = (each) =>
  h(
    "a",
    { key: each.id, href: href("sessions", each.id) },
    h(".clip", sessionTitle(each)),
    meta(
      verdicts(each.turns),
      each.actor,
      counted(each.turns.length, "turn"),
      time(each.started_at),
    ),
  );

const step = ({ title, command, what, done }) =>
  h(
    "li",
    { key: title },
    mark(done ? "done" : "to do"),
    h(".grow", h("strong", title), h("p.soft", prose(what)), !done && h("pre", command)),
  );

/** The map is drawn at once, and again when the tests' reach has been counted. */
async function repository(folder) {
  const first = await call("workbench map", { folder });
  if (!first.root) return folder && h(".notice", `This checkout has no folder ${folder}.`);
  const counting = async () => drawn(await call("workbench map", { folder, reach: true }), folder);
  return live("section.card.repository", folder, counting, {
    meanwhile: drawn(first, folder, { isCounting: true }),
  });
}

function drawn({ root, commits, general_rules, is_reach_current }, folder, { isCounting } = {}) {
  const names = folder.split("/").filter(Boolean);
  const crumb = (name, index) => [
    " / ",
    h(
      "a",
      { href: href("overview", null, { folder: `${names.slice(0, index + 1).join("/")}/` }) },
      name,
    ),
  ];
  const reach = isCounting
    ? "The tests' reach is being counted…"
    : root.functions > 0 &&
      `Tests reach ${percent(root.reached, root.functions)} of ${counted(root.functions, "function")}${is_reach_current ? "" : ", as counted before the latest edits"}`;
  return [
    h(
      "h2",
      folder ? [h("a", { href: href("overview") }, "Repository"), names.map(crumb)] : "Repository",
      h(
        "a.all",
        { href: href("files", null, { q: folder }) },
        `${counted(root.files, "file")}, ${counted(root.lines, "line")}`,
      ),
    ),
    h(
      ".key",
      h("span", "Area is lines"),
      commits > 0 && h("span", h("i.shades"), `Change over the last ${counted(commits, "commit")}`),
      reach && h("span", h("i.reach", { "--share": "0.7" }), reach),
      h(
        "a",
        { href: href("rules") },
        h("span.ruled", icon("rules")),
        "Rules for these paths",
        general_rules > 0 && `, beside ${number(general_rules)} for all`,
      ),
      root.edited > 0 && h("span", h("i.edited"), "Edited"),
    ),
    map(root),
  ];
}
