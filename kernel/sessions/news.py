"""What reaches a session after its turn has ended: a late verdict, or the operator's send-back."""

import time
from collections.abc import Iterator
from datetime import timedelta

from ...ontology.scopes import visible
from ...ontology.turns import Turn
from ...operations import Context, Job, Reply
from ...protocol.injected import framed
from ...protocol.text import clipped, one_line
from ...store.records import derive_id, now
from ..model.approvals import REVIEW, Approval
from ..verify.findings import listed
from .base import Hook, HookAnswer, HookSettings
from .send_back import MOST_SEND_BACKS
from .turns import News, Turns, TurnState
from .writes import allow_undoing

#: A decision that has found no session in this time is not told any more.
_LONGEST_WAIT = timedelta(days=14)
#: How long the hook that judges a turn may take to reach the daemon.
_STOP_SECONDS = 10
_LONGEST_REASON, _LONGEST_PROMPT, _MOST_CAUGHT = 1000, 100, 20


class TellNews(Hook):
    """Give the model and its user what has come up since a turn ended."""

    op = "hook news"
    local_only = True
    reads_knowledge = False

    def run(self, ctx: Context) -> HookAnswer:
        resume_judging(ctx)
        if self.subagent or (self.deadline and time.time() > self.deadline):
            return HookAnswer()
        for_model, for_user = take_news(ctx, self)
        return HookAnswer(context=for_model or None, notice=for_user or None)


class Awaited(Reply):
    #: What the harness is to wake the model with.
    refusal: str | None = None
    #: False once there is nothing left to wait for.
    is_pending: bool = False


class AwaitNews(Job[Awaited]):
    """Whether an idle model is to be woken. A harness that can do that asks again and again."""

    op = "hook wake"
    internal = repeatable = local_only = True
    reads_knowledge = False

    harness: str
    session: str = ""
    #: When the waiting began. It ends with the session, and when a later one has taken over.
    since: float

    def run(self, ctx: Context) -> Awaited:
        turns, settings = ctx.service(Turns), HookSettings.of(ctx.project)
        turn = turns.of(ctx, self.session)
        turn.awaited_since = max(turn.awaited_since, self.since)
        if max(turn.awaited_since, turn.began_at) > self.since or not settings.turn_back:
            return Awaited()
        # The hook that judges the turn runs at the same time as this one, and goes first.
        if turn.stopping or turn.is_active:
            is_due = time.time() < self.since + _STOP_SECONDS
            return Awaited(is_pending=bool(turn.stopping) or is_due)
        if turn.waits_for_user or turn.times_sent_back >= MOST_SEND_BACKS:
            return Awaited()
        is_pending = turn.unjudged is not None
        if not any(news.for_model and news.id not in turn.heard for news in turn.news):
            return Awaited(is_pending=is_pending)
        hook = TellNews(harness=self.harness, session=self.session)
        with turns.editing(turn):
            turn.times_sent_back, turn.is_active = turn.times_sent_back + 1, True
        return Awaited(refusal=hook.perform(ctx).context)


def resume_judging(ctx: Context) -> None:
    """Take up what was left unjudged, as by a daemon that stopped or a turn that was broken off."""
    for turn in ctx.service(Turns).every():
        if turn.unjudged and turn.root.is_dir() and HookSettings.of(ctx.project).judge:
            # Most hooks have no need of the verifier, which is slow to import.
            from .judging import Judgements

            ctx.service(Judgements).resume(turn.root)


def take_news(ctx: Context, hook: Hook, *, for_user_alone: bool = False) -> tuple[str, str]:
    """The text for the model and the line for the user. Each piece is given once."""
    turns = ctx.service(Turns)
    turn = turns.of(ctx, hook.session)
    peers = [t for t in turns.every() if (t.root, t.agent) == (turn.root, turn.agent)]
    elsewhere = [t for t in turns.of_session(ctx, hook.session) if t is not turn]
    waiting = [*_verdicts(turn, [*peers, *elsewhere]), *_decisions(ctx, hook, turn, peers)]
    if not (waiting := [news for news in waiting if not (for_user_alone and news.for_model)]):
        return "", ""
    taken, room = list[News](), hook.room
    with turns.editing(turn):
        for news in waiting:
            if news.id not in turn.heard and (room := room - len(news.for_model.encode())) >= 0:
                turn.heard.add(news.id)
                taken.append(news)
    allow_undoing(ctx, hook, [path for news in taken for path in news.to_undo])
    for news in (news for news in taken if news.caught):
        _note_sent_back(ctx, news)
    lines = [news.for_user for news in taken if news.for_user]
    return "\n".join(news.for_model for news in taken if news.for_model), "".join(lines[-1:])


def _note_sent_back(ctx: Context, news: News) -> None:
    with ctx.write("hook turn") as draft:
        if (turn := draft.get(Turn, news.turn_id)) and turn.is_shown:
            caught = (*turn.caught, *news.caught[:_MOST_CAUGHT])
            draft.put(turn.but(sent_back=turn.sent_back + 1, caught=caught))


def _verdicts(turn: TurnState, peers: list[TurnState]) -> Iterator[News]:
    """The session's own, and those that were still to come when it took over from another."""
    heard = turn.heard.union(*(peer.heard for peer in peers if peer.session == turn.session))
    for peer in peers:
        for news in peer.news:
            took_over = news.turn_ended_at < turn.session_began_at < news.at
            is_told = peer.session == turn.session or (took_over and news.for_model)
            if is_told and news.id not in heard:
                yield news


def _decisions(ctx: Context, hook: Hook, state: TurnState, peers: list[TurnState]) -> list[News]:
    """The turns that the operator sent back. If theirs is not told first, a later session is."""
    found: list[News] = []
    with ctx.read() as graph:
        for review in graph.find(Approval, gate=REVIEW, status="denied"):
            at = review.decided_at or review.requested_at
            id = derive_id("decision", review.id, at.isoformat())
            if not review.turn_id or id in state.heard or at < now() - _LONGEST_WAIT:
                continue
            turn = visible(ctx, graph, Turn, review.turn_id)
            if not (turn and turn.is_shown and turn.checkout == ctx.checkout_name):
                continue
            is_later = (turn.ended_at or turn.started_at).timestamp() < state.session_began_at
            is_untold = not any(id in peer.heard for peer in peers)
            if turn.session_id == hook.record(ctx).id or (is_later and is_untold):
                found.append(News(id=id, turn_id=turn.id, for_model=_sent_back(turn, review)))
    return found


def _sent_back(turn: Turn, review: Approval) -> str:
    asked = f' for "{clipped(one_line(turn.prompt), _LONGEST_PROMPT)}"' if turn.prompt else ""
    reason = clipped(review.reason or "None was given, so ask.", _LONGEST_REASON)
    return framed(
        f"Your user has sent back the change to {listed(turn.changed)} that was made{asked}.\n"
        f"The reason: {reason}\n"
        f"Put it right. `kk sessions {turn.id}` shows the change."
    )
