"""CSV and TSV with one claim, link or memory in each row."""

import unicodedata
from collections.abc import Mapping, Sequence

from ....ontology.dates import date_order
from ....ontology.records import ClaimKind
from ....protocol.errors import KernelError
from ....protocol.problems import Problem
from ....workspace.text import read_text
from ...formats.tables import Table, parse_table
from ..candidate import TABLES, Candidate
from ..contents import Contents, FoundClaim, FoundLink
from ..registry import KnowledgeFormat
from ..values import Fields
from .memories import memory_from

_KINDS: tuple[ClaimKind, ...] = ("attribute", "constraint")
_ENTITY = ("entity", "entity_name", "subject")
_KEY = ("key", "claim_key", "attribute", "property")
_SLOT = ("slot", "path")
_VALUE = ("value", "claim_value")
_SINCE = ("valid_from", "since", "at", "date")
_FROM = ("from", "source", "from_entity", "source_entity")
_TYPE = ("type", "link_type", "relation", "relation_type", "relationship")
_TO = ("to", "target", "to_entity", "target_entity")


class Tables(KnowledgeFormat):
    name = "table"
    fallback = 1

    def recognises(self, file: Candidate) -> bool:
        if file.suffix in TABLES:
            return _parse(file.head_text, file, memories=file.named) is not None
        # Spreadsheets save their tab-separated and "Unicode text" files as .txt.
        saved_as_text = file.named and file.suffix in ("", ".txt")
        return saved_as_text and _parse(file.head_text.partition("\n")[0], file, False) is not None

    def read(self, file: Candidate) -> Contents:
        table = _parse(read_text(file.path), file, memories=True)
        if table is None:
            raise KernelError(
                "unknown_columns",
                f"{file.uri} has no header row that names claims, links or memories.",
                hint="Claims need the columns entity, key and value; links need from, type and "
                "to; memories need text and one more column, such as ref.",
            )
        contents = Contents(problems=list(table.problems))
        order = date_order({row.cells.get(name, "") for row in table.rows for name in _SINCE})
        for row in table.rows:
            try:
                _add(contents, Fields(row.cells, order), row.cells, row.line)
            except KernelError as error:
                contents.problems.append(Problem.of(error, file.uri, row.line))
        return contents


def _parse(text: str, file: Candidate, memories: bool) -> Table | None:
    def is_header(columns: Sequence[str]) -> bool:
        return _has_claims(columns) or _has_links(columns) or (memories and "text" in columns)

    return parse_table(text, name=file.uri, is_header=is_header)


def _has_claims(columns: Sequence[str]) -> bool:
    return all(set(names) & set(columns) for names in (_ENTITY, _KEY + _SLOT, _VALUE))


def _has_links(columns: Sequence[str]) -> bool:
    return all(set(names) & set(columns) for names in (_FROM, _TYPE, _TO))


def _add(contents: Contents, fields: Fields, cells: Mapping[str, str], line: int) -> None:
    claims, links = _has_claims(list(cells)), _has_links(list(cells))
    if links and (not claims or fields.text(*_TO)):
        contents.links.append(_link(fields, line))
    elif claims:
        contents.claims.append(_claim(fields, line))
    else:
        contents.memories.append(memory_from(fields, line))


def _link(fields: Fields, line: int) -> FoundLink:
    return FoundLink(
        source=fields.required(*_FROM),
        type=unicodedata.normalize("NFKC", fields.required(*_TYPE)).rstrip("."),
        target=fields.required(*_TO),
        line=line,
        confidence=fields.share("confidence"),
        strength=fields.share("strength"),
        reason=fields.text("reason"),
    )


def _claim(fields: Fields, line: int) -> FoundClaim:
    entity = fields.required(*_ENTITY)
    slot = fields.text(*_SLOT)
    if slot is None or fields.text(*_KEY):
        parts = fields.text("aspect"), fields.text("group", "group_key"), fields.required(*_KEY)
        slot = "/".join((part or "general").replace("/", " ") for part in parts)
    return FoundClaim(
        entity=entity,
        slot=slot,
        value=fields.required(*_VALUE),
        line=line,
        kind=fields.choice("kind", _KINDS, "attribute"),
        confidence=fields.share("confidence"),
        valid_from=fields.time(*_SINCE),
    )
