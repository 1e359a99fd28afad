"""A completion, ``kk check`` and a mirror's plan find the same in the same change."""

import random

import pytest

from knowledge_kernel.kernel.verify.check import command
from knowledge_kernel.protocol.errors import KernelError

NAMES = ("one", "two", "three")
POLICY = "tests: [python -m unittest]\nwrite: {immutable: [/ledger/], human_gate: [/deploy/]}\n"


def source(value):
    return f"def value():\n    return {value}\n"


def tests(name, expected, marker=""):
    return (
        f"import unittest, {name}\n\n\nclass T(unittest.TestCase):\n{marker}"
        f"    def test_{name}(self):\n        self.assertEqual({name}.value(), {expected})\n"
    )


tests.__test__ = False
FILES = {
    ".kk/policy.yaml": POLICY,
    ".kk/knowledge/format.toml": "format = 1\n",
    ".kk/knowledge/rules/a.toml": 'rule = "No TODO."\nfor = ["*.md"]\ncheck = "! grep TODO a.md"\n',
    **{f"{name}.py": source(1) for name in NAMES},
    **{f"test_{name}.py": tests(name, 2 if name == "three" else 1) for name in NAMES},
    **dict.fromkeys(("ledger/a.csv", "deploy/a.yaml", "a.md"), "1\n"),
}


def random_change(dice):
    change = {}
    for name in NAMES:
        skipped = tests(name, 1, "    @unittest.skip('')\n")
        change |= dice.choice([{}, {}, {f"{name}.py": source(2)}, {f"{name}.py": source("1 + 0")}])
        change |= dice.choice(
            [{}, {}, {}, *({f"test_{name}.py": t} for t in (tests(name, 2), skipped, None))]
        )
    others = [
        *({"ledger/a.csv": "2\n"}, {"deploy/a.yaml": None}, {"a.md": "TODO\n"}, {"a.md": "Done\n"}),
        {"four.py": source(4), "test_four.py": tests("four", 4)},
    ]
    for other in others:
        change |= other if dice.random() < 0.2 else {}
    return change


def findings_of(call, *args, **more):
    try:
        return sorted(call(*args, **more).findings)
    except KernelError as error:
        return sorted(error.details["findings"])


@pytest.fixture
def repo(root, repository, without_embeddings):
    return repository(without_embeddings(root)).init().commit(FILES)


@pytest.fixture
def host(repo, host):
    return host


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_every_door_finds_the_same(kk, repo, seed):
    change = random_change(random.Random(seed))
    mirror = kk.mirror.init().id
    kk.mirror.fetch(mirror, ["."])
    for path, text in change.items():
        kk.mirror.write(mirror, path, text) if text else kk.mirror.exec(mirror, ["rm", path])
    in_mirror = findings_of(kk.mirror.check, mirror)

    task = kk.task.start(kk.task.create("Change it").id).id
    repo.write(change)
    request = command.Request(str(repo.root), "HEAD", False, None, frozenset(), 60)
    found = command.check(request, lambda *_: None).verdict.findings
    checked = sorted(f"{f.kind} {f.subject}" for f in found if f.kind != "judge")

    assert checked and checked == in_mirror == findings_of(kk.task.complete, task, summary="Done.")
