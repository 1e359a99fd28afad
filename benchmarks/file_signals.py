"""What each signal adds to the ranking of files, and how far weights carry to another repository.

    python benchmarks/file_signals.py FOLDER@SNAPSHOT..LAST FOLDER@SNAPSHOT..LAST ...

The questions are those of ``files.py``. They are ranked in this process, all as if about code. For
the last row each repository is left out in turn, and weights are fitted to the others from nothing.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import fmean

import numpy as np
from harness import print_table
from replay import check_out, parse_span, questions

from knowledge_kernel.codegraph.cache import Cache
from knowledge_kernel.codegraph.code import Code
from knowledge_kernel.recall.code.neighbours import from_neighbours
from knowledge_kernel.recall.code.ranking import WEIGHTS, rank_files
from knowledge_kernel.recall.code.signals import chances
from knowledge_kernel.workspace.checkout import Checkout

NAMES = [name for group in WEIGHTS.values() for name in group]
LENT = ("together", "counterpart", "imported", "uses", "describes")
# Draws each weight towards nothing, so that no signal is trusted on a few questions.
SHRINKING = 0.002


class Case:
    """One question, with a row of signals for each file."""

    def __init__(self, code, question):
        self.code, self.question = code, question
        self.signals = rank_files(code, question.text).signals
        self.wanted = np.array([path in question.answer for path in code.layout.paths])

    def table(self, weights=None):
        """With weights, what the likeliest files lend is worked out anew under them."""
        own = np.array([self.signals[name] * (name not in LENT) for name in NAMES]).T
        if weights is None:
            return own
        signals = self.signals | from_neighbours(self.code, chances(own @ weights))
        return np.array([signals[name] for name in NAMES]).T

    def found(self, weights):
        best = np.argsort(-self.table(weights) @ weights, kind="stable")[:10]
        return self.wanted[best].sum() / len(self.question.answer)


def read(span, folder):
    (root := folder / "clone").mkdir(parents=True)
    check_out(*span[:2], root)
    code = Code(Checkout(root), cache=Cache(folder / "cache"))
    return [Case(code, question) for question in questions(*span)]


def fit(cases):
    """First the files' own signals, and then all, since what is lent depends on the first."""
    cases, weights = [case for case in cases if case.wanted.any()], None
    for _ in range(2):
        weights = likeliest([(case.table(weights), case.wanted) for case in cases])
    return weights


def likeliest(tables):
    """Newton's method, on the chance that each wanted file has against the unwanted ones."""
    weights = np.zeros(len(NAMES))
    for _ in range(12):
        slope, curve = SHRINKING * weights, SHRINKING * np.eye(len(weights))
        for table, wanted in tables:
            others = table[~wanted]
            scores = others @ weights
            shares = chances(scores)
            rival = shares @ others
            spread = (others.T * shares) @ others - np.outer(rival, rival)
            for row in table[wanted]:
                lost = 1 / (1 + np.exp(row @ weights - np.logaddexp.reduce(scores)))
                part, gap = lost / wanted.sum() / len(tables), rival - row
                slope += part * gap
                curve += part * (spread + (1 - lost) * np.outer(gap, gap))
        step = np.linalg.solve(curve, slope)
        weights -= step / max(1, np.abs(step).max())
    return weights


def in_use(without=None):
    groups = WEIGHTS.items()
    return np.array([w * (group != without) for group, each in groups for w in each.values()])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("spans", nargs="+", type=parse_span, metavar="FOLDER@SNAPSHOT..LAST")
    spans = parser.parse_args().spans
    with tempfile.TemporaryDirectory() as folder:
        cases = [read(span, Path(folder, str(n))) for n, span in enumerate(spans)]
        weights = {"All signals": [in_use()] * len(cases)}
        weights |= {f"without `{group}`": [in_use(group)] * len(cases) for group in WEIGHTS}
        if len(cases) > 1:
            weights["Weights fitted to the others"] = [
                fit(case for some in cases if some is not left_out for case in some)
                for left_out in cases
            ]
        rows = []
        for name, each in weights.items():
            pairs = zip(cases, each, strict=True)
            shares = [fmean(case.found(used) for case in some) for some, used in pairs]
            rows.append([name, *shares, fmean(shares)])
    print_table(["File recall@10", *(span[0].name for span in spans), "All"], rows)


if __name__ == "__main__":
    main()
