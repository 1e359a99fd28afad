"""``kk import``."""

from collections.abc import Mapping
from typing import Any

from ...protocol.phrasing import counted
from ..output import say, style

_SHOWN_PROBLEMS = 20


def _imported(reply: Mapping[str, Any]) -> None:
    files = sum(reply["formats"].values())
    kinds = f"({_counts(reply['kinds'])})" if reply["kinds"] else None
    say(style(f"Imported {reply['imported']:,}", "bold"), kinds, f"from {counted(files, 'file')}.")
    if reply["skipped"]:
        say(f"Already there: {reply['skipped']:,}.")
    if reply["retired"]:
        say(f"No longer in their files, and no longer recalled: {reply['retired']:,}.")
    if reply["ignored"]:
        say(style(f"Passed over, as other kinds of file: {_counts(reply['ignored'])}.", "dim"))
    for notice in reply["notices"]:
        say(style(notice, "yellow"))
    if not reply["problems"]:
        return
    say(style(f"{counted(reply['problem_count'], 'problem')}; the rest went in:", "yellow"))
    hint = None
    for problem in reply["problems"][:_SHOWN_PROBLEMS]:
        place = ":".join(str(part) for part in (problem["file"], problem["line"]) if part)
        say(style(f"{place}:", "bold"), problem["message"], indent=2)
        if problem["hint"] != hint:
            say(style(hint := problem["hint"], "dim"), indent=4)
    if (more := reply["problem_count"] - _SHOWN_PROBLEMS) > 0:
        say(f"And {more:,} more, which --json lists.", indent=2)


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name}: {count:,}" for name, count in counts.items())


RENDERERS = {"import": _imported}
