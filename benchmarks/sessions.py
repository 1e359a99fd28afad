"""What the hooks would have told recorded sessions, and how often the agent then used it.

    python benchmarks/sessions.py REPOSITORY TRANSCRIPTS [--before DATE] [--every N] [--log FILE]

TRANSCRIPTS is a folder of sessions of Claude Code, Codex or Gemini CLI that worked on REPOSITORY,
such as ~/.claude/projects/-home-me-shop. Neither is changed. One throwaway project moves forward in
time: at each prompt it holds the last commit that the session's branch had by then, no later one,
and the transcripts of the sessions that had ended. The recorded edits and commands go to the hooks
and are not carried out, so no turn is judged. With --before, the sessions that began before that
date and the later ones are reported apart.

The agents never saw what we tell. So a named file counts as used if the agent opened it anyway.
"""

import argparse
import json
import re
import statistics
import tempfile
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from harness import fresh_project, print_table, write_lines
from recorded import read_sessions
from replay import git

from knowledge_kernel import connect
from knowledge_kernel.cli.hook_events import Event
from knowledge_kernel.kernel.sessions.telling import Topic
from knowledge_kernel.protocol.harnesses import HARNESSES
from knowledge_kernel.recall.budget import estimate_tokens

_TELLING = ("hook start", "hook prompt", "hook file", "hook write", "hook shell")
_NAMED_FILES = re.compile(rf"^{Topic.FILES.value}((?:\n- .*)+)", re.MULTILINE)


@dataclass
class Prompted:
    #: Each file that the answer named, with whether the prompt had spelled out its name.
    named: dict[str, bool]
    #: The arguments of the tools that read, edited or ran something in the turn.
    opened: list[str] = field(default_factory=list)


@dataclass
class Outcome:
    began: datetime
    #: What the model was told, with None for a compaction, after which it may be told again.
    told: list[str | None] = field(default_factory=list)
    prompts: list[Prompted] = field(default_factory=list)

    @property
    def tokens(self):
        return sum(estimate_tokens(text) for text in self.told if text)

    @property
    def repeats(self):
        """The lines that the model still had in its context. Headings are not counted."""
        seen, count = set(), 0
        for text in self.told:
            for line in re.findall(r"^- .*", text or "", re.MULTILINE):
                count += line in seen
                seen.add(line)
            seen = seen if text else set()
        return count


class History:
    """A repository's past, by the dates of its commits."""

    def __init__(self, repository):
        self.repository = Path(repository).resolve()
        merges = git(self.repository, "log", "--all", "--merges", "--format=%P %s")
        merged = re.findall(r"^\w+ (\w+) Merge pull request \S+ from [^/]+/(\S+)", merges, re.M)
        refs = git(self.repository, "branch", "--format=%(objectname) %(refname:short)")
        self.tips = {name: id for id, name in (*merged, *re.findall(r"(\w+) (\S+)", refs))}

    def commit_at(self, time, branch):
        tip, before = self.tips.get(branch, "HEAD"), f"--before={time.isoformat()}"
        return git(self.repository, "rev-list", "-1", "--first-parent", before, tip).strip()

    def move(self, root, time, branch):
        """Check the commit out in ``root``, and say whether the repository had begun."""
        if commit := self.commit_at(time, branch):
            serve = "git -c uploadpack.allowAnySHA1InWant=true upload-pack"
            git(root, "fetch", "-q", "--no-tags", "--upload-pack", serve, self.repository, commit)
            git(
                root,
                "checkout",
                "-q",
                "-f",
                "-B",
                branch if branch in self.tips else "main",
                commit,
            )
        return bool(commit)


def set_up(root):
    git(root, "init", "-q")
    (root / ".git/info/exclude").write_text(".kk/\n")


class Replay:
    def __init__(self, root, history):
        self.root, self.history, self.standing = root, history, None

    def play(self, session):
        outcome = Outcome(session.turns[0].at)
        with connect(self.root, actor=session.harness) as kk:

            def hook(moment, **fields):
                answers = list(self.answers(kk, session, moment, fields))
                outcome.told += answers
                return "\n".join(answers)

            for turn in session.turns:
                self.move(kk, turn)
                if not outcome.prompts:
                    hook("start", source="startup")
                answer = hook("prompt", prompt=self.here(session, turn.prompt))
                outcome.prompts.append(prompted := Prompted(named_files(answer, turn.prompt)))
                for call in turn.calls:
                    if call is None:
                        outcome.told.append(None)
                        hook("start", source="compact")
                    elif (tool := HARNESSES[session.harness].tools.get(call[0])) and tool.fields:
                        given = json.loads(self.here(session, json.dumps(call[1])))
                        prompted.opened += (str(given.get(name, "")) for name in tool.fields)
                        for moment in ("before_tool", "after_tool"):
                            hook(moment, tool_name=call[0], tool_input=given)
        return outcome

    def answers(self, kk, session, moment, fields):
        harness = HARNESSES[session.harness]
        name = next(name for name, meaning in harness.events.items() if meaning == moment)
        where = {"hook_event_name": name, "session_id": session.file.stem, "cwd": str(self.root)}
        event = Event(harness, where | fields)
        for op, args in event.requests():
            if op in _TELLING and (context := kk.call(op, **event.caller | args).context):
                yield context

    def move(self, kk, turn):
        place = self.history.commit_at(turn.at, turn.branch), turn.branch
        if place != self.standing and self.history.move(self.root, turn.at, turn.branch):
            self.standing = place
            kk.sync()

    def store(self, session):
        """Give the project the transcript, as the end of the session would have."""
        kk = connect(self.root, actor=session.harness)
        with tempfile.TemporaryDirectory() as folder, kk:
            copy = Path(folder, session.file.name)
            copy.write_text(self.here(session, session.file.read_text(errors="replace")))
            given = {"harness": session.harness, "session": session.file.stem}
            kk.call("hook end", **given, transcript=copy, final=True)

    def here(self, session, text):
        return text.replace(session.folder, str(self.root)) if session.folder else text


def named_files(answer, prompt):
    lines = "".join(_NAMED_FILES.findall(answer))
    paths = re.findall(r"^- (.+?)(?:: .*)?$", lines, re.MULTILINE)
    return {path: Path(path).name in prompt for path in paths}


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"


def figures(outcomes):
    prompts = [prompted for outcome in outcomes for prompted in outcome.prompts]
    named = []
    for outcome in outcomes:
        for place, prompted in enumerate(outcome.prompts):
            later = [text for each in outcome.prompts[place:] for text in each.opened]
            for path, spelled in prompted.named.items():
                used = (any(path in text for text in texts) for texts in (prompted.opened, later))
                named.append((spelled, *used))
    found = [each for each in named if not each[0]]
    tokens = sorted(outcome.tokens for outcome in outcomes)
    return {
        "Sessions": len(outcomes),
        "Tokens told, median": round(statistics.median(tokens)),
        "Tokens told, most": tokens[-1],
        "Repeated lines": sum(outcome.repeats for outcome in outcomes),
        "Prompts with a file named": share(sum(bool(p.named) for p in prompts), len(prompts)),
        "... one that the prompt does not spell out": share(
            sum(not all(p.named.values()) for p in prompts), len(prompts)
        ),
        "Named files opened in that turn": share(sum(each[1] for each in named), len(named)),
        "... of those not spelled out": share(sum(each[1] for each in found), len(found)),
        "Named files opened by the session's end": share(sum(e[2] for e in named), len(named)),
        "... of those not spelled out ": share(sum(each[2] for each in found), len(found)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("transcripts", type=Path)
    parser.add_argument(
        "--before", type=lambda day: datetime.fromisoformat(day).replace(tzinfo=UTC)
    )
    parser.add_argument("--every", type=int, default=1, help="Replay only every Nth transcript.")
    parser.add_argument("--log", type=Path, help="Write all that each session was told here.")
    options = parser.parse_args()
    history, outcomes, running = History(options.repository), [], []
    sessions = read_sessions(options.transcripts, options.every)
    if not (sessions := [s for s in sessions if history.commit_at(s.turns[0].at, None)]):
        parser.error("No transcript there has a dated prompt since the repository's first commit.")
    with fresh_project(prepare=set_up) as (root, _):
        with (root / ".kk/config.toml").open("a") as settings:
            settings.write("\n[hooks]\njudge = false\n")
        replay = Replay(root, history)
        for session in sessions:
            for ended in [each for each in running if each.ended_at <= session.turns[0].at]:
                running.remove(ended)
                replay.store(ended)
            outcomes.append(replay.play(session))
            running.append(session)
            if options.log:
                write_lines(options.log, (asdict(o) | {"began": str(o.began)} for o in outcomes))
    parts = {"All": outcomes}
    if day := options.before:
        parts = {
            f"Before {day:%Y-%m-%d}": [each for each in outcomes if each.began < day],
            "Later": [each for each in outcomes if each.began >= day],
        }
    columns = {title: figures(part) for title, part in parts.items() if part}
    rows = next(iter(columns.values()))
    print_table(["", *columns], [[row, *(each[row] for each in columns.values())] for row in rows])


if __name__ == "__main__":
    main()
