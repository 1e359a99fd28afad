"""``kk import``."""

import os
from collections import Counter
from pathlib import Path
from typing import Annotated

from ...ontology.fields import KeepSecrets
from ...ontology.records import FETCHED
from ...operations import Arg, Context, Job, LocalPath, Opt, Reply
from ...protocol.errors import KernelError
from ...protocol.problems import Problem
from ...workspace import limits
from ..export.destination import MARKER
from ..extraction.withdrawal import review_rules
from ..formats.folders import content_files
from ..importing.candidate import Candidate
from ..importing.importer import Importer
from ..importing.registry import Format, exclusions, format_named, formats

_LISTED_PROBLEMS = 1000


class Imported(Reply):
    #: Records that are new or changed; ``kinds`` breaks the number down.
    imported: int
    skipped: int
    retired: int
    #: The first thousand; ``problem_count`` counts them all.
    problems: list[Problem]
    problem_count: int
    kinds: dict[str, int]
    #: Files that were read, by format.
    formats: dict[str, int]
    #: Files in a folder that are in no known format, by suffix.
    ignored: dict[str, int]
    notices: list[str]


class Import(Job[Imported]):
    """Import notes, memories, claims, links or another tool's export, from a file or a folder.

    Importing again changes only what changed: text that has left its file stops being recalled.
    A bad file or line is reported, and the rest goes in.
    """

    op = "import"
    local_only = repeatable = interruptible = True

    path: Annotated[LocalPath, Arg("The file or folder.")]
    format: Annotated[str | None, Opt("Read it as this format, without looking.")] = None
    keep_missing: Annotated[bool, Opt("Only add: retire nothing that has left its file.")] = False
    keep_secrets: KeepSecrets = False
    everything: Annotated[
        bool, Opt("From an export, also take other agents' scopes and what the operator granted.")
    ] = False

    def run(self, ctx: Context) -> Imported:
        if self.everything:
            ctx.require_operator("Importing everything from an export")
        importer = Importer(
            ctx,
            keep_secrets=self.keep_secrets,
            keep_missing=self.keep_missing,
            everything=self.everything,
        )
        reading = _Reading(importer, format_named(ctx, self.format) if self.format else None)
        reading.read(self.path.resolve())
        importer.commit()
        if not self.keep_missing:
            importer.tally.notices += review_rules(ctx)
        ctx.store.settle(ctx.progress)
        tally = importer.tally
        problems = sorted(tally.problems, key=lambda problem: (problem.file, problem.line or 0))
        return Imported(
            imported=tally.imported.total(),
            skipped=tally.skipped,
            retired=tally.retired,
            problems=problems[:_LISTED_PROBLEMS],
            problem_count=len(problems),
            kinds=dict(tally.imported.most_common()),
            formats=dict(reading.formats.most_common()),
            ignored=dict(reading.ignored.most_common()),
            notices=list(dict.fromkeys(tally.notices)),
        )


class _Reading:
    """Finds the files at a path, and hands each to its format."""

    def __init__(self, importer: Importer, chosen: Format | None) -> None:
        self._importer, self._chosen = importer, chosen
        self._project = importer.ctx.project
        self._formats = formats(importer.ctx)
        self._exclusions = exclusions(importer.ctx)
        self.formats, self.ignored = Counter[str](), Counter[str]()

    def read(self, path: Path) -> None:
        named = Candidate.at(path, self._project.root)
        if reason := self._excluded(path):
            raise KernelError(
                "path_excluded",
                f"{named.uri} may not be imported: {reason}.",
                hint="Import another path, or move the file.",
            )
        if path.is_dir():
            self._read_folder(named)
        elif path.exists():
            self._read_file(named)
        elif not self._retire_missing(named, set()):
            raise KernelError("file_not_found", f"{path} does not exist.", hint="Check the path.")

    def _read_file(self, file: Candidate) -> None:
        format = self._chosen or self._format_of(file)
        if format is None or format.folder:
            raise KernelError(
                "unknown_format",
                f"{file.uri} is in no format that can be imported.",
                hint="Convert it to Markdown, text, JSON Lines or CSV, or name its format with "
                f"--format: {', '.join(f.name for f in self._formats if not f.folder)}.",
            )
        if file.path.stat().st_size > limits.MIB:
            self._importer.ctx.progress("Reading", 0, None)
        self._load(format, file)

    def _read_folder(self, folder: Candidate) -> None:
        importer = self._importer
        for format in [self._chosen] if self._chosen else self._formats:
            if format.folder and (self._chosen or format.recognises(folder)):
                self._load(format, folder)
        found = list(content_files(folder.path, leave_out=self._left_out))
        seen = {Candidate.at(path, self._project.root).uri for path in importer.taken}
        for done, item in enumerate(found):
            importer.ctx.progress("Reading", done, len(found))
            if isinstance(item, Problem):
                importer.tally.problems.append(item)
                seen.add(Candidate.at(Path(item.file), self._project.root).uri)
                continue
            file = Candidate.at(item, self._project.root, folder=folder.uri)
            seen.add(file.uri)
            self._read_found(file)
            importer.commit(leave_remainder=True)
        if not self._retire_missing(folder, seen) and not self.formats:
            importer.tally.notices.append(
                f"{folder.uri} holds no Markdown, text, or file of memories, claims or links."
            )

    def _read_found(self, file: Candidate) -> None:
        try:
            format = self._format_of(file)
            if format and self._chosen and not self._chosen.folder:
                format = self._chosen
            if format:
                self._load(format, file)
            else:
                self.ignored[file.suffix or "no suffix"] += 1
        except KernelError as error:
            self._importer.tally.problems.append(Problem.of(error, file.uri))

    def _load(self, format: Format, file: Candidate) -> None:
        format.load(file, self._importer)
        self.formats[format.name] += 1

    def _format_of(self, file: Candidate) -> Format | None:
        format = next((f for f in self._formats if not f.folder and f.recognises(file)), None)
        if format and (file.named or not format.by_name_only):
            return format
        # A file that was imported before, and is now empty or damaged, is still that kind of file.
        known = self._importer.sources.get(file.uri)
        return next((f for f in self._formats if known and f.name == known.kind), None)

    def _retire_missing(self, root: Candidate, seen: set[str]) -> int:
        """Retire the sources at or below ``root`` that are deleted, or that are now left out."""
        lasting = {format.name for format in self._formats if format.lasting} | {FETCHED}
        count = 0
        for source in () if self._importer.keep_missing else self._importer.sources.values():
            path = self._project.root / source.uri
            if source.status != "active" or source.kind in lasting:
                continue
            if not path.is_relative_to(root.path):
                continue
            if not seen.isdisjoint([source.uri, *map(str, Path(source.uri).parents)]):
                continue
            # Found by a walk that covered this folder, and passed over by this one: now ignored.
            walked = source.folder and root.path.is_relative_to(self._project.root / source.folder)
            if (walked and root.path.is_dir()) or not os.path.lexists(path) or self._excluded(path):
                self._importer.retire(source)
                count += 1
        return count

    def _left_out(self, path: Path) -> bool:
        exported = os.path.lexists(path / MARKER)
        return exported or path in self._importer.taken or self._excluded(path) is not None

    def _excluded(self, path: Path) -> str | None:
        if path.is_relative_to(self._project.store):
            return "it is part of the store"
        return next(filter(None, (rule.reason(path) for rule in self._exclusions)), None)
