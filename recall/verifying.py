"""Compares recall's indexes with the graph."""

import numpy as np
import orjson

from ..ontology.records import Claim
from ..store.view import View
from .catalog import Catalog
from .following import RECALLABLE, is_recalled
from .text_index import TextReader

_BATCH = 5000


def disagreements(graph: View, catalog: Catalog, text: TextReader) -> list[str]:
    """Each kind of difference in words, with its first example. Writers must be held back."""
    wrong: list[str] = []
    expected: set[int] = set()
    for kind in RECALLABLE:
        nodes = [node for node in graph.find(kind) if is_recalled(node)]
        for start in range(0, len(nodes), _BATCH):
            batch = [(node, catalog.ids.find(node.id)) for node in nodes[start : start + _BATCH]]
            payloads = text.payloads(row for _, row in batch if row is not None)
            for node, row in batch:
                if row is None or row not in payloads:
                    wrong.append(node.id)
                    continue
                expected.add(row)
                scope = catalog.labels.find(node.scope)
                is_past = isinstance(node, Claim) and node.status != "current"
                if (
                    node.text not in orjson.loads(payloads[row])["text"]
                    or catalog.scope[row] != scope
                    or catalog.audience[row] != (-1 if is_past else scope)
                ):
                    wrong.append(node.id)
    held = np.flatnonzero(catalog.scope[: catalog.count] >= 0).tolist()
    extra = [id for row in held if row not in expected and (id := catalog.ids.strings[row])]
    faults = {"missing or out of date": wrong, "that the graph does not offer": extra}
    return [
        f"Recall's index has {len(ids)} entries {fault}, such as {ids[0]}."
        for fault, ids in faults.items()
        if ids
    ]
