"""Anchors, which tie knowledge to the code as it was, and memories that replace others."""

from .steps import FLAG, KEY, PATH, PROSE, TIME, edges, many, nodes

STEPS = [
    nodes(
        "Anchor",
        scope=KEY,
        holder_id=KEY,
        path=PATH,
        symbol=PATH,
        cited=FLAG,
        fingerprint=KEY,
        blob=KEY,
        head=KEY,
        at=TIME,
    ),
    nodes("Run", stale_seen=many(KEY)),
    nodes("Receipt", made_stale=many(PROSE)),
    edges("ANCHORED_TO", ("Memory", "Anchor"), ("Claim", "Anchor")),
    edges("REPLACES", ("Memory", "Memory")),
]
