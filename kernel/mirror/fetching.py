"""Bringing files into a mirror: from the project, a URL or a git repository."""

import os
import stat
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal, Self
from urllib.parse import unquote

from pydantic import model_validator

from ...operations import Arg, Context, Job, Opt, Reply, Text
from ...protocol.errors import KernelError
from ...store.records import new_id
from ...workspace.checkout import project_files
from ...workspace.folders import inside, remove, walk
from ...workspace.ignoring import is_reserved
from ...workspace.secret_files import holds_secrets
from ..execution.governance.addresses import Address, Target, check_host, is_private, parse_target
from ..execution.governance.holders import capabilities
from ..execution.governance.rulings import Request, authorize
from . import downloads, trees
from .copies import MirrorId, WorkingCopy, rebase, working_copy
from .records import Fetch, Mirror
from .trees import FileState


class Skipped(Reply):
    path: str
    why: str


class Fetched(Reply):
    id: str
    files: list[str]
    bytes: int
    skipped: list[Skipped]


class FetchIntoMirror(Job[Fetched]):
    """Copy files into a mirror, and note their hashes.

    A folder brings the files that git would not ignore, less links and secrets. What comes from
    the network is new to the project, so a plan shows it as added.
    """

    op = "mirror fetch"
    local_only = repeatable = True

    id: MirrorId
    paths: Annotated[list[Text], Arg("Files or folders of the project.")] = []
    overwrite: Annotated[bool, Opt("Drop the mirror's own changes to these files.")] = False
    url: Annotated[str | None, Opt("Download this file instead.")] = None
    git: Annotated[str | None, Opt("Take the files of the repository at this URL instead.")] = None
    ref: Annotated[str | None, Opt("With --git: a branch or tag.")] = None
    to: Annotated[str | None, Opt("With --url or --git: its path in the mirror.")] = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(map(bool, (self.paths, self.url, self.git))) != 1:
            raise ValueError("give paths, --url or --git")
        if (self.paths and self.to) or (self.ref and not self.git):
            raise ValueError("--to goes with --url or --git, and --ref with --git")
        return self

    def run(self, ctx: Context) -> Fetched:
        with working_copy(ctx, self.id) as copy:
            ctx = ctx.in_checkout(copy.mirror.checkout)
            return self._from_project(ctx, copy) if self.paths else self._from_network(ctx, copy)

    def _from_project(self, ctx: Context, copy: WorkingCopy) -> Fetched:
        root = ctx.project.root
        named = [_project_path(ctx, path) for path in self.paths]
        wanted, skipped = _expand(root, copy, named)
        authorize(
            ctx,
            copy.mirror.holder,
            Request("read", f"fetch {', '.join(named[:10])}"),
            *(
                Request("credential", f"fetch {path}", path, "such a file usually holds secrets")
                for path in wanted
                if holds_secrets(path)
            ),
        )
        base, came, size = dict(copy.base), dict[str, FileState](), 0
        # Asked of all before any is written, because a link in the mirror makes it refuse.
        edited = {path for path in wanted if copy.differs(path)}
        for path in wanted:
            if path in edited and not self.overwrite:
                skipped.append(Skipped(path=path, why="changed in the mirror; see --overwrite"))
            elif (root / path).is_file():
                content = trees.read_file(root, path)
                state = copy.write(path, content, (root / path).stat().st_mode & 0o777)
                copy.keep_original(state, content)
                base[path] = came[path] = state
                size += len(content)
            else:
                remove(copy.path(path))
                base.pop(path, None)
        _record(ctx, copy.mirror, "path", named, came, size, base)
        return Fetched(id=self.id, files=list(came), bytes=size, skipped=skipped)

    def _from_network(self, ctx: Context, copy: WorkingCopy) -> Fetched:
        gate = _NetworkGate(ctx, copy.mirror)
        target = gate.parse(self.url or self.git or "")
        name = unquote(PurePosixPath(target.path.partition("?")[0]).name) or target.host
        to = self.to or (name.removesuffix(".git") if self.git else name)
        if os.path.lexists(copy.path(to)) and not self.overwrite:
            raise KernelError(
                "mirror_path_taken",
                f"The mirror already holds {to!r}.",
                hint="Choose another place with --to, or replace it with --overwrite.",
            )
        with tempfile.TemporaryDirectory(prefix="incoming-", dir=copy.home) as scratch:
            arrived = Path(scratch, "arrived")
            if self.git:
                downloads.clone(target, gate, arrived, self.ref)
            else:
                downloads.download(target, gate, arrived)
            copy.path(to).parent.mkdir(parents=True, exist_ok=True)
            remove(copy.path(to))
            arrived.rename(copy.path(to))
        paths = [f"{to}/{path}" for path, _ in walk(copy.path(to))] if self.git else [to]
        came = {p: state for p in sorted(paths) if (state := trees.state_of(copy.work, p))}
        size = sum((copy.work / path).lstat().st_size for path in came)
        _record(ctx, copy.mirror, "git" if self.git else "url", [target.url], came, size, copy.base)
        return Fetched(id=self.id, files=list(came), bytes=size, skipped=[])


def _project_path(ctx: Context, given: str) -> str:
    """From the caller's folder if that is in the project, else from the project's root."""
    root = ctx.project.root
    cwd = (ctx.caller.cwd or root).resolve()
    path = Path(os.path.normpath((cwd if cwd.is_relative_to(root) else root) / given))
    if not path.is_relative_to(root) and "\0" not in given:
        # The caller may know the project by a path that leads through a link.
        path = path.parent.resolve() / path.name
    relative = os.path.relpath(path, root)
    if relative != ".":
        inside(root, relative)
    return relative


def _expand(root: Path, copy: WorkingCopy, named: list[str]) -> tuple[list[str], list[Skipped]]:
    """The files that the named paths stand for, also those fetched before and deleted since."""
    wanted: set[str] = set()
    skipped: dict[str, str] = {}
    listed: list[str] | None = None
    for path in named:
        source = root / path
        if path != ".":
            copy.path(path)
        if source.is_dir() and not source.is_symlink():
            listed = project_files(root) if listed is None else listed
            prefix = "" if path == "." else f"{path}/"
            # A folder that is ignored as a whole was named on purpose.
            members = [file for file in listed if file.startswith(prefix)] or [
                prefix + file
                for file, status in walk(source, is_reserved)
                if not stat.S_ISDIR(status.st_mode)
            ]
            for file in members:
                if not _can_travel(root, file):
                    skipped[file] = "not a regular file of a size and name that can be mirrored"
                elif holds_secrets(file):
                    skipped[file] = "may hold secrets; name it to ask for it"
                else:
                    wanted.add(file)
            wanted |= {f for f in copy.base if f.startswith(prefix) and not (root / f).exists()}
        elif os.path.lexists(source) and not _can_travel(root, path):
            raise trees.unsafe_file(path)
        elif source.exists() or path in copy.base:
            wanted.add(path)
        else:
            raise KernelError(
                "not_in_project",
                f"The project has no file or folder {path!r}.",
                hint="Check the path. A new file needs no fetch: create it in the mirror.",
            )
    left_out = [Skipped(path=p, why=why) for p, why in skipped.items() if p not in wanted]
    return sorted(wanted), left_out


def _can_travel(root: Path, path: str) -> bool:
    status = (root / path).lstat()
    fits = stat.S_ISREG(status.st_mode) and status.st_size <= trees.LARGEST_FILE
    return fits and trees.is_printable(path)


def _record(
    ctx: Context,
    mirror: Mirror,
    kind: Literal["path", "url", "git"],
    sources: Sequence[str],
    came: trees.Tree,
    size: int,
    base: trees.Tree,
) -> None:
    with ctx.write() as draft:
        rebase(ctx, draft, mirror.id, base)
        fetch = Fetch(
            id=new_id("fetch"),
            mirror_id=mirror.id,
            kind=kind,
            sources=tuple(sources),
            files=len(came),
            bytes=size,
            tree=trees.tree_hash(came),
            at=draft.now,
        )
        mirror.holder.tie(draft, draft.put(fetch))


class _NetworkGate:
    """Judges each hop of a download, and has governance record the decision."""

    def __init__(self, ctx: Context, mirror: Mirror) -> None:
        self._ctx = ctx
        self._mirror = mirror

    def parse(self, url: str) -> Target:
        try:
            if not self._mirror.network:
                raise KernelError(
                    "network_disabled",
                    f"{self._mirror.id} was made without the network.",
                    hint="Make a mirror that may ask for it: kk mirror init --network",
                )
            return parse_target(url)
        except KernelError as refusal:
            self._authorize(Request("network", "fetch a URL", refusal=refusal))
            raise

    def __call__(self, target: Target) -> list[Address]:
        # A redirect's query may be a signed secret, so no query is recorded.
        action = f"fetch {target.url.partition('?')[0]}"
        self._check_lists(target, action, [])
        self._authorize(Request("network", action))
        addresses = downloads.resolve(target)
        self._check_lists(target, action, addresses)
        if private := next(filter(is_private, addresses), None):
            concern = f"{private} is a private address"
            self._authorize(Request("network", action, target.authority, concern))
        return addresses

    def _check_lists(self, target: Target, action: str, addresses: list[Address]) -> None:
        with self._ctx.read() as graph:
            lists = capabilities(graph)
        try:
            check_host(target, lists, addresses)
        except KernelError as refusal:
            self._authorize(Request("network", action, target.authority, refusal=refusal))

    def _authorize(self, request: Request) -> None:
        authorize(self._ctx, self._mirror.holder, request)
