"""``kk export``."""

from pathlib import Path
from typing import Annotated, Literal

from ...migrations.steps import JSON
from ...operations import Arg, Context, Job, LocalPath, Opt, Reply
from ...operations.secrets import redacted_column
from ...protocol.errors import KernelError
from . import graphml, jsonlines
from .destination import keep_out_of_git, write_file, write_folder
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
    notices: list[str]


class Export(Job[Exported]):
    """Write everything out: as JSON Lines that import with nothing lost, or for other tools."""

    op = "export"
    local_only = repeatable = reads_documents = True

    path: Annotated[
        LocalPath | None, Arg("The file, or for markdown and neo4j the folder, to write.")
    ] = None
    format: Annotated[
        ExportFormat | None, Opt("What to write: jsonl, unless the path ends in .graphml.")
    ] = None
    all_scopes: Annotated[bool, Opt("Include every agent's scope. For the operator.")] = False
    force: Annotated[bool, Opt("Write over what is not an earlier export.")] = False
    keep_secrets: Annotated[bool, Opt("Write any secret that the store holds as it is.")] = False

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
        with ctx.read(documents=True) as graph:
            snapshot = Snapshot.of(graph, None if self.all_scopes else ctx.scopes)
        snapshot = snapshot.without_gone_documents()
        snapshot, redacted = (snapshot, 0) if self.keep_secrets else snapshot.redacted(ctx.secrets)
        withheld: list[int] = []

        def is_withheld(blob: bytes) -> bool:
            """A large value goes by the hash of its content, so it cannot be redacted."""
            text = blob.decode(errors="replace")
            if holds := not self.keep_secrets and bool(redacted_column(ctx.secrets, JSON, text)[1]):
                withheld.append(len(blob))
            return holds

        if not self.path:
            keep_out_of_git(path)
        files = 1
        if format == "jsonl":
            opening = f'{{"format":"{jsonlines.FORMAT}"'.encode()
            lines = jsonlines.json_lines(snapshot, ctx.store.blobs, is_withheld)
            write_file(path, lines, opening=opening, force=self.force)
        elif format == "graphml":
            opening = graphml.OPENING.encode()
            write_file(path, graphml.graphml(snapshot), opening=opening, force=self.force)
        else:
            pages = markdown_files(snapshot) if format == "markdown" else neo4j_files(snapshot)
            files = write_folder(path, pages, force=self.force)
        notices = [f"Secrets were redacted from {redacted} of the rows."] if redacted else []
        if withheld:
            notices.append(f"Large values that hold a secret were left out: {len(withheld)}.")
        return Exported(
            path=str(path),
            format=format,
            nodes=len(snapshot.nodes),
            edges=len(snapshot.edges),
            files=files,
            notices=[f"{notice} --keep-secrets exports them as they are." for notice in notices],
        )
