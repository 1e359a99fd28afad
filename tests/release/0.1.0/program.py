"""A program that was written against release 0.1.0, and must run on every later one. Never edit it.

``begin ENGINE`` makes a project in the current folder and leaves a run under way. ``finish`` ends
that run. The archives beside this file hold what ``begin`` left when release 0.1.0 ran it.
"""

import json
import subprocess
import sys
from pathlib import Path

from knowledge_kernel import KernelError, connect


def command(*words):
    line = [sys.executable, "-m", "knowledge_kernel.cli", *words, "--json"]
    return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def begin(engine):
    command("init", "--backend", "local", "--engine", engine)
    with connect(".", actor="ada") as kk:
        kk.remember("Deploys go out on Tuesdays.", ref="note-1")
        kk.ontology.claim.set("billing", "tax/rate", "19")
        kk.ontology.claim.set("billing", "rules/cents", "Keep whole cents.", kind="constraint")
        kk.ontology.link.create("checkout", "depends_on", "billing")
        terms = {"about": ["billing"], "outputs": ["tax.py"], "checks": ["sh check.sh"]}
        task = kk.task.create("Set the tax rate", **terms).id
        kk.task.start(task)
        kk.state.set(task, "notes", {"step": 1})
        # A paused run's lease does not run down, however long the archive is kept.
        kk.run.pause(task)
    Path("tax.py").write_text("RATE = 19\n")


def finish():
    with connect(".", actor="ada") as kk:
        assert kk.recall("when do we ship?", limit=10, deep=False).results[0].ref == "note-1"
        [task] = kk.task.list(status=["in_progress"]).tasks
        kk.run.resume(task.id)
        assert kk.state.get(task.id, "notes").value == {"step": 1}
        kk.ontology.claim.set("billing", "tax/rate", "21")
        try:
            kk.task.complete(task.id, summary="Set it to 19.")
        except KernelError as error:
            assert error.code == "completion_refused"
        else:
            raise AssertionError("A changed fact must stop the completion.")
        kk.task.context(task.id, refresh=True)
        Path("tax.py").write_text("RATE = 21\n")
        done = kk.task.complete(task.id, summary="Set it to 21.")
    rules = command("recall", "change how checkout adds tax")["constraints"]
    assert any("Keep whole cents." in rule["text"] for rule in rules)
    assert command("cypher", "MATCH (t:Task) RETURN t.status")["rows"] == [["completed"]]
    command("audit", "verify")
    print(done.verification, *(change.split()[1] for change in done.receipt.changes))


if __name__ == "__main__":
    {"begin": begin, "finish": finish}[sys.argv[1]](*sys.argv[2:])
