"""The files that a shell command line plainly writes, moves or removes, found without running it.

It knows redirections and the usual file tools. What a script or a build does is not plain.
"""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..protocol.errors import KernelError
from ..protocol.project import Clone
from .folders import files_below
from .git import Git
from .ignoring import is_debris
from .shell import SimpleCommand, Word, commands
from .shell_find import Search

_COPY_OPTIONS = "-t --target-directory -S -m -o -g"
_PATCHED = re.compile(
    r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$|^(?:--- a|\+\+\+ b)/([^\t\n]+)",
    re.MULTILINE,
)


def written_paths(line: str, start: Path, roots: Sequence[Path]) -> Iterator[str]:
    """Each as an absolute path, both as the line spells it and with its links resolved.

    A folder stands for the files in it, of which those outside the ``roots`` may be left out.
    """
    known = {"PWD": str(start), "HOME": str(Path.home())}
    if clone := Clone.around(start):
        known["git rev-parse --show-toplevel"] = str(clone.top)
    for command in commands(line, known):
        # After `cd "$SOMEWHERE"` only an absolute path says where it leads.
        folder = None if command.folder is None else start / command.folder
        with suppress(OSError, ValueError, re.error, KernelError):
            yield from _Call(command, folder, roots).written()


class _Arguments(NamedTuple):
    #: Each option, with its value if it takes one.
    options: list[tuple[str, Word | None]]
    operands: list[Word]

    @classmethod
    def of(cls, words: Iterable[Word], valued: str = "") -> "_Arguments":
        """``valued`` names the options that take a value."""
        (options, operands), rest = (found := cls([], [])), iter(words)
        for word in rest:
            if word == "--":
                operands.extend(rest)
            elif word.startswith("--"):
                name, equals, _ = word.partition("=")
                following = next(rest, None) if name in valued.split() and not equals else None
                options.append((name, word.after(f"{name}=") if equals else following))
            elif word.startswith("-") and word != "-":
                for end, letter in enumerate(word[1:], start=2):
                    if f"-{letter}" in valued.split():
                        options.append((f"-{letter}", word.after(word[:end]) or next(rest, None)))
                        break
                    options.append((f"-{letter}", None))
            else:
                operands.append(word)
        return found

    def has(self, names: str) -> bool:
        return any(name in names.split() for name, _ in self.options)

    def values(self, names: str) -> list[Word]:
        return [value for name, value in self.options if value and name in names.split()]


class _Call(NamedTuple):
    command: SimpleCommand
    #: Where it runs, if that is known.
    folder: Path | None
    roots: Sequence[Path]

    def written(self) -> Iterator[str]:
        yield from self.writing(self.command.outputs)
        reader = _READERS.get(self.command.program)
        if reader and not {"--help", "--version", "--dry-run"} & {*self.command.words}:
            yield from reader(self._with_piped_names())

    def arguments(self, valued: str = "") -> _Arguments:
        return _Arguments.of(self.command.words[1:], valued)

    def running(self, words: Sequence[Word]) -> "_Call":
        inner = self.command._replace(words=tuple(words), outputs=(), wrappers=())
        return self._replace(command=inner)

    def concerns(self, path: Path) -> bool:
        """Whether the path lies in one of the roots, or holds one."""
        names, roots = [f"{name}/" for name in _names(path)], [f"{root}/" for root in self.roots]
        return any(
            a.startswith(b) or b.startswith(a.replace("//", "/")) for a in names for b in roots
        )

    def skipped_in(self, folder: Path) -> Callable[[str], bool]:
        """What a walk of the folder leaves out, so that it stays quick."""

        def skip(name: str) -> bool:
            if is_debris(name) or name.endswith(".git/objects/"):
                return True
            return name.endswith("/") and not self.concerns(folder / name)

        return skip

    def paths(self, words: Iterable[Word]) -> Iterator[Path]:
        """What the shell makes of the words. Of `logs/$NAME`, the folder is still known."""
        for word in words:
            has_known_start = word and (word.known or word[0] not in "$`~")
            if word.startswith("/") or (self.folder and has_known_start):
                found = sorted(_matching(word.glob, self.folder)) if word.glob else []
                yield from (Path(self.folder or "/", name) for name in found or [word])

    def writing(self, words: Iterable[Word], *, recursive: bool = False) -> Iterator[str]:
        for path in self.paths(words):
            if not path.is_dir():
                yield from _names(path)
            elif recursive:
                yield from _within(path, _files(path, self.skipped_in(path)))

    def removing(self, words: Iterable[Word], *, recursive: bool = True) -> Iterator[str]:
        """Removing a link leaves what it leads to, unless a slash follows its name."""
        for word in words:
            for path in self.paths([word]):
                if not path.is_dir() or (path.is_symlink() and not word.endswith("/")):
                    yield from _within(path.parent, [path.name])
                elif recursive:
                    yield from _within(path, _files(path, self.skipped_in(path)))

    def _with_piped_names(self) -> "_Call":
        """Behind `xargs`, the names that the command before it plainly prints are arguments."""
        words, source = self.command.words, self.command.piped_from
        if source is None or "xargs" not in self.command.wrappers:
            return self
        names = _printed(self._replace(command=source))
        has_place = any("{}" in word for word in words)
        return self.running(_filled_in(words, names) if has_place else [*words, *names])


def _matching(pattern: str, folder: Path | None) -> list[str]:
    # In zsh, which harnesses use on macOS, `**` goes down every folder.
    return glob.glob(pattern, root_dir=folder, recursive=not pattern.startswith(("/", "../")))  # noqa: PTH207


def _names(path: Path) -> list[str]:
    """The path as it is spelled, and with its links resolved."""
    return list(dict.fromkeys([os.path.normpath(path), os.path.realpath(path)]))


def _within(folder: Path, names: Iterable[str]) -> Iterator[str]:
    spelled = [each.rstrip("/") for each in _names(folder)]
    return (f"{each}/{name}" for name in names for each in spelled)


def _files(folder: Path, skip: Callable[[str], bool]) -> Iterator[str]:
    """The names of the files below a folder. One that is empty, or is debris, gives ``*``."""
    found = (name for name, _ in files_below(folder, skip))
    yield "*" if is_debris(folder.name) else next(found, "*")
    yield from () if is_debris(folder.name) else found


def _filled_in(words: Iterable[Word], names: Sequence[Word]) -> list[Word]:
    return [each for word in words for each in (names if word == "{}" else [word])]


def _printed(call: _Call) -> list[Word]:
    operands = call.arguments().operands
    match call.command.program:
        case "echo":
            return operands
        case "printf":
            return operands[1:]
        case "ls":
            return [word for word in operands if word.glob] if operands else [Word("*")]
        case "find":
            return [Word.of(path) for path, action in _found(call) if not action]
        case "git" if call.folder and operands[:1] == ["ls-files"]:
            if any(option != "-z" for option, _ in call.arguments().options):
                return []
            listed = Git(call.folder).fields("ls-files", "-z", "--", *operands[1:])
            return [Word.of(path) for path in listed]
        case _:
            return []


def _remove(call: _Call) -> Iterable[str]:
    given = call.arguments()
    recursive = call.command.program not in ("rm", "unlink") or given.has("-r -R --recursive")
    return call.removing(given.operands, recursive=recursive)


def _copy(call: _Call) -> Iterator[str]:
    """For the programs whose last argument is where the others go."""
    program = call.command.program
    is_rsync = program == "rsync"
    given = call.arguments("-e -f --exclude --include" if is_rsync else _COPY_OPTIONS)
    sources, into = given.operands, given.values("-t --target-directory")
    if (is_rsync and given.has("-n")) or (program == "install" and given.has("-d")):
        return
    if not into and (len(sources) > 1 or program == "ln"):
        sources, into = (sources[:-1], sources[-1:]) if sources[1:] else (sources, [Word(".")])
    if program == "mv" or given.has("--remove-source-files"):
        yield from call.removing(sources)
    for target in filter(call.concerns, call.paths(into)):
        is_folder = target.is_dir() or into[0].endswith("/") or len(sources) > 1
        is_folder = is_folder and not given.has("-T --no-target-directory")
        for word in sources:
            is_content = word.endswith("/.") or word == "." or (is_rsync and word.endswith("/"))
            for source in list(call.paths([word])) or [Path("/", word)]:
                place = target / source.name if is_folder and not is_content else target
                if any(option.startswith("--del") for option, _ in given.options):
                    yield from call.removing([Word.of(place)])
                if source.is_dir() and program != "ln":
                    yield from _within(place, _files(source, is_debris))
                elif given.has("-n --no-clobber") and place.exists():
                    continue
                elif program in ("cp", "scp"):
                    yield from _names(place)
                else:
                    # The others replace a link, and do not write through it.
                    yield from _within(place.parent, [place.name])


def _overwrite(call: _Call) -> Iterable[str]:
    valued = {"truncate": "-s -r", "touch": "-d -r -t", "shred": "-n -s"}
    return call.writing(call.arguments(valued.get(call.command.program, "")).operands)


def _change_mode(call: _Call) -> Iterable[str]:
    words = [word for word in call.command.words[1:] if not re.fullmatch(r"-[Rcfv]+|--.*", word)]
    return call.writing(words[1:], recursive=call.arguments().has("-R --recursive"))


def _edit_in_place(call: _Call) -> Iterable[str]:
    """Their first operand is the script, unless an option gives it."""
    program, scripts = call.command.program, "-e -f --expression --file"
    # What follows -i in its word is the ending of a backup. On macOS an empty word follows it.
    words = [
        Word(found[0]) if (found := re.match(r"-[alnprsuwzE\d]*i", word)) else word
        for word in filter(None, call.command.words[1:])
    ]
    if program.endswith("awk"):
        given = _Arguments.of(words, f"{scripts} -v -F -i")
        in_place = given.values("-i") == ["inplace"]
    else:
        scripts += " -E" if program == "perl" else ""
        given = _Arguments.of(words, f"{scripts} -M -m -I" + (" -r" if program == "ruby" else ""))
        in_place = given.has("-i --in-place --inplace")
    files = given.operands if given.has(scripts) else given.operands[1:]
    return call.writing(files if in_place else ())


def _format(call: _Call) -> Iterable[str]:
    """Only the files that it names: a formatter has its own list of what to skip in a folder."""
    given = call.arguments("-c --config --ignore-path --exclude --stdin-filename")
    if given.has("--check --check-only --diff -c"):
        return ()
    always = call.command.program in ("black", "isort", "rustfmt") or "format" in given.operands
    writes = always or given.has("-w -i --write --fix --in-place")
    return call.writing(given.operands if writes else ())


def _output_option(call: _Call) -> Iterable[str]:
    if call.command.program == "dd":
        return call.writing(w.after("of=") for w in call.command.words if w.startswith("of="))
    names = "-O --output-document" if call.command.program == "wget" else "-o --output"
    return call.writing(call.arguments(names).values(names))


def _compress(call: _Call) -> Iterable[str]:
    given = call.arguments("-S")
    keeps = given.has("-c --stdout --to-stdout -k --keep -l --list -t --test")
    return call.removing(() if keeps else given.operands, recursive=given.has("-r"))


def _archive(call: _Call) -> Iterator[str]:
    """An archive's members are not read, so only the folder that they go to is known."""
    if call.command.program == "unzip":
        given = call.arguments("-d")
        folders = [] if given.has("-l -t -p") else given.values("-d")
    else:
        first, *rest = call.command.words[1:] or [Word("")]
        words = [first if first.startswith("-") else Word(f"-{first}"), *rest]
        given = _Arguments.of(words, "-f --file -C --directory")
        folders = given.values("-C --directory") if given.has("-x --extract") else []
        yield from call.writing(given.values("-f --file") if given.has("-c -r -u --create") else ())
        yield from call.removing(given.operands if given.has("--remove-files") else ())
    for folder in call.paths(folders):
        yield from _within(folder, ["*"])


def _patch(call: _Call) -> Iterable[str]:
    given, source = call.arguments("-p -i -d -o"), call.command.piped_from
    if given.has("--check --stat --numstat --cached"):
        return ()
    if call.command.program == "patch" and given.operands:
        return call.writing(given.values("-o") or given.operands[:1])
    text = "\n".join([call.command.stdin, source.stdin if source else "", *given.operands])
    return call.writing(Word.of(own or unified) for own, unified in _PATCHED.findall(text))


def _git(call: _Call) -> Iterable[str]:
    words = list(call.command.words[1:])
    while words and words[0].startswith("-"):
        option = words.pop(0)
        value = words.pop(0) if option in ("-C", "-c") and words else None
        if value and option == "-C":
            call = call._replace(folder=next(call.paths([value]), None))
    if not (words and call.folder and call.concerns(call.folder)):
        return ()
    git, call = Git(call.folder), call.running(words)
    given = call.arguments("-e --exclude -s --source -m --message -b -B")
    if given.has("-n --cached") or not all(word.known for word in given.operands):
        return ()
    if words[0] in ("mv", "apply"):
        return _copy(call) if words[0] == "mv" else _patch(call)
    return call.removing(map(Word.of, _lost_to_git(git, words[0], given)))


def _lost_to_git(git: Git, verb: str, given: _Arguments) -> Iterable[str]:
    """Git is only asked to list files, and takes the user's words only as paths and revisions."""
    named = given.operands

    def untracked(*options: str) -> list[str]:
        return git.fields("ls-files", "-z", "--others", *options)

    def differing(*arguments: str) -> list[str]:
        return git.fields(
            "diff", "-z", "--name-only", "--relative", "--no-renames", "--no-ext-diff", *arguments
        )

    match verb:
        case "rm" if named:
            return git.fields("ls-files", "-z", "--", *named)
        case "clean":
            which = [] if given.has("-x") else ["--exclude-standard"]
            which += ["--ignored"] if given.has("-X") else []
            which += (f"--exclude={pattern}" for pattern in given.values("-e --exclude"))
            which += [] if given.has("-d") or named else ["--directory"]
            return (path for path in untracked(*which, "--", *named) if not path.endswith("/"))
        case "stash" if given.has("-a --all -u --include-untracked") and named[:1] in (
            [],
            ["push"],
        ):
            which = [] if given.has("-a --all") else ["--exclude-standard"]
            return untracked(*which, "--", *named[1:])
        case "reset" | "switch" if given.has("--hard -f --force --discard-changes"):
            return differing("HEAD", "--")
        case "checkout" if given.has("-f --force") and all(git.objects(*named)):
            return differing("HEAD", "--")
        case "checkout" | "restore" if named and not given.has("-b -B"):
            if given.has("-S --staged") and not given.has("-W --worktree"):
                return ()
            source = given.values("-s --source")
            if verb == "checkout" and git.objects(named[0])[0]:
                source, named = named[:1], named[1:]
            commits = list(filter(None, git.objects(*source)))
            changed = differing(*commits, "--", *named) if named else []
            # Putting a file back by its name is how an agent undoes its own change.
            undone = {os.path.normpath(name) for name in named if source in ([], ["HEAD"])}
            return (path for path in changed if path not in undone)
        case _:
            return ()


def _find(call: _Call) -> Iterator[str]:
    words = call.command.words
    runs = {Path(word).name for before, word in pairwise(words) if before.startswith("-exec")}
    for path, action in _found(call) if "-delete" in words or runs & _READERS.keys() else ():
        yield from call.running(_filled_in(action, [Word.of(path)])).written()


def _found(call: _Call) -> Iterator[tuple[Path, tuple[Word, ...]]]:
    words = [word for word in call.command.words[1:] if word not in ("-H", "-L", "-P", "-E")]
    count = next((n for n, word in enumerate(words) if word[:1] in "-(!"), len(words))
    search = Search(words[count:])
    for word in words[:count] or [Word(".")]:
        for start in filter(os.path.lexists, call.paths([word])):
            shown = os.path.relpath(start, call.folder) if word.glob else word
            if not is_debris(start.name):
                yield from search.below(start, shown, call.skipped_in(start))


_PROGRAMS: tuple[tuple[str, Callable[[_Call], Iterable[str]]], ...] = (
    ("rm unlink rimraf trash trash-put", _remove),
    ("cp mv ln install rsync scp", _copy),
    ("tee sponge truncate touch shred dos2unix unix2dos", _overwrite),
    ("chmod chown chgrp", _change_mode),
    ("sed gsed perl ruby awk gawk yq", _edit_in_place),
    ("black isort ruff prettier eslint gofmt goimports rustfmt clang-format", _format),
    ("dd sort curl wget", _output_option),
    ("gzip gunzip bzip2 bunzip2 xz unxz", _compress),
    ("tar unzip", _archive),
    ("patch apply_patch", _patch),
    ("git", _git),
    ("find", _find),
)
_READERS = {name: reader for names, reader in _PROGRAMS for name in names.split()}
