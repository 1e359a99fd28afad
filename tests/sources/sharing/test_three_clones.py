"""Three people edit, branch, merge and rebase in a seeded random order."""

import os
import random
from contextlib import suppress
from itertools import count

import pytest

SEEDS = range(int(os.environ.get("KK_TEST_SEEDS", "2")))
STEPS = 70


class Team:
    def __init__(self, members, seed):
        self.members, self.random, self.numbers = members, random.Random(seed), count()
        #: What one person stated and nobody else touches. All of it must arrive.
        self.sure = set()

    def step(self):
        member = self.random.choice(self.members)
        acts = [self.contest] * 4 + [self.state, self.switch, self.publish] * 2
        self.random.choice([*acts, self.archive, self.edit, self.update, self.visit])(member)
        if self.random.random() < 0.5:
            member.kk.rules()

    def contest(self, member):
        """Few slots and few values, so that there are conflicts and returns to old values."""
        entity, key, value = (self.random.choice(each) for each in ("AB", "xy", "123"))
        member.set(entity, f"contested/{key}", value)

    def state(self, member):
        name = f"n{next(self.numbers)}"
        match self.random.randrange(3):
            case 0:
                member.set("A", f"own/{name}", "1")
                self.sure.add(f"A own/general/{name}: 1")
            case 1:
                member.kk.ontology.link.create("A", "uses", name)
                self.sure.add(f"A uses {name}")
            case 2:
                member.kk.remember(name, share=True)
                self.sure.add(name)

    def archive(self, member):
        if claims := [c for c in member.kk.knowledge.claims().claims if "contested" in c.slot]:
            member.kk.forget(self.random.choice(claims).id)

    def edit(self, member):
        if files := sorted(member.folder.glob("claims/*contested*")):
            file = self.random.choice(files)
            file.write_text(f'{file.read_text().rpartition(",")[0]}, "by hand"]\n')

    def switch(self, member):
        member.repo.commit()
        branch = self.random.choice([*self.branches(member), f"b{next(self.numbers)}"])
        member.git("checkout", "-q", *([] if branch in self.branches(member) else ["-b"]), branch)

    def visit(self, member):
        member.repo.commit()
        member.git("checkout", "-q", self.random.choice(member.git("rev-list", "HEAD").split()))
        assert member.known() == member.in_files()
        member.git("checkout", "-q", "-")
        if self.random.random() < 0.3:
            member.restart()

    def update(self, member):
        member.repo.commit().git("fetch", "-q")
        how = self.random.choice(["merge", "rebase"])
        command = [how, "origin/main"]
        while True:
            with suppress(AssertionError):
                return member.git("-c", "core.editor=true", *command)
            conflicts = member.git("diff", "--name-only", "--diff-filter=U").split()
            assert conflicts
            assert all("contested" in path for path in conflicts)
            member.kk.rules()
            for path in conflicts:
                try:
                    member.git("checkout", self.random.choice(["--ours", "--theirs"]), path)
                except AssertionError:
                    (member.root / path).unlink()
            member.git("add", "-A")
            command = [how, "--continue"]

    def publish(self, member):
        self.update(member)
        member.git("push", "-q", "origin", "HEAD:main")

    def branches(self, member):
        return member.git("branch", "--format=%(refname:short)").split()

    def finish(self):
        for member in self.members:
            for branch in self.branches(member):
                member.repo.commit().git("checkout", "-q", branch)
                self.publish(member)
        for member in self.members:
            member.git("checkout", "-q", "main")
            member.pull("--ff-only")


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_they_end_with_the_same_knowledge_and_lose_none(ada, join, seed):
    team = Team([ada, join("bob"), join("cy")], seed)
    for _ in range(STEPS):
        team.step()
    team.finish()
    expected = ada.in_files()
    assert team.sure <= expected
    for member in (*team.members, join("newcomer")):
        assert member.known() == expected
        assert member.git("status", "--porcelain") == ""
