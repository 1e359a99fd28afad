"""Taking a text out of past commits, each column in the way that its declaration allows."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence, Set
from functools import partial
from typing import Any

from ..migrations import schema
from ..migrations.steps import Text
from ..operations import SHARED
from ..protocol.redaction import PRIVATE, secrets_in
from ..protocol.secret_values import is_distinctive, is_made_up, password_like_words
from ..store.changes import ChangeSet
from ..store.records import Audit, Row
from ..store.texts import edited, edited_json
from .anchors.records import Anchor
from .fields import MAX_NAME_CHARACTERS
from .lessons import Lesson
from .records import Assertion, Claim, Memory, Proposal, stated_by
from .turns import FEWEST_WORDS, Turn, without_lines_citing

ERASED = "[erased]"
# A shorter text, such as "30", is found in other records by chance and not as a quotation.
MIN_QUOTED_CHARACTERS = 8
_ESCAPED_SPACE = r"\\+[nrt]"
_GAP = rf"(?:\s|{_ESCAPED_SPACE})+"

_BLANKS: dict[str, Row] = {
    Memory.table: {"text": ERASED, "status": "erased"}
    | dict.fromkeys(("hints", "heading", "tags")),
    Claim.table: {"value": ERASED, "reason": None, "check": None},
    Assertion.table: {"text": ERASED, "source": None},
    Lesson.table: {"text": ERASED, "status": "erased"}
    | dict.fromkeys(("command", "resolution", "code", "paths", "reason")),
    Turn.table: {c: None for c, holds in schema()[Turn.table].texts.items() if holds.role != "key"}
    | {"prompt": ERASED, "status": "erased", "blobs": None, "outcomes": None},
    "Approval": {"action": ERASED, "why": ERASED} | dict.fromkeys(("diff", "reason")),
    Anchor.table: {"path": ERASED} | dict.fromkeys(("symbol", "fingerprint", "blob", "head")),
    Proposal.table: {"arguments": "{}", "summary": ERASED, "quote": None, "status": "rejected"},
}
#: These rows are blanked with the record whose id they have in this column.
_OWNERS = {Anchor.table: "holder_id", "Approval": "turn_id"}
# What somebody stated is not altered on account of another record. It can be erased on its own.
_STATED = {Memory.table: "text", Claim.table: "value", Assertion.table: "text"}
_KERNELS_OWN_MEMORIES = ("task", "diagnostic", "observation")
_QUOTE_AN_AGENT = ("Checkpoint", Audit.table, Turn.table)
_ABOUT_A_LOGIN = re.compile(
    r"\b(?:pass(?:word|phrase)|(?:log|sign)[ -]?in|credential)", re.IGNORECASE
)


def quotable(nodes: Sequence[Memory | Claim | Assertion | Lesson | Turn]) -> set[str]:
    """The texts to look for in other records.

    Whole turns bring words such as "continue" with them, which other records hold by chance.
    """
    texts = set(map(stated_by, nodes))
    if any(isinstance(node, Turn) for node in nodes):
        return {t for t in texts if len(t.split()) >= FEWEST_WORDS or password_like_words(t)}
    return texts


class Quotations:
    """Finds texts in others, whatever their case and spacing, also as JSON spells them."""

    def __init__(self, texts: Iterable[str]) -> None:
        stripped = (text.strip() for text in texts)
        long = {t for t in stripped if len(t) >= MIN_QUOTED_CHARACTERS or is_distinctive(t)}
        # A record may hold the text inside JSON, and a file may hold that inside JSON.
        forms = _also_escaped(_also_escaped(long - {ERASED}))
        self._forms = [(_plain(form), form) for form in sorted(forms, key=len, reverse=True)]
        # A key or a slot spells a name with other marks between its words, or with none.
        words = (re.findall(r"[^\W_]+", text) for text in long - {ERASED})
        self._names = [
            re.compile(r"[\W_]*".join(name), re.IGNORECASE)
            for name in words
            if MIN_QUOTED_CHARACTERS <= len("".join(name)) <= MAX_NAME_CHARACTERS
        ]

    def are_in(self, text: str | bytes) -> bool:
        if not self._forms:
            return False
        plain = _plain(text if isinstance(text, str) else text.decode(errors="replace"))
        return any(form in plain for form, _ in self._forms)

    def cut_from(self, text: str) -> str:
        plain = _plain(text)
        for form in (form for plain_form, form in self._forms if plain_form in plain):
            text = text.replace(form, ERASED)
            if _plain(form) in _plain(text):
                loosely = _GAP.join(map(re.escape, form.split()))
                text = re.sub(loosely, ERASED, text, flags=re.IGNORECASE)
        return text

    def name_is_in(self, text: str) -> bool:
        return any(spelling.search(text) for spelling in self._names)

    def cut_from_name(self, name: str) -> str:
        for spelling in self._names:
            name = spelling.sub(ERASED, name)
        return self.cut_from(name)


class Repetitions:
    """The secrets in erased texts, which others may have repeated without the words around them."""

    def __init__(self, nodes: Iterable[Memory | Claim | Assertion | Lesson | Turn]) -> None:
        #: What is known to be a secret. It is cut out wherever it stands.
        self.secrets: set[str] = set()
        guesses = defaultdict[str, set[str]](set)
        for node in nodes:
            text = stated_by(node)
            found = secrets_in(text, node.slot if isinstance(node, Claim) else "")
            self.secrets |= {text[s.start : s.stop] for s in found if s.kind != PRIVATE}
            if _ABOUT_A_LOGIN.search(text):
                self.secrets.update(filter(is_made_up, password_like_words(text)))
            if isinstance(node, Memory) and node.session:
                guesses[node.session] |= password_like_words(text)
        self.secrets = set(filter(is_distinctive, self.secrets))
        self._everywhere = Quotations(self.secrets)
        self._all = Quotations(self.secrets.union(*guesses.values()))
        self._by_session = {session: Quotations(words) for session, words in guesses.items()}

    def any_in(self, text: str) -> bool:
        return self._all.are_in(text)

    def cut_from(self, table: str, row: Row, text: str) -> str:
        """A word that only may be a password is cut from its session, turns and checkpoints."""
        for session, words in self._by_session.items():
            if row.get("session") == session or table in _QUOTE_AN_AGENT:
                text = words.cut_from(text)
        return self._everywhere.cut_from(text)


class Scrubber:
    """Edits one past commit at a time, and notes what it left and what it put out of action.

    ``blanked`` are the records that are erased whole. With ``keep_names``, references stay.
    ``copies`` are the turns, each with a column, that hold all or part of an erased text.
    ``sessions`` have an erased turn, and lose the lessons that only their commands taught.
    """

    def __init__(
        self,
        scope: str,
        quotations: Quotations,
        blanked: Collection[str],
        repetitions: Repetitions,
        *,
        keep_names: bool,
        copies: Collection[tuple[str, str]] = (),
        sessions: Set[str] = frozenset(),
    ) -> None:
        self._copies, self._sessions = copies, sessions
        self._scope, self._quotations, self._blanked = scope, quotations, blanked
        self._repetitions, self._keep_names = repetitions, keep_names
        #: The ids of what states the text in its own right.
        self.holders: set[str] = set()
        #: The columns, as ``Table.column``, in which the text had to stay.
        self.left_in: set[str] = set()
        #: By id, the commands of a record's last version that were replaced.
        self.disabled: dict[str, set[str]] = {}
        #: The records that go by another name now.
        self.renamed: set[str] = set()

    def __call__(self, changes: ChangeSet) -> bool:
        changed = False
        tables: list[dict[Any, Row]] = [changes.nodes, changes.edges]
        for rows in tables:
            for key, row in rows.items():
                if (new := self._scrubbed(key.table, row)) != row:
                    rows[key] = {name: value for name, value in new.items() if value is not None}
                    changed = True
        for gone in changes.removed_nodes:
            self.disabled.pop(gone.id, None)
        return changed

    def _scrubbed(self, table: str, row: Row) -> Row:
        id = row.get("id", "")
        if table == Turn.table:
            row = row | {c: ERASED for turn, c in self._copies if turn == id and row.get(c)}
            cited = {*self._blanked, *(turn for turn, _ in self._copies)}
            if told := row.get("told"):
                row = row | {"told": without_lines_citing(cited, told, ERASED)}
        if self._is_blanked(table, row):
            row = row | {c: v for c, v in _BLANKS[table].items() if v is not None or c in row}
        elif table == Audit.table:
            if any(blanked in row.get("reply", "") for blanked in self._blanked):
                row = row | {"reply": None}
        elif self._scope != SHARED and row.get("scope", SHARED) not in (self._scope, SHARED):
            return row  # Another agent cannot have quoted what it could not see.
        self.disabled.pop(id, None)
        row = edited(
            table, row, lambda column, holds, text: self._text(table, row, column, holds, text)
        )
        if table == Proposal.table and id in self.disabled and row["status"] == "pending":
            return row | {"status": "rejected"}
        return row

    def _is_blanked(self, table: str, row: Row) -> bool:
        # Each row is judged, since a lesson that was removed is still in the journal's past.
        is_of_commands = table == Lesson.table and row.get("kind") in ("command", "failure")
        if is_of_commands and row.get("sessions") and self._sessions >= set(row["sessions"]):
            return True
        return table in _BLANKS and row.get(_OWNERS.get(table, "id")) in self._blanked

    def _text(self, table: str, row: Row, column: str, holds: Text, text: str) -> str:
        if holds.role == "reference":
            return self._reference(table, row, column, text)
        if column == "made_stale" and (holder := text.partition("\t")[0]) in self._blanked:
            return f"{holder}\t{ERASED}"  # The reason would name the file that it cited.
        if holds.role in ("prose", "json") and self._repetitions.any_in(text):
            cut = partial(self._repetitions.cut_from, table, row)
            text = edited_json(text, lambda s, _: cut(s)) if holds.role == "json" else cut(text)
        if (table, column) == (Audit.table, "reply") and self._quotations.name_is_in(text):
            return edited_json(text, lambda string, _: self._quotations.cut_from_name(string))
        if not self._quotations.are_in(text):
            return text
        id = row.get("id", "")
        if _STATED.get(table) == column and row.get("kind") not in _KERNELS_OWN_MEMORIES:
            self.holders.add(id)
            return text
        if holds.role == "key":
            self.left_in.add(f"{table}.{column}")
            return text
        if holds.role == "command":
            self.disabled.setdefault(id, set()).add(column)
            return holds.stand_in
        if holds.role == "json":
            return edited_json(text, lambda string, _: self._quotations.cut_from(string))
        return self._quotations.cut_from(text)

    def _reference(self, table: str, row: Row, column: str, name: str) -> str:
        if (cut := self._quotations.cut_from_name(name)) == name:
            return name
        if self._keep_names:
            self.left_in.add(f"{table}.{column}")
            return name
        if column == "name":
            self.renamed.add(row["id"])
        return cut


def _plain(text: str) -> str:
    return " ".join(re.sub(_ESCAPED_SPACE, " ", text).lower().split())


def _also_escaped(texts: set[str]) -> set[str]:
    return texts | {json.dumps(t, ensure_ascii=only)[1:-1] for t in texts for only in (True, False)}
