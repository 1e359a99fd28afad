"""Keeping secrets out of what is stored."""

from typing import Any

from ..migrations.steps import Text
from ..protocol.errors import KernelError
from ..protocol.redaction import PRIVATE, Spared, redact
from ..store.draft import Draft
from ..store.records import Row
from ..store.texts import edited, edited_json, edited_value
from ..workspace.known_secrets import KnownSecrets

_HOW_TO_INSIST = "; --keep-secrets stores it as it is"


class Screen:
    """What every row of one commit passes on its way into the store.

    A secret that ``is_stored`` finds in the store was let in on purpose, and may be copied.
    """

    def __init__(self, known: KnownSecrets, is_stored: Spared) -> None:
        self._known, self._is_stored = known, is_stored
        self._named: dict[str, tuple[str, list[str]]] = {}

    def __call__(self, draft: Draft, table: str, row: Row) -> Row:
        """The row with secrets redacted from its prose. One in a name or a command is refused."""

        def screen(column: str, holds: Text, text: str) -> str:
            # The address of a fetched page stands where a file's path would.
            if holds.role == "key" or (holds.role == "path" and "://" not in text):
                return text
            text, kinds = redacted_column(self._known, holds, text, self._is_stored)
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

    def redact(self, text: str, name: str) -> tuple[str, list[str]]:
        """A value that is a secret only because of its name stays one for the whole commit.

        That keeps a claim's value out of the proposal that would set it.
        """
        redacted = self._named.get(text) or self._known.redact(text, name)
        if name and redacted[1]:
            self._named[text] = redacted
        return redacted


def screened(draft: Draft, text: str, keep: bool = False, *, name: str = "") -> str:
    """The text as it will be stored, for a rule that compares it or derives an id from it.

    ``name`` is what the text is the value of. With ``keep`` the caller has insisted, and nothing
    more in this draft is screened.
    """
    if keep:
        draft.screen = None
        return text
    screen = draft.screen
    text, kinds = screen.redact(text, name) if isinstance(screen, Screen) else redact(text)
    _notify(draft.notices, kinds, _HOW_TO_INSIST)
    return text


def screened_value(known: KnownSecrets, value: Any, notices: list[str]) -> Any:
    """A JSON value with its secrets redacted, for one that is judged or stored in parts."""
    editor = _Editor(known, lambda _: False)
    value = edited_value(value, editor)
    _notify(notices, editor.kinds, _HOW_TO_INSIST)
    return value


def screened_reply(known: KnownSecrets, reply: dict[str, Any]) -> dict[str, Any]:
    """A reply without the project's known secrets.

    What it quotes from the checkout, such as a signature or a cited passage, was never stored,
    and so has passed no ``Screen``.
    """
    if not known.knows_any:
        return reply
    texts: list[str] = []
    edited_value(reply, lambda text, _: texts.append(text) or text)
    # One search of all its texts is much faster than a search of each.
    if known.without_known(joined := "\0".join(texts)) == joined:
        return reply
    return edited_value(reply, lambda text, _: known.without_known(text))


def redacted_column(
    known: KnownSecrets, holds: Text, text: str, spared: Spared = lambda _: False
) -> tuple[str, list[str]]:
    """A column's text without its secrets, and their kinds. JSON stays valid."""
    editor = _Editor(known, spared)
    is_json = holds.role == "json" or (holds.role == "command" and text.startswith("{"))
    return edited_json(text, editor) if is_json else editor(text, ""), editor.kinds


class _Editor:
    """Redacts strings, each with the JSON key that it stands under, and collects the kinds."""

    def __init__(self, known: KnownSecrets, spared: Spared) -> None:
        self._known, self._spared = known, spared
        self.kinds: list[str] = []

    def __call__(self, text: str, key: str) -> str:
        text, kinds = self._known.redact(text, key, self._spared)
        self.kinds += kinds
        return text


def _notify(notices: list[str], kinds: list[str], remedy: str = "") -> None:
    for kind in kinds:
        what = "a private passage" if kind == PRIVATE else f"what looks like a secret ({kind})"
        if not any(notice.startswith(f"Redacted {what}") for notice in notices):
            notices.append(f"Redacted {what}{remedy}.")
