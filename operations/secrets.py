"""Keeping secrets out of what is stored."""

from collections.abc import Callable
from typing import Any

from ..migrations.steps import Text
from ..protocol.errors import KernelError
from ..protocol.redaction import Spared, may_hold_secret, redact
from ..store.draft import Draft
from ..store.records import Row
from ..store.texts import edited, edited_json, edited_value

_HOW_TO_INSIST = "; --keep-secrets stores it as it is"


def screened(draft: Draft, text: str, keep: bool = False) -> str:
    """The text as it will be stored, for a rule that compares it or derives an id from it.

    With ``keep`` the caller has insisted, and nothing more in this draft is screened.
    """
    if keep:
        draft.screen = None
        return text
    text, kinds = redact(text)
    _notify(draft.notices, kinds, _HOW_TO_INSIST)
    return text


def screened_value(value: Any, notices: list[str]) -> Any:
    """A JSON value with its secrets redacted, for one that is judged or stored in parts."""
    kinds: list[str] = []
    value = edited_value(value, _member_redactor(kinds, lambda _: False))
    _notify(notices, kinds, _HOW_TO_INSIST)
    return value


def screen_row(is_stored: Spared, draft: Draft, table: str, row: Row) -> Row:
    """The row with secrets redacted from its prose. One in a name or a command is refused.

    A secret that the store holds already was let in on purpose, and may be copied.
    """

    def screen(column: str, holds: Text, text: str) -> str:
        if holds.role in ("key", "path") or not may_hold_secret(text):
            return text
        kinds: list[str] = []
        redactor = _member_redactor(kinds, is_stored)
        is_json = holds.role == "json" or (holds.role == "command" and text.startswith("{"))
        text = edited_json(text, redactor) if is_json else redactor(text, "")
        if kinds and holds.role in ("reference", "command"):
            raise KernelError(
                "secret_refused",
                f"What looks like a secret ({kinds[0]}) is in this {table.lower()}'s {column}. "
                "Redacting it would change the meaning, so nothing was stored.",
                hint="Leave it out. A command can read it from a file or from the environment.",
            )
        _notify(draft.notices, kinds)
        return text

    return edited(table, row, screen)


def _member_redactor(kinds: list[str], spared: Spared) -> Callable[[str, str], str]:
    """Redacts a string, which may be a secret only because of the JSON key that it stands under."""

    def edit(text: str, key: str) -> str:
        text, found = redact(text, spared)
        if key and not found and may_hold_secret(member := f"{key}: {text}"):
            member, found = redact(member, spared)
            text = member.removeprefix(f"{redact(key, spared)[0]}: ")
        kinds.extend(found)
        return text

    return edit


def _notify(notices: list[str], kinds: list[str], remedy: str = "") -> None:
    for kind in kinds:
        said = f"Redacted what looks like a secret ({kind})"
        if not any(notice.startswith(said) for notice in notices):
            notices.append(f"{said}{remedy}.")
