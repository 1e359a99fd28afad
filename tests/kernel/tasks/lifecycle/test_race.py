import json
import subprocess
import sys

import pytest

from knowledge_kernel import connect

WORKER = """
import json, pathlib, sys
from knowledge_kernel import connect

root, actor, ledger = pathlib.Path(sys.argv[1]), sys.argv[2], sys.argv[3]
taken = []
with connect(root, actor=actor) as kk, connect(root, actor="counter") as counter:
    while (task := kk.task.next()).id:
        taken.append(task.id)
        (root / task.outputs[0]).write_text(actor)
        counter.update_slice(ledger, "done", lambda count: count + 1)
        kk.task.complete(task.run, summary=actor)
print(json.dumps(taken))
"""


@pytest.mark.slow
def test_eight_processes_take_no_task_twice_and_lose_no_update(cli, root):
    with connect(root, actor="counter") as kk:
        ledger = kk.task.start(kk.task.create("Count").id).run
        kk.state.set(ledger, "done", 0)
        ids = [kk.task.create(f"Task {n}", outputs=[f"{n}.txt"]).id for n in range(200)]
        workers = [
            subprocess.Popen(
                [sys.executable, "-c", WORKER, root, f"worker-{n}", ledger], stdout=subprocess.PIPE
            )
            for n in range(8)
        ]
        printed = [worker.communicate()[0] for worker in workers]
        assert [worker.returncode for worker in workers] == [0] * 8
        taken = [json.loads(each) for each in printed]

        assert sorted(id for some in taken for id in some) == sorted(ids)
        assert sum(map(bool, taken)) > 1
        assert kk.state.get(ledger, "done").value == 200
        for n, id in enumerate(ids):
            task = kk.task.show(id)
            assert (task.status, task.attempts) == ("completed", 1)
            assert [line[65:] for line in task.receipt.changes] == [f"{n}.txt"]
    cli.run("audit", "verify")
