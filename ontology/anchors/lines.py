"""The lines of instruction files and documents that name what git shows was removed."""

import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from ...codegraph.code import last_part
from ...codegraph.file_kinds import is_prose, is_test, own_paths
from ...protocol.errors import KernelError
from ...protocol.text import decode
from ..rules.formats import is_instruction_file
from .judging import Judge, Stale
from .naming import Mention, mentions
from .removed import Removed

_PAST = (
    r"change(?:s|logs?|sets?)?|news|history|releases|release[-_ ]?notes|what'?s[-_ ]?new"
    r"|upgrad(?:e|ing)|migrat(?:ion|ing)|deprecations?"
)
_PAST_FOLDERS = (
    r"blog|_posts|sep|peps?|rfcs?|proposals|archived?|legacy|obsolete|deprecated"
    r"|v(?:ersion-)?\d[^/]*|versioned_docs"
)
# An llms.txt is made from the other documents, and would repeat their lines.
_RECORD_OF_THE_PAST = re.compile(
    rf"(?:^|/)(?:\d*[-_.])?(?:(?:{_PAST}|llms)(?:[-_.][^/]*)?(?:$|/)|(?:{_PAST_FOLDERS})/)",
    re.IGNORECASE,
)
_HEADING = re.compile(r"(#{1,6}) +(.*)")
_PAST_HEADING = re.compile(rf"(?:{_PAST})\W*$|\[?v?\d+\.\d+", re.IGNORECASE)
_SPEAKS_OF_THE_PAST = re.compile(
    r"\b(?:removed|deleted|deprecated|renamed|replaced|moved|former(?:ly)?|previously|no longer"
    r"|used to be|version(?:changed|removed)|(?:older|earlier|lower) (?:than|versions?))\b",
    re.IGNORECASE,
)
_LINK_TARGET = re.compile(r"\]\((?:\./)?([^)#]*)[)#]")
_NEW_BLOCK = re.compile(r"\s*(?:$|[-*+|]\s|\d+[.)]\s)")
#: A name that a document defines in an example of its own.
_EXAMPLE = re.compile(
    r"^[ \t>]*(?:(?:\w+ )*(?:def|class|function|fn|func|const|let|struct) (\w+)|(\w+) = )",
    re.MULTILINE,
)


class Line(NamedTuple):
    source: str
    number: int
    text: str


class _Named(NamedTuple):
    line: Line
    mention: Mention
    #: The file speaks to those who work in this repository, and not to the users of its product.
    is_inward: bool


def stale_lines(judge: Judge, removed: Removed, instructing: Collection[str]) -> dict[Line, Stale]:
    """``instructing`` are the files that the usual instruction files take in."""
    named = list(_named(judge, removed, instructing))
    symbols = removed.symbols([each.mention for each in named if _is_a_symbol(each)])
    found: dict[Line, Stale] = {}
    for each in named:
        stale = _removed_path(judge, removed, each) or (
            _is_a_symbol(each) and symbols.get(each.mention)
        )
        if stale:
            found.setdefault(each.line, stale)
    return found


def _is_a_symbol(named: _Named) -> bool:
    mention = named.mention
    return (
        bool(mention.symbol) and not mention.is_plain_word and (mention.quoted or named.is_inward)
    )


def _named(judge: Judge, removed: Removed, instructing: Collection[str]) -> Iterator[_Named]:
    tree, checkout = judge.tree, judge.code.checkout
    instructing = {*filter(is_instruction_file, tree.files), *instructing}
    prose = [p for p in tree.files if is_prose(p) and not _RECORD_OF_THE_PAST.search(p)]
    documents = {*instructing, *own_paths(checkout.git, [p for p in prose if not is_test(p)])}
    for source, content in sorted(checkout.read(tree, documents).items()):
        is_inward = source in instructing or "contributing" in source.lower()
        with suppress(KernelError):
            if not removed.may_be_named_in(text := decode(content)):
                continue
            own = {declared or assigned for declared, assigned in _EXAMPLE.findall(text)}
            for line in _lines_of_today(source, text):
                for mention in mentions(line.text) if removed.may_be_named_in(line.text) else ():
                    if last_part(mention.symbol or "") not in own:
                        yield _Named(line, mention, is_inward)


def _lines_of_today(source: str, text: str) -> Iterator[Line]:
    """All but those under a heading such as "Changelog", and sentences that tell of the past."""
    sentences: list[list[Line]] = [[]]
    past_level, fenced = 0, False
    for number, line in enumerate(text.split("\n"), 1):
        fenced ^= line.lstrip().startswith("```")
        if heading := not fenced and _HEADING.match(line):
            level = len(heading[1])
            if not past_level or level <= past_level:
                past_level = level if _PAST_HEADING.match(heading[2]) else 0
        if fenced or heading or _NEW_BLOCK.match(line):
            sentences.append([])
        if not past_level:
            sentences[-1].append(Line(source, number, line.strip()))
        if line.rstrip().endswith("."):
            sentences.append([])
    for lines in sentences:
        if not _SPEAKS_OF_THE_PAST.search(" ".join(line.text for line in lines)):
            yield from lines


def _removed_path(judge: Judge, removed: Removed, named: _Named) -> Stale | None:
    if not (written := named.mention.path) or judge.paths.ending_in(written):
        return None
    beside = posixpath.normpath(posixpath.join(posixpath.dirname(named.line.source), written))
    # A manual's "your setup.py" is the reader's file, whatever this repository once had.
    is_linked = written in _LINK_TARGET.findall(named.line.text)
    is_at_the_root = "/" not in named.line.source
    if "/" not in written.rstrip("/") and not (named.is_inward or is_linked or is_at_the_root):
        return None
    meanings = [beside, posixpath.normpath(written.lstrip("/"))]
    if beside.startswith("..") or any(map(judge.paths.ending_in, meanings)):
        return None
    return next(filter(None, map(removed.path, meanings)), None)
