"""Whatever git does, each checkout knows what a fresh clone of it does, plus the own writes."""

import os
import random
from itertools import count

import pytest

SEEDS = range(int(os.environ.get("KK_TEST_SEEDS", "3")))
STEPS = 80


class Clone:
    """One store with its worktrees, changed at random."""

    def __init__(self, member, folder, seed):
        self.member, self.folder, self.random = member, folder, random.Random(seed)
        self.checkouts, self.numbers = [member.repo], count()
        #: The own writes that no commit holds. Each is about a thing that nothing else touches.
        self.own = set()

    def step(self):
        repo = self.random.choice(self.checkouts)
        often = [self.contest, self.edit, self.switch] * 3 + [self.state, self.merge] * 2
        rare = [self.delete, self.commit, self.reset, self.clean, self.worktree, self.restart]
        self.random.choice(often + rare)(repo)

    def kk(self, repo):
        return self.member.client(cwd=repo.root)

    def contest(self, repo):
        """Few slots and values, so that branches disagree and return to old values."""
        entity, key, value = (self.random.choice(each) for each in ("AB", "xy", "123"))
        self.kk(repo).ontology.claim.set(entity, f"contested/{key}", value)
        self.commit(repo)

    def state(self, repo):
        kk, name = self.kk(repo), f"n{next(self.numbers)}"
        match self.random.randrange(4):
            case 0:
                kk.ontology.claim.set(name, "own/key", "1")
                self.own.add(f"{name} own/general/key: 1")
            case 1:
                kk.ontology.link.create("A", "uses", name)
                self.own.add(f"A uses {name}")
            case 2:
                kk.remember(name, share=True)
                self.own.add(name)
            case 3:
                kk.rule.add(f"Leave {name}.", protect=[f"{name}/"])
                self.own.add(f"Leave {name}.")

    def edit(self, repo):
        entity, key, value = (self.random.choice(each) for each in ("AB", "xy", "1234"))
        path = f".kk/knowledge/claims/{entity.lower()}-contested-general-{key}.toml"
        repo.write({path: f'fact = ["{entity}", "contested/general/{key}", "{value}"]\n'})

    def delete(self, repo):
        if files := sorted(repo.root.glob(".kk/knowledge/claims/*contested*")):
            self.random.choice(files).unlink()

    def commit(self, repo):
        repo.commit(message=f"Step {next(self.numbers)}")
        self.own -= self.member.in_files(repo.root)

    def clean(self, repo):
        repo.git(*self.random.choice([("stash", "-u"), ("reset", "--hard")]))
        repo.git("clean", "-fdq")

    def leave(self, repo):
        self.random.choice([self.commit, self.clean])(repo)

    def anywhere(self, repo):
        return self.random.choice(repo.git("rev-list", "--topo-order", "--branches").split())

    def switch(self, repo):
        self.leave(repo)
        repo.git("switch", "-qc", f"b{next(self.numbers)}", self.anywhere(repo))

    def merge(self, repo):
        self.leave(repo)
        side = self.random.choice(["ours", "theirs"])
        try:
            repo.git("merge", "--no-edit", "-X", side, self.anywhere(repo))
        except AssertionError:  # One side has deleted a file that the other has changed.
            self.commit(repo)

    def reset(self, repo):
        self.clean(repo)
        repo.git("reset", "-q", "--hard", self.anywhere(repo))

    def worktree(self, repo):
        if len(self.checkouts) < 3:
            root = self.folder / f"w{next(self.numbers)}"
            self.checkouts.append(repo.worktree(root, self.anywhere(repo)))

    def restart(self, repo):
        self.member.restart()

    def check(self, repo):
        assert self.member.known(repo.root) == self.member.in_files(repo.root) | self.own
        assert self.kk(repo).rules().notices == []


def answers(kk):
    recalled = kk.recall("A B contested own key uses", limit=200)
    return (
        sorted((rule.text, rule.protects) for rule in kk.rules().rules),
        sorted(hit.text for hit in (*recalled.results, *recalled.constraints)),
        sorted((c.entity, c.slot, c.value) for c in kk.knowledge.claims().claims),
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_every_checkout_knows_its_files_and_the_stores_own_writes(ada, join, tmp_path, seed):
    clone = Clone(ada, tmp_path, seed)
    for _ in range(STEPS):
        clone.step()
        for repo in clone.checkouts:
            if clone.random.random() < 0.6:
                clone.check(repo)
    for repo in clone.checkouts:
        clone.check(repo)
    size = ada.journal()
    for repo in clone.checkouts * 2:
        clone.check(repo)
    assert ada.journal() == size
    for number, repo in enumerate(clone.checkouts):
        clone.kk(repo).share()
        clone.commit(repo)
        repo.git("push", "-qf", "origin", "HEAD:main")
        assert answers(clone.kk(repo)) == answers(join(f"fresh{number}").kk)
    assert ada.kk.audit.verify().ok
