"""Where files belong: in the managed layout, or in cold storage."""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ....protocol.errors import KernelError
from ....workspace.checkout import Checkout, project_files
from ....workspace.folders import walk
from ....workspace.ignoring import is_reserved
from ....workspace.patterns import matches, valid_pattern
from ...mirror.trees import IRREGULAR, LARGEST_FILE, state_of
from .moves import is_free
from .plans import Left, Move

COLD = "archive"

_BY_SUFFIX = {
    "materials/papers": ".pdf .epub",
    "materials/references": ".bib .ris .enw",
    "materials/notes": ".md .txt .rst .org",
    "materials/interviews": ".mp3 .m4a .wav .vtt .srt",
    "data/raw": ".csv .tsv .xls .xlsx .parquet .feather .sav .dta .rds .h5 .npy .npz .jsonl",
    "notebooks": ".ipynb .rmd .qmd",
    "scripts": ".sh .r .do .sql .py",
    "outputs/figures": ".png .jpg .jpeg .gif .svg .eps .tif .tiff",
    "outputs/models": ".pt .pth .ckpt .onnx .safetensors .pkl .joblib",
    "outputs/logs": ".log",
    "reports/drafts": ".doc .docx .odt .tex .ppt .pptx",
}
_BY_FOLDER = {
    "materials/raw": "raw source_material",
    "materials/papers": "papers literature articles",
    "materials/references": "references refs bibliography",
    "materials/notes": "notes",
    "materials/interviews": "interviews transcripts",
    "data/raw": "raw_data rawdata",
    "data/processed": "processed_data clean_data cleaned_data",
    "outputs/figures": "figures figs plots charts",
    "outputs/tables": "tables",
    "outputs/logs": "logs",
    "outputs": "results output",
    "reports/drafts": "drafts manuscript manuscripts",
}
# Files that tools and people look for at a project's top.
_STAYS = re.compile(
    r"(readme|licen[cs]e|copying|notice|authors|change(log|s)|history|contributing|security"
    r"|code_of_conduct|agents|claude|gemini|todo|memory|requirements|constraints|cmakelists"
    r"|setup|conftest|manage|noxfile|configure|__\w+__)([-_.].*)?|\..*",
    re.IGNORECASE,
)
_CODE = frozenset({".py", ".js", ".ts", ".go", ".rs", ".java", ".c", ".cpp", ".rb"})
_SUPERSEDED = re.compile(
    r"(?:^|/)(?:old|backups?|deprecated|obsolete)/"
    r"|[-_ .](?:old|bak|backup|deprecated|obsolete)(?:\.\w+)?$|(?: copy(?: \d+)?| \(\d+\))\.\w+$"
    r"|\.orig$|~$",
    re.IGNORECASE,
)
_FADING = ("outputs/", "reports/drafts/")
_SEARCHED_BYTES = 1 << 20
_IRREGULAR = f"it is a link, a special file or larger than {LARGEST_FILE >> 20} MiB"


class WantedMove(NamedTuple):
    source: str
    target: str
    why: str


def into_layout(root: Path) -> tuple[list[WantedMove], list[Left]]:
    """Loose files at the top go by their kind, and well-known folders by their name."""
    files = project_files(root)
    kinds = {suffix: home for home, all in _BY_SUFFIX.items() for suffix in all.split()}
    names = {name: home for home, all in _BY_FOLDER.items() for name in all.split()}
    with_code = {path.partition("/")[0] for path in files if _suffix(path) in _CODE}
    wanted: list[WantedMove] = []
    left: dict[str, str] = {}
    for path in files:
        top, _, below = path.partition("/")
        if below and (home := names.get(re.sub(r"[- ]", "_", top.lower()))):
            if top in with_code:
                left[f"{top}/"] = "it holds source code"
            else:
                wanted.append(WantedMove(path, f"{home}/{below}", f"it is in {top}/"))
        elif not below and not _STAYS.fullmatch(path) and (home := kinds.get(_suffix(path))):
            wanted.append(WantedMove(path, f"{home}/{path}", f"it is a loose {_suffix(path)} file"))
    loose = {one.source.partition("/")[0] for one in wanted}
    uses = sorted(_uses(root, files, loose), reverse=True)
    # A script that moved away from the files that it names would no longer find them.
    left |= {user: f"it refers to {top}" for user, top in uses if user in loose}
    left |= {top: f"{user} refers to it" for user, top in uses}
    wanted = [one for one in wanted if one.source.partition("/")[0] not in left]
    return wanted, [Left(path=_shown(path), why=_shown(why)) for path, why in sorted(left.items())]


def into_cold(
    root: Path, named: Sequence[Path], days: int | None, now: datetime
) -> list[WantedMove]:
    """The named paths; without any, files whose names say that they are superseded."""
    reasons: dict[str, str] = {}
    for path in named:
        reasons |= dict.fromkeys(_files_at(root, path), "it was named")
    for path in [] if named else project_files(root):
        if _SUPERSEDED.search(path):
            reasons[path] = "its name says that it is superseded"
        elif days is not None and path.startswith(_FADING):
            age = timedelta(seconds=now.timestamp() - (root / path).lstat().st_mtime)
            if age.days >= days:
                reasons[path] = f"it has not changed for {age.days} days"
    return [
        WantedMove(path, f"{COLD}/{now:%Y-%m-%d}/{path}", why)
        for path, why in reasons.items()
        if not path.startswith(f"{COLD}/")
    ]


def as_moves(
    root: Path, wanted: Iterable[WantedMove], excepted: Sequence[str]
) -> tuple[list[Move], list[Left]]:
    """The moves that can be made, each with its file's hash, and the files that must stay."""
    try:
        spared = tuple(map(valid_pattern, excepted))
    except ValueError as error:
        raise KernelError(
            "invalid_pattern", f"{error}.", hint="Write it as a line of a .gitignore."
        ) from None
    moves: list[Move] = []
    left: list[Left] = []
    claimed: set[str] = set()
    wanted = sorted(wanted)
    ignored = _ignored(root, [path for one in wanted for path in (one.source, one.target)])
    for source, target, why in wanted:
        shown = _shown(source)
        if matches(spared, source):
            left.append(Left(path=shown, why="it was excepted"))
        elif shown != source:
            left.append(Left(path=shown, why="its name is not UTF-8"))
        elif PurePosixPath(source).name == ".gitignore":
            left.append(Left(path=source, why="it may hide files from git that stay here"))
        elif source in ignored and target not in ignored:
            left.append(Left(path=source, why=f"git ignores it here, and would not at {target}"))
        elif (state := state_of(root, source)) is None or state == IRREGULAR:
            left.append(Left(path=source, why=_IRREGULAR))
        # Two targets that differ only in letter case are one file on macOS.
        elif target.casefold() in claimed or not is_free(root, target):
            left.append(Left(path=source, why=f"{target} is taken"))
        else:
            claimed.add(target.casefold())
            moves.append(Move(source=source, target=target, sha256=state.sha256, why=why))
    return moves, left


def _ignored(root: Path, paths: Sequence[str]) -> set[str]:
    """Git is asked, since the user's own settings may ignore files too."""
    if not (paths and (git := Checkout(root).git)):
        return set()
    asked = b"\0".join(os.fsencode(f"./{path}") for path in paths)
    found = os.fsdecode(git.run("check-ignore", "--stdin", "-z", input=asked, check=False))
    return {path.removeprefix("./") for path in found.split("\0")}


def _files_at(root: Path, named: Path) -> Iterator[str]:
    path = named.resolve() if named.name == ".." else named.parent.resolve() / named.name
    if root not in path.parents or is_reserved(relative := path.relative_to(root).as_posix()):
        raise KernelError(
            "path_outside",
            f"{named} is not one of the project's own files or folders.",
            hint="Name a path below the project's root, outside .git and .kk.",
        )
    if not os.path.lexists(path):
        raise KernelError("file_not_found", f"{named} does not exist.", hint="Check the path.")
    if path.is_symlink() or not path.is_dir():
        yield relative
        return
    for below, status in walk(path):
        if is_reserved(below):
            raise KernelError(
                "nested_repository",
                f"{relative}/{below} belongs to another repository or project.",
                hint="Move that folder yourself, as a whole.",
            )
        if not stat.S_ISDIR(status.st_mode):
            yield f"{relative}/{below}"


def _uses(root: Path, files: Sequence[str], tops: set[str]) -> Iterator[tuple[str, str]]:
    """Each file with each of these top-level names that it spells out, imports or links to."""
    spellings = {f"{top}/" if (root / top).is_dir() else top: top for top in tops}
    spellings |= {name.replace(" ", "%20"): top for name, top in spellings.items()}
    modules = {top.removesuffix(".py"): top for top in tops if top.endswith(".py")}
    # The longest come first, or a.xlsx would be taken for a.xls.
    choices = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
    named = re.compile(rf"(?<![\w-])(?<!\w/)({choices})")
    imported = re.compile(r"\b(?:import|from) +(\w+)")
    for path in files if tops else ():
        if (file := root / path).is_symlink():
            found = tops & {os.path.relpath(os.path.realpath(file), root).partition("/")[0]}
        else:
            text = _searched_text(file)
            found = {spellings[name] for name in named.findall(text)}
            if _suffix(path) in (".py", ".ipynb"):
                found |= {modules[name] for name in imported.findall(text) if name in modules}
        yield from ((path, top) for top in found - {path.partition("/")[0]})


def _searched_text(file: Path) -> str:
    """All of a notebook, the start of any other file, and nothing of a large binary one."""
    if not (file.is_file() and os.access(file, os.R_OK)):
        return ""
    with file.open("rb") as stream:
        data = stream.read(-1 if _suffix(file.name) == ".ipynb" else _SEARCHED_BYTES)
    return "" if len(data) >= _SEARCHED_BYTES and b"\0" in data else data.decode(errors="replace")


def _shown(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
