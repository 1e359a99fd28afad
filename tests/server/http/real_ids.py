"""Loaded by schemathesis. Random ids find nothing, so most requests are given real ones."""

import itertools
from functools import cache

import schemathesis

from knowledge_kernel import connect

_calls = itertools.count()
_UNSTARTED = ("start", "edit", "defer", "release", "block", "why")


@cache
def real_values(path):
    """Records of its own for each operation, since many an operation ends what it is given."""
    words, name = path.split("/")[2:], f"thing {next(_calls)}"
    with connect() as kk:
        if words[0] in ("task", "run", "state", "job", "handoff", "message"):
            id = kk.task.create(name).id
            if words[-1] not in _UNSTARTED:
                kk.task.start(id)
                kk.state.set(id, "slice", {"a": 1})
            values = {"id": id, "task": id, "run": id, "name": "slice"}
            if words[0] == "handoff" and words[-1] != "create":
                values["id"] = kk.handoff.create(name, next_steps=["Go on."], task=id).id
            return values
        id = kk.ontology.claim.set(name, "aspect/key", "value").id
        kk.ontology.link.create(name, "uses", f"other {name}")
        if "proposal" in words:
            id = kk.ontology.claim.set(name, "aspect/key", "new", propose=True).id
        elif "assertion" in words:
            id = kk.ontology.assertion.add(name, "Said.").id
    named = {"entity": name, "source": name, "target": f"other {name}", "type": "uses"}
    return {"id": id, "ids": [id], "aspect": "aspect", "slot": "aspect/key", **named}


@schemathesis.hook
def before_call(context, case, kwargs):
    if isinstance(case.body, dict) and next(_calls) % 4:
        real = real_values(case.path)
        case.body = {name: real.get(name, value) for name, value in case.body.items()}
