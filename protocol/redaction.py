"""Taking secrets and private passages out of text."""

import re
from collections.abc import Callable, Iterable, Iterator

from .secret_names import is_secret_under
from .secret_patterns import find_secrets
from .secret_values import Secret

PRIVATE = "private passage"

#: Given the value of a secret, whether it may stay.
Spared = Callable[[str], bool]

_SHORTEST = 6
# A tag in backticks is being talked about.
_PRIVATE_TAG = re.compile(r"(?<!`)<(/?)private ?>|<(/?)private ?>(?!`)", re.IGNORECASE)


def redact(text: str) -> tuple[str, list[str]]:
    """The text with ``[redacted KIND]`` for each secret, and the kinds that were found.

    It knows no project. Where there is one, ``Context.secrets`` also finds the values seen there.
    """
    return replace_secrets(text, found) if (found := secrets_in(text)) else (text, [])


def secrets_in(text: str, name: str = "") -> list[Secret]:
    """``name`` is what the whole text is the value of, such as a JSON key or a claim's slot."""
    found = [*private_passages(text), *find_secrets(text)] if len(text) >= _SHORTEST else []
    if name and not found and is_secret_under(name, text):
        return [Secret(0, len(text), "secret value")]
    return found


def replace_secrets(
    text: str, secrets: Iterable[Secret], *, keep_lines: bool = False
) -> tuple[str, list[str]]:
    """Secrets that overlap become one. With ``keep_lines``, what follows keeps its line number."""
    joined: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if joined and secret.start < joined[-1].stop:
            joined[-1] = joined[-1]._replace(stop=max(joined[-1].stop, secret.stop))
        else:
            joined.append(secret)
    pieces, end = list[str](), 0
    for start, stop, kind in joined:
        breaks = "\n" * text.count("\n", start, stop) if keep_lines else ""
        pieces += [text[end:start], f"[redacted {kind}]{breaks}"]
        end = stop
    return "".join([*pieces, text[end:]]), list(dict.fromkeys(secret.kind for secret in joined))


def without_long_secrets(text: str) -> str:
    """The text without private passages and keys, for a reader that will cut it into parts.

    Once cut, they would no longer be recognised. Every other line keeps its number.
    """
    keys = find_secrets(text) if "PRIVATE KEY" in text else []
    found = [*private_passages(text), *(key for key in keys if key.kind == "private key")]
    return replace_secrets(text, found, keep_lines=True)[0]


def private_passages(text: str) -> Iterator[Secret]:
    """What stands between ``<private>`` and ``</private>``, with the tags."""
    opened: list[re.Match[str]] = []
    for tag in _PRIVATE_TAG.finditer(text) if "<" in text else ():
        if not (tag[1] or tag[2]):
            opened.append(tag)
        elif opened:
            yield Secret(opened.pop().start(), tag.end(), PRIVATE)
    for tag in opened:
        # A passage that was never closed runs to the end. A lone tag among the words of a sentence
        # is none: somebody mentions it, or a log of macOS has it in place of a value.
        before, after = text[max(tag.start() - 2, 0) : tag.start()], text[tag.end() : tag.end() + 1]
        if after.isalnum() or before[-1:] in "\n" or before in (". ", "! ", "? "):
            yield Secret(tag.start(), len(text), PRIVATE)
            return
