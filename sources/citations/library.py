"""The sources that a project has, found by a link's path, a bibliography's key or an address."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from ...protocol.errors import KernelError
from ...protocol.project import Project
from ...protocol.text import decode
from ...workspace.folders import inside
from ...workspace.hashes import signature_of
from ...workspace.reports import is_report
from ...workspace.secret_files import holds_secrets
from ...workspace.text import read_bytes
from ...workspace.tree import LINK, Tree
from ..formats.bibtex import Entry, parse_entries
from ..formats.folders import is_never_content, is_not_ours
from ..formats.markdown import parse_markdown
from ..formats.readers import READERS, needs_extra, reader_of
from .excerpts import Source
from .pages import SavedPages
from .places import slug
from .statements import Statement, statements

#: Gives the content of those of the tree's files that can be read.
Read = Callable[[Iterable[str]], dict[str, bytes]]

_ADDRESS = re.compile(r"[A-Za-z][A-Za-z+.-]+://|mailto:")
_ATTACHMENT = re.compile(r"[^:;{}]+\.[A-Za-z]{2,5}(?=[:;]|$)")
_SHORTEST_TITLE = 16
_MOST_SOURCES = 32


def is_own_report(path: str) -> bool:
    return is_report(path) and not (is_never_content(path) or is_not_ours(path))


@dataclass(frozen=True)
class Located:
    """Where a reference leads."""

    #: The source's path, or the address of a page that was fetched.
    name: str | None = None
    #: It changes whenever the source does.
    version: str = ""
    fragment: str = ""
    first_page: int | None = None
    #: Without a name, why the project has no such source.
    lack: str = ""


class Readings:
    """What has been parsed, by path and version. A daemon keeps it from one tree to the next."""

    def __init__(self) -> None:
        self.statements: dict[tuple[str, str], list[tuple[int, Statement]]] = {}
        self.entries: dict[tuple[str, str], list[Entry]] = {}
        #: Only those that were used last, since they are large.
        self.sources: dict[tuple[str, str], Source] = {}

    def keep_only(self, trees: Sequence[Tree]) -> None:
        """Drop the reports and bibliographies that none of the trees has."""
        for known in (self.statements, self.entries):
            for path, id in list(known):
                if not any((file := tree.get(path)) and file.id == id for tree in trees):
                    known.pop((path, id), None)


class Library:
    """One tree's reports and sources. A source that git ignores is read from the disk."""

    def __init__(
        self,
        project: Project,
        tree: Tree,
        read: Read,
        readings: Readings,
        is_closed: Callable[[str], bool],
    ) -> None:
        """``is_closed`` tells the paths that the policy keeps from being read."""
        self.tree, self._root, self._read = tree, project.root, read
        self._pages, self._readings, self._is_closed = SavedPages(project), readings, is_closed
        #: The version of each source that was found outside the tree.
        self._ignored: dict[str, str] = {}

    @property
    def is_current(self) -> bool:
        """Whether the sources outside the tree are still as they were found."""
        with suppress(OSError):
            return all(v == self._signature(path) for path, v in list(self._ignored.items()))
        return False

    @cached_property
    def reports(self) -> list[str]:
        return sorted(filter(is_own_report, self.tree.files))

    def statements(self, reports: Iterable[str]) -> dict[str, list[tuple[int, Statement]]]:
        """By report. One that is gone, or whose content is lost, is left out."""
        known = self._readings.statements
        keys = {p: (p, f.id) for p in reports if (f := self.tree.get(p)) and f.mode != LINK}
        unread = [path for path, key in keys.items() if key not in known]
        for path, data in self._read(unread).items() if unread else ():
            known[keys[path]] = []
            with suppress(KernelError):
                known[keys[path]] = statements(decode(data), path)
        return {path: known[key] for path, key in keys.items() if key in known}

    def locate(self, target: str, report: str) -> Located | None:
        """None if it is no document, such as a heading of the report or a file of code."""
        if target.startswith("@"):
            return self._by_key(target[1:], report)
        if _ADDRESS.match(target):
            return self._by_address(target)
        written, _, fragment = target.partition("#")
        written = unquote(written.partition("?")[0])
        for path in (written, f"{written}.md"):
            if found := self._by_path(path, report):
                return None if found == report else self._file(found, fragment)
        lack = f"The project has no file {written} that may be read."
        return Located(lack=lack) if reader_of(written) else None

    def source(self, located: Located) -> Source:
        """It raises ``KernelError`` if the source cannot be read."""
        assert located.name
        known, key = self._readings.sources, (located.name, located.version)
        known[key] = source = known.pop(key, None) or self._parse(located.name)
        for oldest in list(known)[:-_MOST_SOURCES]:
            known.pop(oldest, None)
        return source

    def _parse(self, name: str) -> Source:
        if _ADDRESS.match(name):
            return Source.of(parse_markdown(self._pages.text(name), name=name), name)
        reader = reader_of(name)
        assert reader
        if not self.tree.get(name):
            data = read_bytes(self._root / name, limit=reader.limit)
        elif (data := self._read([name]).get(name)) is None or len(data) > reader.limit:
            message = f"{name} is too large, or cannot be read."
            raise KernelError("unreadable_file", message, hint="Split it into smaller files.")
        return Source.of(reader.read(data, name), name)

    def _file(self, path: str, fragment: str = "", first_page: int | None = None) -> Located:
        file = self.tree.get(path)
        version = file.id if file else self._ignored.setdefault(path, self._signature(path))
        return Located(path, version, fragment, first_page)

    def _signature(self, path: str) -> str:
        return signature_of((self._root / path).stat())

    def _by_path(self, written: str, report: str) -> str | None:
        """From the report's folder, else from the root, else by its name alone, as in a wiki."""
        if not reader_of(written):
            return None
        beside = posixpath.join(posixpath.dirname(report), written)
        for path in map(posixpath.normpath, (beside, written.lstrip("/"))):
            if self._has(path):
                return path
        namesakes = self._by_name.get(written, ())
        return namesakes[0] if len(namesakes) == 1 and self._has(namesakes[0]) else None

    def _has(self, path: str) -> bool:
        if path.startswith(("/", "../", ".kk/", ".git/")) or holds_secrets(path):
            return False
        if file := self.tree.get(path):
            return file.mode != LINK and not self._is_closed(path)
        with suppress(KernelError, OSError, ValueError):
            file = inside(self._root, path)
            is_there = self.tree.ignores(path) and file.is_file() and not file.is_symlink()
            return is_there and not self._is_closed(path)
        return False

    def _by_address(self, address: str) -> Located:
        if saved := self._pages.find(address):
            return Located(saved.address, saved.version, urlsplit(address).fragment)
        return Located(lack=f"No agent has fetched {address}, and the kernel fetches nothing.")

    def _by_key(self, key: str, report: str) -> Located:
        """The entry's attached file, else one named by its key or title, else its address."""
        bibliography, entry = self._entries.get(key, ("", None))
        fields = entry.fields if entry else dict[str, str]()
        first = re.match(r"\d{1,6}", fields.get("pages", ""))
        for path in self._candidates(key, bibliography, entry):
            if path and path != report and self._has(path):
                return self._file(path, first_page=first and int(first[0]))
        doi = re.sub(r".*doi\.org/", "", fields.get("doi", ""))
        for address in filter(None, (fields.get("url"), doi and f"https://doi.org/{doi}")):
            if (located := self._by_address(address.replace("\\", ""))).name:
                return located
        if entry:
            return Located(lack=f"The project has no file for @{key} of {bibliography}.")
        if self._bibliographies and not READERS["bibtex"].is_installed:
            error = needs_extra(self._bibliographies[0])
            return Located(lack=f"{error.message} {error.hint}")
        return Located(lack=f"No bibliography has the key @{key}, and no file is named after it.")

    def _candidates(self, key: str, bibliography: str, entry: Entry | None) -> Iterator[str | None]:
        fields = (entry.fields.get(name, "") for name in ("file", "pdf", "url") if entry)
        # An address that ends in "report.pdf" says nothing of the project's file of that name.
        written = ";".join(field for field in fields if not field.startswith(("http:", "https:")))
        for path in _ATTACHMENT.findall(re.sub(r"\\(?=[_&%#])", "", written).replace("\\", "/")):
            # A reference manager may give a path on its owner's machine.
            yield self._by_path(path.strip(), bibliography)
            yield self._by_path(path.strip().rpartition("/")[2], bibliography)
        yield from self._by_stem.get(slug(key), ())
        if entry and len(title := slug(entry.text("title"))) >= _SHORTEST_TITLE:
            yield from (paths[0] for stem, paths in self._by_stem.items() if title in stem)

    @cached_property
    def _documents(self) -> list[str]:
        """Reports come last, so that notes on a paper never stand in for the paper."""
        ignored = [path for path in self.tree.ignored if not path.endswith("/")]
        found = (p for p in (*self.tree.files, *ignored) if reader_of(p))
        return sorted(found, key=lambda path: (is_report(path), path))

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _grouped(self._documents, posixpath.basename)

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        sources = [path for path in self._documents if path not in self._bibliographies]
        return _grouped(sources, lambda path: slug(PurePosixPath(path).stem))

    @cached_property
    def _bibliographies(self) -> list[str]:
        return [p for p in self._documents if p.lower().endswith(".bib") and self.tree.get(p)]

    @cached_property
    def _entries(self) -> dict[str, tuple[str, Entry]]:
        known, found = self._readings.entries, dict[str, tuple[str, Entry]]()
        for path in self._bibliographies if READERS["bibtex"].is_installed else ():
            if (key := (path, self.tree.files[path].id)) not in known:
                known[key] = []
                with suppress(KernelError):
                    known[key] = parse_entries(self._read([path]).get(path, b""), name=path)[0]
            found = {entry.key: (path, entry) for entry in known[key]} | found
        return found


def _grouped(paths: Sequence[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for path in paths:
        groups.setdefault(key(path), []).append(path)
    return groups
