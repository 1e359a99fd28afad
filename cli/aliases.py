"""Aliases of commands, and suggestions for a word that is not a command."""

import re
from collections.abc import Callable, Sequence

#: A verb of one of these groups may be typed under the other group, or alone.
_TWINS = ("knowledge", "ontology")
_SYNONYMS = {"search": "recall", "find": "recall", "ask": "recall", "tasks": "task"}
#: Words that people guess, and the commands that they may mean.
_MEANINGS = {
    "add create new": ("remember TEXT", "rule add TEXT", "task create TITLE", "import PATH"),
    "list ls": ("task list", "rules", "stale", "memories", "claims", "entities"),
    "show get": ("task show ID", "entity NAME", "why ID"),
    "delete remove rm": ("forget ID", "rule remove ID", "task cancel ID"),
    "done finish": ("task complete ID",),
    "query": ("recall QUERY", "cypher QUERY"),
    "files": ("recall TASK",),
    "index update": ("sync",),
    "help": ("--help",),
}

#: The full names of the commands that start with a word.
Names = Callable[[str], Sequence[str]]


def resolve_aliases(arguments: list[str], names: Names) -> list[str]:
    """The arguments, with the command's own name in place of another spelling."""
    first, *rest = arguments
    if first in _SYNONYMS:
        return [_SYNONYMS[first], *rest]
    is_command = names(first) and not _asks_of_knowledge(first, rest)
    words = rest if first in _TWINS else [] if is_command else arguments
    if not words:
        return arguments
    if words[0] == "why" and any(word.startswith("task_") for word in words[1:2]):
        return ["task", *words]
    homes = [twin for twin in _TWINS if any(n.split()[1] == words[0] for n in names(twin))]
    if len(homes) > 1:
        # `entity NAME` shows one and `entity VERB NAME` changes one. What works as typed stays.
        has_verb = " ".join(["ontology", *words[:2]]) in names("ontology")
        if first == "knowledge":
            changes = has_verb and any(not word.startswith("-") for word in words[2:3])
        else:
            changes = has_verb or all(word.startswith("-") for word in words[1:2])
        homes = ["ontology" if changes else "knowledge"]
    return [homes[0], *words] if homes else arguments


def is_id(word: str) -> bool:
    """Whether it is the id of a task or of a claim."""
    return re.fullmatch(r"(?:task|clm)_[0-9a-z]+", word) is not None


def _asks_of_knowledge(first: str, rest: list[str]) -> bool:
    """`kk why` and `kk impact` are about code, unless they are given an id or an entity's slot."""
    has_slot = first == "why" and [word[:1] != "-" for word in rest[:2]] == [True, True]
    return has_slot or (first in ("why", "impact") and any(map(is_id, rest[:1])))


def suggestion(prefix: str, word: str, siblings: Sequence[str], names: Names) -> str:
    """What `kk PREFIX WORD` may have meant, as a sentence, or nothing."""
    from difflib import get_close_matches

    meant = [f"{prefix}{near}" for near in get_close_matches(word, siblings, 1)]
    if not prefix:
        guessed = (each for words, each in _MEANINGS.items() if word in words.split())
        below = [name for first in siblings for name in names(first) if name == f"{first} {word}"]
        meant = next(guessed, None) or below[:4] or meant
    return f" Did you mean {' or '.join(f'`kk {name}`' for name in meant)}?" if meant else ""
