from ...protocol.client import Record
from ...protocol.text import clipped, counted, one_line
from ..output import Styled, say, say_sentences, style, text

_SESSIONS, _TURNS, _ENTRIES, _FILES, _PROMPT_CHARACTERS = 10, 6, 10, 4, 72
_COLOURS = {"verified": "green", "passed": "green", "failed": "red", "unverified": "yellow"}


def sessions(reply: Record) -> None:
    if not reply.sessions:
        say("No session is on record. `kk connect` records new ones, and `kk import` old ones.")
    elif reply.sessions[0].turns[0].details:
        _heading(reply.sessions[0])
        for turn in reply.sessions[0].turns:
            _whole(turn)
    else:
        _overview(reply)


def _overview(reply: Record) -> None:
    totals, turns = reply.totals, [turn for each in reply.sessions for turn in each.turns[::-1]]
    verdicts = [f"{totals[v]} {v}" for v in ("verified", "unverified", "failed") if totals[v]]
    changes = f"Of those that changed files: {text(verdicts)}." if verdicts else None
    say(f"{counted(totals.turns, 'turn')} in {counted(totals.sessions, 'session')}.", changes)
    if totals.hook_seconds:
        took = f"and took {totals.hook_seconds:,.1f} s, tests included."
        say(f"The hooks told {counted(totals.tokens_told, 'token')}", took)
    _listed("Needs reading", [(t, t.reason or "") for t in turns if t.needs_reading])
    _listed("Caught and sent back", [(t, t.caught[0]) for t in turns if t.caught])
    for session in reply.sessions[:_SESSIONS]:
        say()
        _heading(session)
        shown = [turn for turn in session.turns if turn.changed or turn is session.turns[0]]
        for turn in (shown := [*shown[:1], *shown[1:][1 - _TURNS :]]):
            _summary(turn)
        if more := len(session.turns) - len(shown):
            say(style(f"and {counted(more, 'other turn')}", "dim"), indent=2)
    say()
    if older := len(reply.sessions[_SESSIONS:]):
        say(style(f"{counted(older, 'older session')} not shown: use --offset or --json.", "dim"))
    say(style("`kk sessions ID` shows a session or a turn whole.", "dim"))


def _listed(title: str, entries: list[tuple[Record, str]]) -> None:
    if entries:
        say()
        say(style(title, "bold"))
    for turn, why in entries[:_ENTRIES]:
        say(_verdict(turn), _prompt(turn), style(turn.id, "dim"), indent=2)
        say_sentences(clipped(one_line(why), 400), indent=13)
    if more := entries[_ENTRIES:]:
        say(style(f"and {len(more)} more, which --json lists", "dim"), indent=2)


def _heading(session: Record) -> None:
    branch = session.turns[-1].branch
    cost = session.hook_seconds and f"{counted(session.tokens_told, 'token')} told"
    about = filter(None, (session.actor, branch and f"on {branch}", cost))
    say(style(session.started_at, "bold"), list(about), style(session.id, "dim"))


def _summary(turn: Record) -> None:
    say(_verdict(turn), _prompt(turn), style(turn.id, "dim"), indent=2)
    if changed := turn.changed:
        more = f"and {len(changed) - _FILES} more" * (len(changed) > _FILES)
        say(style(changed[:_FILES], "cyan"), more, indent=13)


def _whole(turn: Record) -> None:
    details, review = turn.details, turn.details.review
    say()
    say(style(turn.id, "bold"), turn.started_at, _verdict(turn))
    tests = [f"{kind.replace('_', ' ')}: {text(ids)}" for kind, ids in details.tests.items() if ids]
    decision = review and [review.status, *filter(None, (review.decided_by, review.reason))]
    commands = [
        Styled(f"{_label(c.outcome)} {text(c.line)}\n{style(c.output, 'dim')}".rstrip())
        for c in details.commands
    ]
    sections = {
        "Prompt": [turn.prompt],
        "Changed": turn.changed,
        "Verdict": details.findings or [turn.reason],
        "Tests": tests,
        "Sent back for": turn.caught,
        "Review": [decision],
        "Commands": commands,
        f"Told by the kernel ({counted(turn.tokens_told, 'token')})": details.told,
        "The agent's last words": [details.answer],
        "Diff": [details.diff.rstrip()],
    }
    for title, entries in sections.items():
        if any(entries):
            say(style(title, "bold"), indent=2)
        for entry in filter(None, entries):
            say(entry, indent=4)


def _verdict(turn: Record) -> Styled:
    unchanged = "undone" if turn.sent_back else "no change"
    return _label(turn.verification or (unchanged if turn.ended_at else "not ended"))


def _label(word: str) -> Styled:
    return style(word.ljust(len("unverified")), _COLOURS.get(word, "dim"))


def _prompt(turn: Record) -> str:
    return clipped(one_line(turn.prompt), _PROMPT_CHARACTERS) or "(no prompt on record)"


RENDERERS = {"sessions": sessions}
