"""``kk export``."""

from pathlib import Path
from typing import Annotated, Literal

from ...operations import Arg, Context, Job, LocalPath, Opt, Reply
from ...protocol.errors import KernelError
from . import graphml, jsonlines
from .destination import write_file, write_folder
from .markdown import markdown_files
from .neo4j import neo4j_files
from .snapshot import Snapshot

ExportFormat = Literal["jsonl", "markdown", "graphml", "neo4j"]

_DEFAULT_NAMES: dict[ExportFormat, str] = {
    "jsonl": "kk-export.jsonl",
    "markdown": "kk-export-markdown",
    "graphml": "kk-export.graphml",
    "neo4j": "kk-export-neo4j",
}


class Exported(Reply):
    path: str
    format: ExportFormat
    nodes: int
    edges: int
    files: int


class Export(Job[Exported]):
    """Write everything out: as JSON Lines that import with nothing lost, or for other tools."""

    op = "export"
    local_only = repeatable = True

    path: Annotated[
        LocalPath | None, Arg("The file, or for markdown and neo4j the folder, to write.")
    ] = None
    format: Annotated[
        ExportFormat | None, Opt("What to write: jsonl, unless the path ends in .graphml.")
    ] = None
    all_scopes: Annotated[bool, Opt("Include every agent's scope. For the operator.")] = False
    force: Annotated[bool, Opt("Write over what is not an earlier export.")] = False

    def run(self, ctx: Context) -> Exported:
        if self.all_scopes:
            ctx.require_operator("Exporting every agent's scope")
        suffixes = [suffix.lower() for suffix in self.path.suffixes] if self.path else []
        format = self.format or ("graphml" if ".graphml" in suffixes else "jsonl")
        path = (self.path or (ctx.caller.cwd or Path()) / _DEFAULT_NAMES[format]).resolve()
        if path.is_relative_to(ctx.project.folder):
            raise KernelError(
                "path_in_use",
                f"{path} is inside the project's .kk folder.",
                hint="Export to somewhere else.",
            )
        with ctx.read() as graph:
            snapshot = Snapshot.of(graph, None if self.all_scopes else ctx.scopes)

        files = 1
        if format == "jsonl":
            opening = f'{{"format":"{jsonlines.FORMAT}"'.encode()
            lines = jsonlines.json_lines(snapshot, ctx.store.blobs)
            write_file(path, lines, opening=opening, force=self.force)
        elif format == "graphml":
            opening = graphml.OPENING.encode()
            write_file(path, graphml.graphml(snapshot), opening=opening, force=self.force)
        else:
            pages = markdown_files(snapshot) if format == "markdown" else neo4j_files(snapshot)
            files = write_folder(path, pages, force=self.force)
        nodes, edges = len(snapshot.nodes), len(snapshot.edges)
        return Exported(path=str(path), format=format, nodes=nodes, edges=edges, files=files)
