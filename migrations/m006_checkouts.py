"""Runs and mirrors belong to a checkout, and a receipt says why work is not verified."""

from .steps import FLAG, KEY, PATH, PROSE, REFERENCE, TIME, many, nodes

STEPS = [
    nodes("Task", late_outputs=many(PATH)),
    nodes(
        "Run",
        checkout=KEY,
        former_holders=many(REFERENCE),
        inputs_seen=many(PATH),
        eval_stamp=KEY,
    ),
    nodes("Mirror", checkout=KEY),
    nodes("Receipt", reason=PROSE, judges=many(PATH)),
    nodes(
        "ForbiddenChange",
        task_id=KEY,
        checkout=KEY,
        path=PATH,
        before=KEY,
        after=KEY,
        novel=FLAG,
        why=PROSE,
        at=TIME,
    ),
]
