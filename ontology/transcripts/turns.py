"""What was said in a conversation, less the harness's noise and the kernel's own words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from ...protocol.injected import OPEN

#: Tags in which harnesses, and the kernel, put text that nobody said.
_WRAPPERS = (
    "knowledge-kernel system-reminder user-prompt-submit-hook session-start-hook command-name "
    "command-message command-args local-command-stdout local-command-stderr local-command-caveat "
    "bash-input bash-stdout bash-stderr ide_opened_file ide_selection task-notification "
    "environment_context user_instructions user_shell_command turn_aborted INSTRUCTIONS skill "
    "hook_prompt hook_context session_context state_snapshot subagent_notification user_info"
)
_WRAPPED = re.compile(rf"<({'|'.join(_WRAPPERS.split())})(?: [^>\n]*)?>.*?(?:</\1>|\Z)", re.DOTALL)
_NOT_SAID = ("[Request interrupted", "# AGENTS.md instructions", "Caveat: The messages below")
_SENTENCE = re.compile(r"(?<=[.!?])(?=\s)|(?<=[\n。！？])")
# Scripts without spaces count by the character.
_WORD = re.compile(r"[\u2e80-\u9fff\u0e00-\u0e7f]|[^\W_]+")

_FEWEST_WORDS = 3
#: Shorter text before a tool call only announces the call.
_FEWEST_WORDS_BEFORE_TOOL = 30
_SHINGLE = 4
_LEAD_IN_SHARE = 0.4


@dataclass(frozen=True)
class Event:
    """``recalled`` is text that the kernel gave the model; ``tool`` is any call of a tool."""

    kind: Literal["user", "assistant", "tool", "recalled"]
    text: str
    line: int
    session: str | None = None
    at: datetime | None = None
    #: Stays the same when a resumed session copies the line into another file.
    key: str = ""


def turns(events: list[Event]) -> Iterator[tuple[Event, str]]:
    """Each event worth keeping with its cleaned text. Later lines never change that text."""
    recalled: set[tuple[str, ...]] = set()
    for event, following in zip(events, [*events[1:], None], strict=False):
        if event.kind == "tool":
            continue
        given = (found[0] for found in _WRAPPED.finditer(event.text) if OPEN in found[0])
        told = event.text if event.kind == "recalled" else " ".join(given)
        recalled.update(_shingles(told), *map(_shingles, _SENTENCE.split(told)))
        if event.kind == "recalled" or event.text.lstrip().startswith(_NOT_SAID):
            continue
        sentences = _SENTENCE.split(_WRAPPED.sub("", event.text))
        if event.kind == "assistant":
            sentences = [sentence for sentence in sentences if not _is_echo(sentence, recalled)]
        text = "".join(sentences).strip()
        announces = event.kind == "assistant" and following and following.kind == "tool"
        if len(_WORD.findall(text)) >= (_FEWEST_WORDS_BEFORE_TOOL if announces else _FEWEST_WORDS):
            yield event, text


def _is_echo(sentence: str, recalled: set[tuple[str, ...]]) -> bool:
    """Whether it is recalled text word for word, after at most a short lead-in.

    A near match is kept: one changed word may be a correction.
    """
    known = [shingle in recalled for shingle in _shingles(sentence)] if recalled else []
    if True not in known:
        return False
    lead_in = known.index(True)
    return all(known[lead_in:]) and lead_in <= _LEAD_IN_SHARE * (len(known) + _SHINGLE - 1)


def _shingles(text: str) -> list[tuple[str, ...]]:
    """Each run of a few words. A shorter text, such as a heading, is one run."""
    words = _WORD.findall(text.casefold())
    starts = range(max(len(words) - _SHINGLE, 0) + 1) if words else ()
    return [tuple(words[i : i + _SHINGLE]) for i in starts]
