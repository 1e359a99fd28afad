"""The paths and symbols that a text plainly names. Where it is in doubt, it finds none."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ...codegraph.code import Place, last_part
from ...codegraph.file_kinds import is_test
from ...workspace.tree import Tree

_URL = re.compile(r"\b[a-z]+://\S+")
_TOKEN = re.compile(r"[\w.$@/:#+~-]+[?!]?")
# Without one of these a text names nothing, which spares most texts the rest.
_CUE = re.compile(r"[`/_]|\w\(|\.\w|[a-z][A-Z]|[A-Z]{2}[a-z]|::|[a-z]file\b")
_FILE = re.compile(r"[\w.@+-]*\.[A-Za-z]\w*|[A-Z][a-z]+file")
_SYMBOL = re.compile(r"[^\W\d][\w$]*(?:\.[^\W\d][\w$]*)*[?!]?")
_SPELLED_AS_CODE = re.compile(
    r"[^\W_]_+[^\W_]|(?:^|\.)_\w|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}|^[A-Z]\w+\.\w\w"
)
_RECEIVER = re.compile(r"^(?:self|this|cls|crate|super)\.")
#: In backticks these are a branch, a command or a value more often than a function.
_COMMON_WORDS = (
    "all build check clean default dev develop error false format init install lint main master "
    "none null release run start status test tests true update version"
)


class Mention(NamedTuple):
    """Words that are spelled as a path, as a symbol, or as either, like ``cart.total``."""

    path: str | None
    symbol: str | None
    #: It stands in backticks.
    quoted: bool
    #: Only the backticks make it a name.
    is_plain_word: bool = False


def mentions(text: str) -> list[Mention]:
    if not _CUE.search(text):
        return []
    text = _URL.sub(" ", text)
    tokens = (token for token in _TOKEN.finditer(text) if not _is_prose(text, token))
    return list(dict.fromkeys(mention for token in tokens for mention in _read(text, token)))


def _is_prose(text: str, token: re.Match[str]) -> bool:
    """Most words are, and this tells so much faster than reading them."""
    word = token[0]
    return word.isalpha() and word.islower() and not text.startswith(("`", "("), token.end())


def _read(text: str, token: re.Match[str]) -> Iterator[Mention]:
    before, after = text[token.start() - 1 : token.start()], text[token.end() : token.end() + 1]
    quoted = before == "`" and after in ("`", "(")
    word = token[0] if quoted else token[0].rstrip(".:?!-")
    path, *inside = re.split("::?|#", word.removeprefix("./").removeprefix("@"), maxsplit=1)
    if "/" in path.strip("/") or _FILE.fullmatch(path) or (path.endswith("/") and path != "/"):
        if after in ("*", "<", "{") or before in ("*", ">", "}"):
            return  # This is part of a pattern.
        if inside or "/" in path:
            yield Mention(path, None, quoted)
            if inside and (symbol := _dotted(inside[0])):
                yield Mention(None, symbol, quoted)
            return
    else:
        path = None
    symbol = _dotted(word.lstrip("~.@"))
    is_code = symbol and (text.startswith("()", token.end()) or _SPELLED_AS_CODE.search(symbol))
    is_code = is_code or (symbol and quoted and ("." in symbol or after == "("))
    if is_code or (symbol and quoted and symbol.lower() not in _COMMON_WORDS.split()):
        yield Mention(path, symbol, quoted, not is_code)
    elif path:
        yield Mention(path, None, quoted)


def _dotted(word: str) -> str | None:
    name = _RECEIVER.sub("", re.sub("::|#", ".", word))
    return name if _SYMBOL.fullmatch(name) else None


class Paths:
    """A tree's files and folders, by how a text may spell them."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        by_name = defaultdict[str, list[str]](list)
        folders: set[str] = set()
        for path in self.tree.files:
            folder, _, name = path.rpartition("/")
            by_name[name].append(path)
            while folder and folder not in folders:
                folders.add(folder)
                parent, _, name = folder.rpartition("/")
                by_name[name].append(f"{folder}/")
                folder = parent
        return by_name

    def ending_in(self, written: str) -> list[str]:
        """The paths that are this one or end in it. A folder's ends in a slash."""
        bare = written.rstrip("/")
        alike = self._by_name.get(bare.rpartition("/")[2], ())
        found = [path for path in alike if f"/{path.rstrip('/')}".endswith(f"/{bare}")]
        return [path for path in found if path.rstrip("/") == bare] or found

    def meant(self, written: str) -> str | None:
        found = self.ending_in(written)
        return found[0] if len(found) == 1 else None


def symbol_meant(mention: Mention, places: Sequence[Place], files: Sequence[str]) -> Place | None:
    """The one definition that is meant, among those of that name. ``files`` are named beside it."""
    fitting = {(p.path, p.symbol.name): p for p in places if ends_in(p, mention.symbol or "")}
    near = [place for place in fitting.values() if place.path in files]
    found = near or list(fitting.values())
    if mention.is_plain_word and not near:
        found = [p for p in found if p.symbol.kind != "variable" or p.symbol.name.isupper()]
        if any(is_test(place.path) or "." in place.symbol.name for place in found):
            return None
    if len(found) > 1:
        found = [place for place in found if not is_test(place.path)]
    if len({place.symbol.name for place in found}) == 1 and len(found) > 1:
        found = [
            place for place in found if not place.path.endswith((".h", ".hpp", ".pyi", ".d.ts"))
        ]
    if len({place.path for place in found}) == 1 and len(found) > 1:
        # In Java and its kin, a constructor has the name of its class.
        found = [
            p for p in found if p.symbol.name.split(".")[-2:] != [last_part(p.symbol.name)] * 2
        ]
    return found[0] if len(found) == 1 else None


def ends_in(place: Place, written: str) -> bool:
    """Whether the symbol goes by this name, which may start with its module's."""
    *qualifiers, name = written.split(".")
    *owners, own = place.symbol.name.split(".")
    while qualifiers and owners and qualifiers[-1].lower() == owners[-1].lower():
        qualifiers.pop()
        owners.pop()
    # A package often offers what its modules define, so parts of the path may be left out.
    modules = iter(place.path.rpartition(".")[0].replace("-", "_").split("/"))
    return name == own and not (qualifiers and owners) and all(q in modules for q in qualifiers)
