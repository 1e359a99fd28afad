"""Each stated limit, and the cost of ten times the input, under a cap on memory and time.

``python benchmarks/limits.py``. The daemon's processor time is measured, so that a busy machine
does not blur the ratios. It exits 1 if a limit is not refused as documented.
"""

import json
import random
import resource
import sys
import time
from datetime import date, timedelta

import psutil
from harness import fresh_project, hardware, print_table, write_lines

from knowledge_kernel import KernelError
from knowledge_kernel.workspace import limits

ADDRESS_SPACE_BYTES = 8 << 30
SECONDS_TO_REFUSE = 30

dice = random.Random(1)
WORDS = ["".join(dice.choices("abcdefghilmnoprstu", k=dice.randint(3, 9))) for _ in range(5000)]


def sentence(words=16):
    return " ".join(dice.choices(WORDS, k=words)) + "."


def file(root, name, text):
    (root / name).write_text(text)
    return root / name


def sparse(root, name, size, line=b'{"text": "one line"}\n'):
    with (root / name).open("wb") as huge:
        huge.write(line * 1000)
        huge.truncate(size + 1)
    return root / name


def nested(depth):
    return "[" * depth + "]" * depth


def past_the_limits(kk, root):
    """For each limit, a call that is just past it."""
    laughs = "a0: &a0 [x, x]\n" + "".join(
        f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40)
    )
    front = "---\n{}\n---\nText.\n".format
    deep = f'{{"text": "x", "tags": {nested(limits.NESTING + 1)}}}'
    long_line = json.dumps({"text": "x" * limits.LINE_CHARS})
    return {
        "a memory's text": lambda: kk.remember("x" * 1_000_001),
        "a name": lambda: kk.ontology.entity.create("x" * 301),
        "a request's size": lambda: kk.remember("x" * (257 << 20)),
        "a request's nesting": lambda: kk.cypher(
            "RETURN 1", parameters={"a": json.loads(nested(300))}
        ),
        "a file of records": lambda: kk.import_(sparse(root, "a.jsonl", limits.FILE_BYTES)),
        "a document": lambda: kk.import_(sparse(root, "a.md", limits.DOCUMENT_BYTES, b"Prose.\n")),
        "a line of JSON": lambda: kk.import_(file(root, "b.jsonl", long_line)),
        "nesting in JSON": lambda: kk.import_(file(root, "c.jsonl", deep)),
        "front matter's size": lambda: kk.import_(
            file(root, "b.md", front("a: " + "x" * limits.YAML_CHARS))
        ),
        "aliases in YAML": lambda: kk.import_(file(root, "c.md", front(laughs))),
        "nesting in YAML": lambda: kk.import_(file(root, "d.md", front("a: " + nested(5000)))),
        "a query's length": lambda: kk.cypher("RETURN " + "1+" * 50_000 + "1"),
        "a query's memory": lambda: kk.cypher("RETURN size(range(1, 10000000000))"),
        "a query's time": lambda: kk.cypher(
            "UNWIND range(1, 99999) AS a UNWIND range(1, 99999) AS b RETURN sum(a % b)", timeout=3
        ),
    }


def refusal(call):
    try:
        problems = call().get("problems")
    except KernelError as error:
        return error.code
    return problems[0].code if problems else None


def workloads(kk, root):
    """For each kind of input, its usual size and a call that takes ``n`` of it."""

    def folder(n):
        (root / f"notes{n}").mkdir()
        for number in range(n):
            file(root, f"notes{n}/{number}.txt", f"{sentence()}\n\n{sentence()}\n")
        return root / f"notes{n}"

    def claims(n):
        slots = ((f"thing {n} {k // 5}", f"a/k{k % 5}") for k in range(n))
        return [{"op": "claim set", "entity": e, "slot": s, "value": sentence(4)} for e, s in slots]

    def document(n):
        return "".join(f"## {sentence(3)}\n\n{sentence(40)}\n\n" for _ in range(n))

    def lines(n):
        return ({"text": sentence(), "session": "s"} for _ in range(n))

    def versions(n):
        days = (date(1990, 1, 1) + timedelta(day) for day in dice.sample(range(n), n))
        rows = (f"gauge {n},a/reading,{sentence(2)},{day}\n" for day in days)
        return file(root, f"{n}.csv", "entity,slot,value,valid_from\n" + "".join(rows))

    # The rules are there beforehand, so that only starting the task is measured.
    for n in (199, 200, 2000):
        edit = {"op": "claim set", "entity": f"part {n}", "kind": "constraint"}
        kk.ontology.apply(edits=[edit | {"slot": f"r/{k}", "value": sentence(6)} for k in range(n)])

    def bound_task(n):
        kk.task.start(kk.task.create(f"Mend it {n}", about=[f"part {n}"]).id)

    def checked_slice(n):
        task = kk.task.start(kk.task.create(f"Collect {n}").id).id
        schema = {"uniqueItems": True, "items": {"type": "object", "required": ["text"]}}
        kk.state.declare(task, "rows", contract=schema)
        kk.state.set(task, "rows", list(lines(n)))

    return {
        "JSON Lines, by lines": (
            500,
            lambda n: kk.import_(write_lines(root / f"{n}.jsonl", lines(n))),
        ),
        "one document, by sections": (
            200,
            lambda n: kk.import_(file(root, f"{n}.md", document(n))),
        ),
        "a folder, by files": (200, lambda n: kk.import_(folder(n))),
        "a stream, by edits": (500, lambda n: kk.ontology.apply(edits=claims(n))),
        "one memory, by words": (10_000, lambda n: (kk.remember(sentence(n)), kk.recall("word"))),
        "one slot, by dated versions": (300, lambda n: kk.import_(versions(n))),
        "a task, by rules": (200, bound_task),
        "a slice with a schema, by items": (2000, checked_slice),
    }


def main():
    # The daemon inherits it. Most of this is the mapping that the engine reserves and never fills.
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES,) * 2)
    print(hardware())
    with fresh_project() as (root, kk):
        daemon = psutil.Process(kk.status().pid)
        rows = []
        for limit, call in past_the_limits(kk, root).items():
            started = time.monotonic()
            rows.append([limit, refusal(call), time.monotonic() - started])
        print_table(["Just past the limit on", "Refused as", "Seconds"], rows)
        failed = [
            limit
            for limit, code, took in rows
            if code in (None, "internal_error") or took > SECONDS_TO_REFUSE
        ]

        empty = file(root, "empty.txt", "Nothing.")

        def cost(call, n):
            before = sum(daemon.cpu_times()[:4])
            call(n)
            kk.import_(empty)  # Returns once everything is searchable.
            return sum(daemon.cpu_times()[:4]) - before

        rows = []
        for name, (usual, call) in workloads(kk, root).items():
            cost(call, usual - 1)
            once, tenfold = cost(call, usual), cost(call, 10 * usual)
            rows.append([name, usual, once, tenfold, tenfold / once])
        print_table(["Input", "Usual size", "CPU seconds", "At ten times", "Ratio"], rows)
        print(f"\nThe daemon held {daemon.memory_info().rss >> 20} MiB at the end.")
    sys.exit(f"Not refused as documented: {', '.join(failed)}" if failed else None)


if __name__ == "__main__":
    main()
