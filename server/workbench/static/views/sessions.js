// Agents' sessions, turn by turn, and the page on which one turn is reviewed.

import { call } from "../api.js";
import { h } from "../dom.js";
import { clipped, counted, number, withoutEscapes } from "../format.js";
import {
  badge,
  block,
  card,
  empty,
  facts,
  header,
  listCard,
  mark,
  meta,
  more,
  some,
  time,
  walk,
} from "../parts.js";
import { prose } from "../prose.js";
import { review } from "../review.js";
import { href } from "../routes.js";
import { turnReview } from "../work.js";

const AT_FIRST = 20;
const VERDICTS = {
  verified: "The tests ran, and this turn broke or silenced none of them.",
  unverified: "Nothing failed, but nothing shows that the change is right.",
  failed: "The turn left something broken.",
};

const promptOf = ({ prompt }) => prompt || "A turn whose prompt was not kept";

export const sessionTitle = ({ turns }) =>
  promptOf(turns.find(({ changed }) => changed.length) ?? turns[0] ?? {});

/** How many turns had each verdict, and how many the kernel sent back. */
export function verdicts(turns) {
  const count = (test) => turns.filter(test).length;
  const caught = count(({ sent_back }) => sent_back);
  const badges = [
    ...Object.keys(VERDICTS).map((verdict) => {
      const found = count(({ verification }) => verification === verdict);
      return found > 0 && badge(verdict, `${number(found)} ${verdict}`);
    }),
    caught > 0 && badge("running", `${number(caught)} caught`),
  ].filter(Boolean);
  return badges.length > 0 && h("span.chips", badges);
}

export const turnRow = (turn) =>
  h(
    "a.turn",
    { key: turn.id, href: href("sessions", turn.id) },
    mark(turn.verification ?? "no change"),
    h(
      ".grow",
      h(".clamp", promptOf(turn)),
      meta(
        turn.verification && badge(turn.verification),
        turn.sent_back > 0 && badge("running", "caught"),
        turn.needs_reading && badge("pending", "needs reading"),
        turn.changed?.length > 0 &&
          (turn.changed.length === 1 ? turn.changed[0] : counted(turn.changed.length, "file")),
        time(turn.started_at),
      ),
    ),
  );

const sessionCard = (session, shown) =>
  h(
    "section.card",
    { key: session.id },
    h(
      "h2.spread",
      h("a", { href: href("sessions", session.id) }, session.actor || "An agent"),
      meta(
        verdicts(session.turns),
        `${counted(session.tokens_told, "token")} told`,
        time(session.started_at),
      ),
    ),
    h(".queue", some(session.id, session.turns, turnRow, shown)),
  );

export default async function sessions({ query }) {
  const limit = Number(query.limit) || AT_FIRST;
  const { sessions, totals } = await call("sessions", { limit });
  const total = totals.sessions;
  return h(
    ".page",
    { tabindex: -1, "data-focus": true, onkeydown: walk("a.turn") },
    header("Sessions", h("span", { role: "status" }, counted(total, "session"))),
    sessions.map((session) => sessionCard(session, 6)),
    more(sessions.length, total, limit),
    !total &&
      empty("No sessions yet", "The Overview has the command that connects your coding agent."),
  );
}

/** `id` is that of a session or of a turn. */
export async function session(page) {
  const [found] = (await call("sessions", { id: page.id })).sessions;
  const turn = found.turns.find(({ id }) => id === page.id);
  if (turn) return turnPage(found, turn, page);
  return h(
    ".page",
    { tabindex: -1, "data-focus": true, onkeydown: walk("a.turn") },
    header(clipped(sessionTitle(found), 100), counted(found.turns.length, "turn")),
    sessionCard(found, 200),
  );
}

function headline({ verification, reason, ended_at, details: { tests } }) {
  if (!verification && !ended_at) return "It is still going on, or was interrupted.";
  if (!verification) return "It changed nothing, so nothing was judged.";
  if (verification === "verified" && tests.changed.length + tests.silenced.length > 0)
    return "The tests pass, and its changes to them were accepted.";
  if (!reason) return VERDICTS[verification];
  return verification === "failed" ? "Why it failed" : "Why it is not verified";
}

async function turnPage(session, turn, { pulse, refresh }) {
  const { told, answer, commands } = turn.details;
  const item = await turnReview(turn, pulse);
  const body = [turn.reason && h("p", prose(turn.reason)), item.body];
  const headed = { ...item, title: headline(turn), status: turn.verification, body };
  const command = ({ line, outcome, output }) => [
    mark({ passed: "ok", failed: "failed" }[outcome] ?? outcome),
    h(
      ".grow.gate",
      h("code.value", line),
      outcome === "failed" && output && block(withoutEscapes(output)),
    ),
  ];
  return h(
    ".page",
    header(
      clipped(promptOf(turn).split("\n")[0], 100),
      meta(
        h(
          "a",
          { href: href("sessions", session.id) },
          `A session of ${session.actor || "an agent"}`,
        ),
        turn.branch && h("code", turn.branch),
        time(turn.started_at),
      ),
    ),
    h(
      ".columns",
      review(item.key, headed, { refresh }),
      h(
        ".stack.aside",
        card(
          "What the kernel told the agent",
          null,
          h(
            ".inside",
            told.map((text) => block(text.replace(/<\/?knowledge-kernel>/g, "").trim())),
            meta(told.length ? counted(turn.tokens_told, "token") : "Nothing."),
          ),
        ),
        answer &&
          card(
            "What the agent said",
            null,
            facts({
              "Its words": h("span.value", answer),
              "The verdict": turn.verification && badge(turn.verification),
            }),
          ),
        listCard("Commands that the agent ran", commands, command),
      ),
    ),
  );
}
