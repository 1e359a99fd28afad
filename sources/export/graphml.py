"""GraphML, for Gephi, yEd, Cytoscape and NetworkX."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from xml.sax.saxutils import escape, quoteattr

from ...migrations import schema
from ...store.records import Handle, Row
from .snapshot import Snapshot

OPENING = '<?xml version="1.0" encoding="UTF-8"?>\n<!-- Knowledge Kernel export -->\n'

_TYPES = {"INT64": "long", "DOUBLE": "double", "BOOLEAN": "boolean"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LABEL_COLUMNS = ("name", "title", "value", "text", "type")
_LABEL_CHARS = 80


def graphml(snapshot: Snapshot) -> Iterator[bytes]:
    """Every node and edge has its table in ``_table`` and a short ``label`` to draw."""
    return (_NOT_XML.sub("\ufffd", part).encode() for part in _parts(snapshot))


def _parts(snapshot: Snapshot) -> Iterator[str]:
    yield OPENING + '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    # One column name may have different types in two tables, and then needs a key for each.
    keys = {(owner, name, "string") for owner in ("node", "edge") for name in ("_table", "label")}
    for table in schema().values():
        keys |= {_key(table.name, column) for column in table.columns}
    for owner, name, type in sorted(keys):
        described = f'for="{owner}" attr.name="{name}" attr.type="{type}"'
        yield f'<key id="{owner}.{name}.{type}" {described}/>\n'
    yield '<graph edgedefault="directed">\n'
    for node, row in snapshot.nodes.items():
        yield f"<node id={_name(node)}>{_data('node', node.table, row)}</node>\n"
    for key, row in snapshot.edges.items():
        ends = f"source={_name(key.source)} target={_name(key.target)}"
        yield f"<edge {ends}>{_data('edge', key.table, row)}</edge>\n"
    yield "</graph>\n</graphml>\n"


def _key(table: str, column: str) -> tuple[str, str, str]:
    described = schema()[table]
    type = _TYPES.get(described.columns[column], "string")
    return "edge" if described.ends else "node", column, type


def _name(node: Handle) -> str:
    return quoteattr(f"{node.table}:{node.id}")


def _data(owner: str, table: str, row: Row) -> str:
    label = next((str(row[column]) for column in _LABEL_COLUMNS if column in row), table)
    values = {f"{owner}._table.string": table, f"{owner}.label.string": label[:_LABEL_CHARS]}
    values |= {".".join(_key(table, column)): _text(value) for column, value in row.items()}
    # A bare carriage return would be read back as a line feed.
    escaped = {key: escape(text, {"\r": "&#13;"}) for key, text in values.items()}
    return "".join(f'<data key="{key}">{text}</data>' for key, text in escaped.items())


def _text(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
