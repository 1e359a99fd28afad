// Every rule, by where it comes from.

import { call } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { empty, filter, header, notices, rulesCard } from "../parts.js";

export default async function rules({ query }) {
  const reply = await call("rules");
  const wanted = (query.q ?? "").trim().toLowerCase();
  const found = reply.rules.filter(({ text, source }) =>
    `${text} ${source ?? ""}`.toLowerCase().includes(wanted),
  );
  const sources = [
    ...Map.groupBy(
      found.toSorted((a, b) => b.enforced - a.enforced),
      ({ source }) => source ?? "Set by hand",
    ),
  ];
  const enforced = found.filter((rule) => rule.enforced).length;
  return h(
    ".page",
    header(
      "Rules",
      h(
        "span",
        { role: "status" },
        `${counted(found.length, "rule")}, ${number(enforced)} enforced`,
      ),
      filter("Words or source"),
    ),
    notices(reply.notices),
    sources.map(([source, rules]) =>
      h("div", { key: source }, rulesCard(source, { ...reply, rules }, 40)),
    ),
    !found.length &&
      (wanted
        ? empty("No rule matches")
        : empty(
            "No rules yet",
            "`kk sync` reads AGENTS.md and its like, and `kk rule add TEXT` sets one by hand.",
          )),
  );
}
