"""The one reader of shell command lines. It parses a line with Bash's grammar and runs nothing.

Hooks load it before every shell command, so it imports little, and the grammar only when used.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

#: A longer line is read up to here.
MAX_CHARACTERS = 100_000
#: The most commands that one line yields, and the most words that one pair of braces does.
MAX_COMMANDS = 2_000

#: Programs that run their arguments as another command, each with its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("builtin", "busybox", "command", "nohup", "setsid", "unbuffer"), ""),
    **dict.fromkeys(("bundle exec", "bunx", "hatch run", "pdm run", "pipenv run"), ""),
    **dict.fromkeys(("poetry run", "pnpm dlx", "pnpm exec", "yarn dlx", "yarn exec"), ""),
    **dict.fromkeys(("npx", "npm exec"), "-p --package -w --workspace"),
    **dict.fromkeys(("doas", "sudo"), "-u --user -g --group -p --prompt -D --chdir"),
    **dict.fromkeys(
        ("uv run", "uvx"),
        "-p --python -w --with --with-editable --with-requirements --from --extra --group "
        "--only-group --no-group --package --project --directory --env-file --index",
    ),
    "conda run": "-n --name -p --prefix --cwd",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "ionice": "-c -n",
    "nice": "-n --adjustment",
    "pipx run": "--spec --python",
    "stdbuf": "-i -o -e",
    "time": "-f --format -o --output",
    "timeout": "-k --kill-after -s --signal",
    "watch": "-n --interval",
    "xargs": "-a --arg-file -d --delimiter -E -I -J -L -n --max-args -P --max-procs -s",
    "xvfb-run": "-n -s --server-args",
}
_FOLDER_OPTIONS = ("-C", "-D", "--chdir", "--cwd", "--directory")
_SHELL = re.compile(r"(ba|da|fi|k|z)?sh|script")
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_BRACES = re.compile(r"(?<!\\)\{((?:\\.|[^\\{},])*(?:,(?:\\.|[^\\{},])*)+)\}", re.DOTALL)
_VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?\?[^}]*)?\}|\$\((.*)\)|`(.*)`")
# While a word is put together, a backslash quotes the next character, as it does in the shell,
# and this mark says that part of the word is known only when the line runs.
_UNKNOWN = "\0"


class Word(str):
    """A word without its quotes. An expansion whose value is not known stays as it was written."""

    #: Whether the text is all that the shell would make of it, wildcards apart.
    known: bool
    #: The word as a pattern for ``glob``, if it has a wildcard that is not quoted.
    glob: str | None
    _escaped: str

    def __new__(cls, escaped: str) -> Word:
        text = escaped.replace(_UNKNOWN, "")
        word = super().__new__(cls, re.sub(r"\\(.)", r"\1", text, flags=re.DOTALL))
        word._escaped, word.known, word.glob = escaped, _UNKNOWN not in escaped, None
        if re.search(r"[*?\[]", re.sub(r"\\.", "", text)):
            word.glob = re.sub(r"\\(.)", lambda m: f"[{m[1]}]" if m[1] in "*?[" else m[1], text)
        return word

    @classmethod
    def of(cls, text: object) -> Word:
        """The word that stands for exactly this text or path."""
        return cls(_quoted(str(text)))

    def after(self, prefix: str) -> Word:
        """What follows a prefix such as ``of=``."""
        return Word(self._escaped.replace(prefix, "", 1))


class SimpleCommand(NamedTuple):
    #: The program and its arguments, behind any wrappers. A bare ``> file`` or ``A=1`` has none.
    words: tuple[Word, ...]
    #: Where it runs, from where the line starts: "" at first, and None after ``cd $UNKNOWN``.
    folder: str | None = ""
    #: The files that its output is redirected to.
    outputs: tuple[Word, ...] = ()
    #: The variables that it sets, each as ``NAME=value``.
    assignments: tuple[Word, ...] = ()
    #: The wrappers that were seen through, outermost first, such as ``("sudo", "uv run")``.
    wrappers: tuple[str, ...] = ()
    #: The text of its here-document or here-string.
    stdin: str = ""
    #: The command whose output it reads through a pipe.
    piped_from: SimpleCommand | None = None

    @property
    def program(self) -> str:
        """The program's name without its folder, or "" if there is none."""
        return posixpath.basename(self.words[0]) if self.words else ""


def commands(line: str, known: Mapping[str, str] | None = None) -> list[SimpleCommand]:
    """Every command that the line may run, in order, also those in ``$(...)`` and ``sh -c``.

    Variables that the line itself sets are filled in. ``known`` gives further values, by the name
    of a variable or by the text of a command substitution. A malformed line is read in part.
    """
    reader = _Reader(known or {})
    with suppress(RecursionError):
        reader.read(line[:MAX_CHARACTERS])
    return reader.found


class _Reader:
    def __init__(self, known: Mapping[str, str]) -> None:
        self.found: list[SimpleCommand] = []
        self._values = {name: _quoted(value) for name, value in known.items()}
        self._folder: str | None = ""
        self._earlier_folders: tuple[str | None, ...] = ()
        self._wrappers: tuple[str, ...] = ()
        self._piped_from: SimpleCommand | None = None
        self._steps_left = 50 * MAX_COMMANDS

    def read(self, line: str) -> None:
        from tree_sitter import Parser

        source = line.replace(_UNKNOWN, "").replace("\r\n", "\n").encode(errors="replace")
        self._visit(Parser(_grammar()).parse(source + b"\n").root_node)

    @contextmanager
    def _subshell(self) -> Generator[None]:
        before = self._folder, self._earlier_folders, self._wrappers, dict(self._values)
        yield
        self._folder, self._earlier_folders, self._wrappers, self._values = before

    def _visit(self, node: Node, redirects: Sequence[Node] = ()) -> None:
        self._steps_left -= 1
        if self._steps_left < 0 or len(self.found) >= MAX_COMMANDS:
            return
        match node.type:
            case "redirected_statement":
                body = node.child_by_field_name("body")
                redirects = [*(part for part in node.named_children if part != body), *redirects]
                self._visit(body, redirects) if body else self._command([], redirects)
            # The grammar hangs a redirection on a whole list or pipeline, the shell on its end.
            case "list" | "negated_command":
                *first, last = _flattened(node)
                for part in first:
                    self._visit(part)
                self._visit(last, redirects)
            case "pipeline":
                self._pipeline(node, redirects)
            case "command":
                self._command(node.named_children, redirects)
            case "declaration_command" | "variable_assignments" | "test_command":
                self._command(node.children, redirects)
            case "variable_assignment":
                self._command([node], redirects)
            case _ if redirects:
                self._command([], redirects)
                self._visit(node)
            case "for_statement":
                self._loop(node)
            case "subshell" | "command_substitution" | "process_substitution":
                with self._subshell():
                    self._visit_children(node)
            case _:
                self._visit_children(node)

    def _visit_children(self, node: Node) -> None:
        for child in node.named_children:
            self._visit(child)

    def _pipeline(self, node: Node, redirects: Sequence[Node]) -> None:
        outer, stages = self._piped_from, _flattened(node)
        for place, stage in enumerate(stages):
            # After a here-document the grammar starts a pipeline at its bar.
            if self.found and (place or node.children[0].type == "|"):
                self._piped_from = self.found[-1]
            # In `cd app && make > log | cat` the grammar takes the whole list for the first stage.
            body = stage.child_by_field_name("body") if place == 0 else None
            if body and body.type == "list":
                self._visit(stage)
                continue
            with self._subshell():
                self._visit(stage, redirects if place == len(stages) - 1 else ())
        self._piped_from = outer

    def _loop(self, node: Node) -> None:
        name = _text(node.child_by_field_name("variable"))
        values = [v for part in node.children_by_field_name("value") for v in self._expanded(part)]
        for value in values or [_UNKNOWN + _quoted(f"${name}")]:
            self._values[name] = value
            for body in node.children_by_field_name("body"):
                self._visit(body)

    def _command(self, parts: Iterable[Node], redirects: Sequence[Node]) -> None:
        words: list[str] = []
        assigned: list[str] = []
        outputs: list[str] = []
        following: list[Node] = []
        stdin, pending = "", [*parts, *redirects]
        for part in pending:
            match part.type:
                case "variable_assignment":
                    value = self._escaped(part.child_by_field_name("value"))
                    assigned.append(f"{_text(part.child_by_field_name('name'))}={value}")
                case "file_redirect":
                    # The grammar takes the words after a redirection's target for more targets.
                    target, *rest = part.children_by_field_name("destination") or [None]
                    named, sign = self._escaped(target), "".join(c.type for c in part.children)
                    if ">" in sign and named and not (">&" in sign and named.isdigit()):
                        outputs.append(named)
                    pending += rest
                case "herestring_redirect":
                    stdin = str(Word(self._escaped(part.named_children[-1])))
                case "heredoc_redirect":
                    own = [*map(part.children_by_field_name, ("argument", "redirect"))]
                    pending += (*own[0], *own[1])
                    following += (c for c in part.named_children if c not in (*own[0], *own[1]))
                    stdin = "".join(_text(c) for c in part.children if c.type == "heredoc_body")
                case "subshell":
                    self._visit(part)
                case "comment":
                    pass
                case _:
                    words += self._expanded(part)
        self._run(
            SimpleCommand(
                tuple(map(Word, words)),
                self._folder,
                tuple(map(Word, outputs)),
                tuple(map(Word, assigned)),
                self._wrappers,
                stdin,
                self._piped_from,
            )
        )
        if words[:1] in ([], ["export"], ["local"], ["declare"], ["readonly"]):
            for name, _, value in (each.partition("=") for each in assigned):
                self._values[name] = value
        for part in following:
            self._visit(part)

    def _run(self, command: SimpleCommand) -> None:
        inner = _unwrapped(command)
        script = _script_of(inner)
        if command.outputs and (script or inner.folder != command.folder):
            self.found.append(command._replace(words=()))
            inner = inner._replace(outputs=())
        if script:
            self.found += [inner._replace(words=())] if inner.assignments else []
            with self._subshell():
                self._folder, self._wrappers = inner.folder, (*inner.wrappers, inner.program)
                self.read(script)
            return
        self.found.append(inner)
        if inner.program in ("cd", "pushd", "popd"):
            operands = [word for word in inner.words[1:] if word == "-" or word[:1] != "-"]
            *earlier, last = self._earlier_folders or (None,)
            if inner.program == "popd" or operands == ["-"]:
                self._folder, self._earlier_folders = last, tuple(earlier)
            else:
                self._earlier_folders += (self._folder,)
                target = operands[0] if operands else Word(self._values.get("HOME", _UNKNOWN))
                self._folder = _entered(self._folder, target)

    def _expanded(self, node: Node) -> list[str]:
        """The words that one word of the line becomes."""
        escaped = self._escaped(node)
        if node.type in ("simple_expansion", "expansion") and _UNKNOWN not in escaped:
            return escaped.split()
        words = dict.fromkeys(islice(_without_braces(escaped), MAX_COMMANDS))
        return list(words) if _text(node) else []

    def _escaped(self, node: Node | None) -> str:
        if node is None:
            return ""
        text = _text(node)
        match node.type:
            case "command_name" | "concatenation":
                return "".join(map(self._escaped, node.children))
            case "raw_string":
                return _quoted(text[1:-1])
            case "ansi_c_string":
                return _quoted(text[2:-1].replace("\\n", "\n").replace("\\t", "\t"))
            case "string":
                return self._in_double_quotes(node)
            case "word" if re.match(r"~(/|$)", text):
                return self._values.get("HOME", f"{_UNKNOWN}~") + text[1:]
            case "simple_expansion" | "expansion" | "command_substitution":
                self._visit(node)
                # Inside double quotes the grammar counts the space before an expansion as its own.
                space, text = text[: len(text) - len(text.lstrip())], text.lstrip()
                name = (found := _VARIABLE.fullmatch(text)) and found[found.lastindex or 0]
                return space + self._value(name or "", _UNKNOWN + _quoted(text))
            case _ if node.named_children:
                self._visit(node)
                return _UNKNOWN + _quoted(text)
            case _:
                return text

    def _value(self, name: str, default: str) -> str:
        if name not in ("PWD", "pwd"):
            return self._values.get(name, default)
        if self._folder is None or "PWD" not in self._values:
            return "."
        return posixpath.join(self._values["PWD"], _quoted(self._folder)).rstrip("/") or "/"

    def _in_double_quotes(self, node: Node) -> str:
        source, pieces, done = node.text or b"", list[str](), 1

        def literal(until: int) -> str:
            text = source[done:until].decode(errors="replace").replace("\\\n", "")
            return _quoted(re.sub(r"\\([\\\"$`])", r"\1", text))

        for child in node.named_children:
            if child.type != "string_content":
                pieces += (literal(child.start_byte - node.start_byte), self._escaped(child))
                done = child.end_byte - node.start_byte
        return "".join([*pieces, literal(len(source) - 1)])


def _unwrapped(command: SimpleCommand) -> SimpleCommand:
    """The command that its wrappers run in the end."""
    names = (command.program, " ".join((command.program, *command.words[1:2])))
    wrapper = next((name for name in names if name in _WRAPPERS), None)
    if wrapper is None or command.words[:2] in (("command", "-v"), ("command", "-V")):
        return command
    words, folder = list(command.words[len(wrapper.split()) :]), command.folder
    assigned, valued = list(command.assignments), _WRAPPERS[wrapper].split()
    while words and (words[0].startswith("-") or _ASSIGNMENT.match(words[0])):
        word = words.pop(0)
        option, equals, _ = word.partition("=")
        if not word.startswith("-"):
            assigned.append(word)
        elif option in valued and (equals or words):
            value = word.after(f"{option}=") if equals else words.pop(0)
            folder = _entered(folder, value) if option in _FOLDER_OPTIONS else folder
            word = Word.of(option + value)
        if wrapper == "xargs" and word.startswith(("-I", "-J")) and word[2:]:
            # Whatever stands for the piped names is spelled `{}`, as in `find -exec`.
            words = [
                Word(each.replace(word[2:], "{}")) if word[2:] in each else each for each in words
            ]
    words = words[1:] if wrapper == "timeout" else words
    if not words:
        return command
    inner = command._replace(words=tuple(words), folder=folder, assignments=tuple(assigned))
    return _unwrapped(inner._replace(wrappers=(*command.wrappers, wrapper)))


def _script_of(command: SimpleCommand) -> str:
    """The line that ``eval`` or a shell is given to run, if the command holds it."""
    arguments = command.words[1:]
    if command.program == "eval":
        return " ".join(arguments)
    if not _SHELL.fullmatch(command.program):
        return ""
    for place, word in enumerate(arguments):
        if re.fullmatch(r"-[a-zA-Z]*c[a-z]*", word):
            return next((word for word in arguments[place:] if not word.startswith("-")), "")
        if not word.startswith("-") and not (place and arguments[place - 1].endswith("o")):
            return ""
    return command.stdin or (command.piped_from.stdin if command.piped_from else "")


def _entered(folder: str | None, target: Word) -> str | None:
    if not target.known or (folder is None and not target.startswith("/")):
        return None
    path = posixpath.normpath(posixpath.join(folder or "", target))
    return "" if path == "." else path


def _flattened(node: Node) -> list[Node]:
    """The members of a list or pipeline. The grammar nests them, too deeply to recurse."""
    members: list[Node] = []
    pending = [node]
    while pending:
        if (part := pending.pop()).type == node.type:
            pending += reversed(part.named_children)
        elif part.type != "comment":
            members.append(part)
    return members


def _without_braces(escaped: str) -> Generator[str]:
    if found := _BRACES.search(escaped):
        for choice in re.split(r"(?<!\\),", found[1]):
            yield from _without_braces(escaped[: found.start()] + choice + escaped[found.end() :])
    else:
        yield escaped


def _quoted(text: str) -> str:
    return re.sub(r"[\\*?\[{},]", r"\\\g<0>", text)


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


@cache
def _grammar() -> Language:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())  # pyright: ignore[reportDeprecated]
