"""Lessons that need no task: users' corrections, mistaken commands and recurring failures."""

from .steps import KEY, PATH, PROSE, REFERENCE, TIME, edges, many, nodes

STEPS = [
    nodes(
        "Lesson",
        kind=KEY,
        scope=KEY,
        status=KEY,
        code=PROSE,
        paths=many(PATH),
        sessions=many(KEY),
        clean_sessions=many(KEY),
        replaces=many(KEY),
        rule_id=KEY,
        ended_at=TIME,
        decided_by=REFERENCE,
        reason=PROSE,
    ),
    edges("ANCHORED_TO", ("Lesson", "Anchor")),
]
