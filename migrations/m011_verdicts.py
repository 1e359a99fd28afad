"""Verdicts go test by test, and one table holds every decision of the operator."""

from .steps import COMMAND, INTEGER, KEY, PATH, PROSE, TIME, edges, many, nodes

STEPS = [
    nodes("Gate", tests_ran=INTEGER, findings=many(PROSE)),
    nodes("Approval", kind=KEY, gate=PATH, basis=KEY, hashes=many(PATH), diff=PROSE),
    nodes(
        "UnacceptedChange",
        task_id=KEY,
        approval_id=KEY,
        checkout=KEY,
        path=PATH,
        before=KEY,
        after=KEY,
        content=KEY,
        added=many(KEY),
        removed=many(KEY),
        commands=many(COMMAND),
        at=TIME,
    ),
    edges("RESTS_ON", ("Receipt", "Approval")),
]
