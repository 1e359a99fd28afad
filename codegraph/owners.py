"""Who owns a file, by the repository's CODEOWNERS."""

import re
from typing import NamedTuple

from ..protocol.text import decode
from ..workspace.checkout import Checkout
from ..workspace.patterns import gitignore_spec

#: Where GitHub and GitLab look, in their order. Only the first that exists counts.
_FILES = (".github/CODEOWNERS", "CODEOWNERS", "docs/CODEOWNERS", ".gitlab/CODEOWNERS")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(?:\s+(.*))?")
_WORD = re.compile(r"(?:\\.|\S)+")


class Listed(NamedTuple):
    #: A user, a team or an address, as the file spells it.
    name: str
    source: str
    line: int


def code_owners(checkout: Checkout, path: str) -> list[Listed]:
    """The owners on the last line that matches the path, in each of GitLab's sections."""
    contents = checkout.read_now(_FILES)
    if not (source := next((file for file in _FILES if file in contents), None)):
        return []
    by_section: dict[str, list[Listed]] = {}
    section, defaults = "", list[str]()
    for number, line in enumerate(decode(contents[source]).splitlines(), 1):
        line = re.sub(r"(?:^|\s)#.*", "", line).strip()
        if header := _SECTION.fullmatch(line):
            section, defaults = header[1].casefold(), (header[2] or "").split()
        elif (words := _WORD.findall(line)) and _covers(words[0], path):
            by_section[section] = [Listed(name, source, number) for name in words[1:] or defaults]
    return list({owner.name: owner for each in by_section.values() for owner in each}.values())


def _covers(pattern: str, path: str) -> bool:
    """As in .gitignore, but brackets are plain, and ``docs/*`` leaves out the folders in docs."""
    spec = gitignore_spec([re.sub(r"(?<!\\)([\[\]])", r"\\\1", pattern)])
    is_deeper = pattern.endswith("/*") and "/" in path and spec.match_file(path.rpartition("/")[0])
    return spec.match_file(path) and not is_deeper
