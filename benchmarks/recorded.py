"""Recorded sessions as the steps that a harness's hooks would have seen."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from knowledge_kernel.kernel.sessions.transcripts.events import parsed
from knowledge_kernel.kernel.sessions.transcripts.transcript import transcript_of
from knowledge_kernel.protocol.harnesses import HARNESSES
from knowledge_kernel.sources.importing.candidate import Candidate
from knowledge_kernel.workspace.jsonlines import JsonLine, read_json_lines

_FOLDER = re.compile(r'"cwd": ?"([^"]+)"')
_BRANCH = re.compile(r'"(?:gitBranch|branch)": ?"([^"]+)"')
#: An answer to a tool's question is the user's word too, but no hook sees it as a prompt.
_NOT_A_PROMPT = re.compile(r'"(?:tool_result|call_id|toolCalls)"')


@dataclass
class Turn:
    key: str
    prompt: str
    at: datetime
    branch: str | None
    #: The name and the arguments of each tool that the model called, or None for a compaction.
    calls: list = field(default_factory=list)


@dataclass
class Session:
    file: Path
    harness: str
    #: The folder in which it ran, on its own machine.
    folder: str
    turns: list[Turn]
    ended_at: datetime


def read_sessions(folder, every=1):
    """The oldest first. A resumed session repeats earlier turns, which are counted once."""
    found = filter(None, map(read_session, sorted(Path(folder).rglob("*.json*"))[::every]))
    sessions, known = sorted(found, key=lambda s: (s.turns[0].at, s.ended_at)), set()
    for session in sessions:
        session.turns = [turn for turn in session.turns if turn.key not in known]
        known.update(turn.key for turn in session.turns)
    return sorted((s for s in sessions if s.turns), key=lambda session: session.turns[0].at)


def read_session(file):
    candidate = Candidate.at(file, file.parent)
    readers = (transcript_of(name) for name in HARNESSES)
    if not (reader := next((each for each in readers if each.recognises(candidate)), None)):
        return None
    lines = [line for line in read_json_lines(file, name=file.name) if isinstance(line, JsonLine)]
    events = [event for event in reader.events(lines) if event.at]
    said = {event.line: event for event in events if event.kind == "user" and event.text}
    turns, called, folder, branch = [], set(), None, None
    for line in lines:
        if line.data.get("isSidechain") or line.data.get("type") == "progress":
            continue
        if line.line in said or not folder:
            row = json.dumps(line.data)
            folder = folder or next(iter(_FOLDER.findall(row)), None)
            branch = next(iter(_BRANCH.findall(row)), branch)
            if (event := said.get(line.line)) and not _NOT_A_PROMPT.search(row):
                turns.append(Turn(event.key or f"{file}:{line.line}", event.text, event.at, branch))
        if line.data.get("subtype") == "compact_boundary" or line.data.get("type") == "compacted":
            turns and turns[-1].calls.append(None)
        for id, call in _calls(line.data) if turns else ():
            if id is None or id not in called:
                called.add(id)
                turns[-1].calls.append(call)
    if turns:
        return Session(file, reader.name, folder or "", turns, max(event.at for event in events))
    return None


def _calls(value):
    """Every harness writes a call as an object with a name and arguments, at some depth."""
    if isinstance(value, list):
        for each in value:
            yield from _calls(each)
    elif isinstance(value, dict):
        given = next((value[key] for key in ("input", "args", "arguments") if key in value), None)
        if given and isinstance(name := value.get("name"), str):
            yield value.get("call_id") or value.get("id"), _as_hooks_see(name, given)
        else:
            yield from _calls([each for key, each in value.items() if key != "toolUseResult"])


def _as_hooks_see(name, given):
    """Codex's transcript names its shell and spells its arguments otherwise than its hooks do."""
    if isinstance(given, str):
        given = parsed(given) or {"command": given}
    if name in ("exec_command", "shell", "shell_command"):
        command = given.get("cmd") or given.get("command") or ""
        return "Bash", given | {"command": command if isinstance(command, str) else command[-1]}
    return name, given
