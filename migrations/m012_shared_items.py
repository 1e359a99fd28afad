"""What the store knows about each thing that has a file in ``.kk/knowledge/``."""

from .steps import FLAG, INTEGER, JSON, KEY, PATH, REFERENCE, TIME, many, nodes

STEPS = [
    nodes(
        "SharedItem",
        key=many(KEY),
        paths=many(PATH),
        blob=KEY,
        accepted=many(KEY),
        untracked_in=KEY,
        first_name=REFERENCE,
        own=JSON,
        own_blob=KEY,
        pending=FLAG,
        checkout=KEY,
        head=KEY,
        over=many(KEY),
        earlier_commits=many(KEY),
        revision=INTEGER,
        at=TIME,
    )
]
