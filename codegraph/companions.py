"""The files that go with another: by changing together, or as a test and its subject."""

from functools import lru_cache

import numpy as np

from .file_kinds import is_test
from .layout import Layout, Places, Values
from .symbols import language_of
from .terms import terms, topic

# A larger commit is a sweep, such as reformatting, and ties no file to another.
LARGEST_COMMIT = 30
_EVERYWHERE = frozenset({"test", "spec", "src", "index", "mod", "init"})


def changed_with(layout: Layout, weights: Values) -> Values:
    """For each file, how much of the weight of the others passes to it by commits in common."""
    worth = (0.2 + layout.faded(800)) * (layout.size <= LARGEST_COMMIT)
    # The first commit holds whatever there was.
    worth[layout.commit == len(layout.history) - 1] = 0
    own = (weights / (layout.per_file(worth) + 1))[layout.file]
    others = np.bincount(layout.commit, own, len(layout.history))[layout.commit] - own
    together = layout.per_file(others * worth / np.sqrt(np.maximum(layout.size - 1, 1)))
    return np.maximum(together, 0)


def counterparts(layout: Layout, file: int) -> list[int]:
    """A source file's tests, or a test's source files: those named for it, with the likest path."""
    path, tests, is_code = layout.paths[file], layout.where(is_test), layout.where(language_of)
    if not (is_code[file] and (name := topic(path))):
        return []
    words, likeness = path_words(path), dict[int, float]()
    alike = np.array(layout.by_topic[name[-1]])
    others: list[int] = alike[(tests[alike] != tests[file]) & is_code[alike]].tolist()
    for other in others:
        other_name = topic(layout.paths[other])
        test, source = (name, other_name) if tests[file] else (other_name, name)
        if test[-len(source) :] == source:
            theirs = path_words(layout.paths[other])
            likeness[other] = len(words & theirs) / max(len(words | theirs), 1)
    return [other for other, value in likeness.items() if value >= 0.9 * max(likeness.values())]


def commits_of(layout: Layout, file: int) -> Places:
    """Those that changed the file and were no sweep, newest first."""
    return layout.commit[(layout.file == file) & (layout.size <= LARGEST_COMMIT)]


@lru_cache(maxsize=20_000)
def path_words(path: str) -> frozenset[str]:
    return frozenset(terms(path.rpartition(".")[0])) - _EVERYWHERE
