"""What happened in a session, in terms that belong to no harness, and what was said in it."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import chain
from typing import Any, Literal, cast

from ....ontology.dates import parse_time
from ....protocol.errors import KernelError
from ....protocol.injected import CLOSE, OPEN

_CALLS_KERNEL = re.compile(
    r"knowledge[-_]kernel(?:_|$)|(?:(?<![\w.-])|\\n)kk(?: +|[\\\"', ]{3,6})(?:--?)?[a-z]"
)
_OPENING_TAG = re.compile(r"\s*<([\w-]+)(?: [^>\n]*)?>")
_SENTENCE = re.compile(r"(?<=[.!?])(?=\s)|(?<=[\n。！？])")
# Scripts without spaces count by the character.
_WORD = re.compile(r"[\u2e80-\u9fff\u0e00-\u0e7f]|[^\W_]+")

_FEWEST_WORDS_OF_AN_ANSWER = 3
#: Shorter text before a tool call only announces the call.
_FEWEST_WORDS_BEFORE_TOOL = 30
_SHINGLE = 4
_LEAD_IN_SHARE = 0.4


#: Runs of words, each with the first line that has it.
Shingles = dict[tuple[str, ...], int]


@dataclass(frozen=True, eq=False)
class Event:
    """``recalled`` is text that the kernel gave the model, and ``tool`` is any call of a tool.

    The text of ``ran`` is a shell command, that of ``edited`` is a path, and that of ``slash`` is
    one of the harness's commands that the user typed alone. That of ``fetched`` is an address.
    """

    kind: Literal["user", "slash", "assistant", "tool", "ran", "edited", "fetched", "recalled"]
    text: str
    line: int
    session: str | None = None
    at: datetime | None = None
    #: It stays the same when a resumed session copies the line into another file.
    key: str = ""
    #: The user has since rewound the conversation to before it.
    rewound: bool = False
    #: The user said it in the middle of a turn, as in answer to a question.
    is_aside: bool = False
    folder: str = ""
    branch: str = ""
    #: What a command printed, the hunks of an edit, or what was fetched.
    output: str = ""
    exit_code: int | None = None


def asides(said: Iterable[str], where: tuple[Any, ...]) -> Iterator[Event]:
    """``where`` has the fields that follow an event's text."""
    return (replace(Event("user", text, *where), is_aside=True) for text in said)


def messages(events: list[Event], recalled: Shingles) -> Iterator[tuple[Event, str]]:
    """What the user and the agent said, less the sentences in which the agent repeats the kernel.

    ``recalled`` has what the kernel said before these events, and gains what it says in them.
    """
    events = [event for event in events if event.kind not in ("ran", "edited", "fetched")]
    for event, following in zip(events, [*events[1:], None], strict=False):
        text, given = _split_off_frames(event.text)
        if event.kind == "recalled":
            given = event.text
        for shingle in chain(_shingles(given), *map(_shingles, _SENTENCE.split(given))):
            recalled.setdefault(shingle, event.line)
        if event.kind == "user" and text.strip():
            yield event, text.strip()
        elif event.kind == "assistant":
            text = "".join(s for s in _SENTENCE.split(text) if not _is_echo(s, recalled))
            announces = following and following.kind == "tool"
            fewest = _FEWEST_WORDS_BEFORE_TOOL if announces else _FEWEST_WORDS_OF_AN_ANSWER
            if len(_WORD.findall(text)) >= fewest:
                yield event, text.strip()


def _split_off_frames(text: str) -> tuple[str, str]:
    """The text outside the kernel's frames, and the text inside them."""
    outside, inside, at = list[str](), list[str](), 0
    while (start := text.find(f"{OPEN}\n", at)) >= 0 and (stop := text.find(CLOSE, start)) >= 0:
        outside.append(text[at:start])
        inside.append(text[start + len(OPEN) : stop])
        at = stop + len(CLOSE)
    return "".join([*outside, text[at:]]), "\n".join(inside)


def _is_echo(sentence: str, recalled: Shingles) -> bool:
    """Whether it is recalled text word for word, after at most a short lead-in.

    A near match is kept, because one changed word may be a correction.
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


# What the readers of all harnesses use


def unwrapped(text: str, tags: Collection[str]) -> str:
    """The text without the elements that a harness has put before and after it.

    A tag among the user's words, or one that is never closed, is the user's own.
    """
    start, stop = 0, len(text.rstrip())
    while (tag := _OPENING_TAG.match(text, start)) and tag[1] in tags:
        if (end := text.find(closing := f"</{tag[1]}>", tag.end())) < 0:
            break
        start = end + len(closing)
    while name := next((t for t in tags if text.endswith(f"</{t}>", start, stop)), None):
        if (opening := text.rfind(f"<{name}>", start, stop)) < 0:
            break
        stop = opening
        while stop > start and text[stop - 1].isspace():
            stop -= 1
    return text[start:stop].strip()


def inside(text: str, tag: str) -> str | None:
    """What stands between the first opening of the tag and its last closing."""
    _, opened, rest = text.partition(f"<{tag}>")
    content, closed, _ = rest.rpartition(f"</{tag}>")
    return content.strip() if opened and closed else None


def answer_text(question: Any, answer: Any) -> str:
    """The user's answer, followed by the agent's question, without which it may mean nothing."""
    said = ", ".join(filter(None, strings(answer)))
    return f"{said} (in answer to: {question})" if said and as_text(question) else said


def calls_kernel(*values: Any) -> bool:
    """Whether a tool's name or its command shows that the call went to the kernel."""
    return any(map(_CALLS_KERNEL.search, strings(list(values))))


def kernel_reply(value: Any, line: int) -> Event:
    # A harness may hold the reply as JSON inside a string.
    return Event("recalled", re.sub(r"\\+[nt]", "\n", "\n".join(strings(value))), line)


def frames_in(value: Any, line: int) -> Iterator[Event]:
    """What a hook gave the model, wherever in the value it stands."""
    given = (_split_off_frames(text)[1] for text in strings(value) if OPEN in text)
    return (Event("recalled", text, line) for text in given)


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in as_object(value).values() or as_list(value):
            yield from strings(item)


def blocks(content: Any) -> list[dict[str, Any]]:
    """A message's content is a text, a block or a list of either."""
    items = as_list(content) if isinstance(content, list) else [content]
    return [{"type": "text", "text": i} if isinstance(i, str) else as_object(i) for i in items]


def texts(content: Any) -> list[str]:
    return [as_text(block.get("text")) for block in blocks(content) if not block.get("thought")]


def parsed(text: Any) -> dict[str, Any]:
    """The JSON object that a string holds, or an empty one."""
    with suppress(ValueError, RecursionError):
        return as_object(json.loads(as_text(text)))
    return {}


def as_object(value: Any) -> dict[str, Any]:
    return cast(dict[str, Any], value) if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return cast(list[Any], value) if isinstance(value, list) else []


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_number(value: Any) -> int | None:
    return value if type(value) is int else None


def as_time(value: Any) -> datetime | None:
    with suppress(KernelError):
        return parse_time(str(value), relative=False) if value else None
    return None
