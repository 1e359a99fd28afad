"""The answer to "how do I build, test and lint this?", from the commands that passed here."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ...ontology.lessons import active_lessons
from ...ontology.turns import SEEN, Turn, seen_by
from ...operations import Context
from ...protocol.text import counted
from ...store.draft import Draft
from ...store.view import View
from ...workspace.invocations import Invocation, Purpose, hides_output, invocations

_LONGEST_QUESTION, _LATEST_TURNS, _SHOWN = 200, 300, 2
#: A second command is given if it has passed this often, as a share of the first.
_RIVAL_SHARE = 0.1

_ASKED_BY: dict[Purpose, str] = {
    "build": r"buil[dt](?:s|ing)?|compil(?:e[ds]?|ing)",
    "test": r"test(?:s|ed|ing)?|specs?",
    "lint": r"lint(?:s|ed|ers?|ing)?",
    "types": r"type-?check(?:s|ed|er|ing)?|types?",
    "format": r"format(?:ted|ters?|ting)?|fmt",
    "check": r"checks|ci|verify",
}
_TITLES: dict[Purpose, str] = {
    "build": "To build",
    "test": "To test",
    "lint": "To lint",
    "types": "To check types",
    "format": "To format",
    "check": "To run the checks",
}
#: These come with the answer, if a command for them is known.
_RELATED: dict[Purpose, tuple[Purpose, ...]] = {
    "test": ("check",),
    "lint": ("types", "format", "check"),
    "check": ("test", "lint", "types"),
}
_ASKS = "how command commands cmd way steps instructions run runs running"
#: A question that has any other word is about something more particular, such as one function.
_PLAIN_WORDS = (
    "a again all an and app application are best can check checker checking code codebase "
    "correct correctly could did do does everything execute executed for full get go here i in "
    "integration invoke is it its know let library locally me my need of on one or our package "
    "please program project properly repo repository right s service should show source start "
    "suite supposed tell that the them then there these thing things this to unit use used "
    "usual usually want we what whats which whole work works would you e2e"
)
_RUNS_SOME_TESTS = re.compile(r"::| -(?:k|t|run|-filter|-grep)\b| \S*(?:test|spec)[\w.-]*\.\w+\b")


class Run(NamedTuple):
    invocation: Invocation
    at: datetime


def how_to_run(ctx: Context, query: str) -> list[str]:
    """No lines, unless the query is such a question and a command that it asks for has passed."""
    if not (asked := purposes_asked(query)):
        return []
    with ctx.read() as graph:
        runs = list(passing_runs(ctx, graph))
        mistaken = {lesson.command for lesson in active_lessons(ctx, graph, "command")}
    by_line = defaultdict[str, list[Run]](list)
    for run in runs:
        by_line[run.invocation.from_root].append(run)
    usable = [
        each
        for line, each in by_line.items()
        if line not in mistaken and _is_still_there(ctx.project.root, each[0].invocation)
    ]
    related = {near for purpose in asked for near in _RELATED.get(purpose, ())}
    found = {p: [each for each in usable if each[0].invocation.purpose == p] for p in _TITLES}
    wanted: list[Purpose] = [p for p in _TITLES if p in asked or (p in related and found[p])]
    if not any(found[purpose] for purpose in wanted):
        return []
    return [line for purpose in wanted for line in _worded(purpose, found[purpose])]


def purposes_asked(query: str) -> list[Purpose]:
    """What the query asks how to do, if that is all that it asks."""
    words = re.findall(r"type-check\w*|\w+", query[: _LONGEST_QUESTION + 1].lower())
    named: dict[str, Purpose] = {
        word: purpose
        for word in words
        for purpose, spellings in _ASKED_BY.items()
        if re.fullmatch(spellings, word)
    }
    others, asked = set(words) - named.keys(), list(dict.fromkeys(named.values()))
    asks = others.intersection(_ASKS.split())
    is_question = others - asks <= {*_PLAIN_WORDS.split()} and (asks or len(asked) > 1)
    return asked if is_question and len(query) <= _LONGEST_QUESTION else []


def passing_runs(ctx: Context, graph: View) -> Iterator[Run]:
    """Each step of the commands that passed in the latest turns, or as a task's check."""
    turns = graph.query(
        f"MATCH (n:Turn) WHERE {SEEN} AND list_contains(n.outcomes, 'passed') "
        "RETURN n.started_at, n.commands, n.folders, n.outcomes "
        f"ORDER BY n.started_at DESC LIMIT {_LATEST_TURNS}",
        **seen_by(ctx),
    )
    if isinstance(graph, Draft):
        turns += (
            [t.started_at, t.commands, t.folders, t.outcomes] for t in graph.changes.put(Turn)
        )
    checks = graph.query(
        "MATCH (n:Gate) WHERE n.exit_code = 0 AND n.verdict = 'pass' AND n.command IS NOT NULL "
        f"RETURN n.at, n.command ORDER BY n.at DESC LIMIT {_LATEST_TURNS}"
    )
    times = defaultdict[tuple[str, str], list[datetime]](list)
    for at, *columns in turns:
        for line, folder, outcome in zip(*columns, strict=True):
            if outcome == "passed":
                times[line, folder].append(at)
    for at, line in checks:
        times[line, "."].append(at)
    for (line, folder), moments in times.items():
        steps = passed_steps(line, ctx.project.root, folder)
        yield from (Run(step, at) for step in steps for at in moments)


def passed_steps(line: str, root: Path, folder: str) -> list[Invocation]:
    """What a line that passed has shown to work.

    A line that ends in a pipe passed by the summary in its output, which speaks for one command.
    """
    steps = invocations(line, root, folder)
    is_unproven = hides_output(line) or ("|" in line and len(steps) > 1)
    return [] if is_unproven else steps


def _is_still_there(root: Path, invocation: Invocation) -> bool:
    needed = [invocation.folder, *filter(None, [invocation.script])]
    return all((root / path).exists() for path in needed)


def _worded(purpose: Purpose, found: list[list[Run]]) -> list[str]:
    """A command for the whole project comes first, and then the one that passed on most days."""
    if not found:
        return [f"{_TITLES[purpose]}: no command has been seen to pass here."]
    whole = [runs for runs in found if not _RUNS_SOME_TESTS.search(runs[0].invocation.text)]
    best = sorted(whole or found, key=_standing, reverse=True)[:_SHOWN]
    return [
        f"{_TITLES[purpose]}: `{runs[0].invocation.from_root}` "
        f"(passed here {counted(len(runs), 'time')}, last on {max(r.at for r in runs):%Y-%m-%d})"
        for runs in best
        if len(runs) >= _RIVAL_SHARE * len(best[0])
    ]


def _standing(runs: list[Run]) -> tuple[int, int, datetime]:
    return len({run.at.date() for run in runs}), len(runs), max(run.at for run in runs)
