"""The command tree. Only the command that runs is ever built."""

import re
from typing import Any

import typer
from typer.core import TyperGroup

from ..protocol import catalog
from ..protocol.errors import USAGE_CODE, KernelError
from ..protocol.version import VERSION
from . import topics
from .aliases import resolve_aliases, suggestion
from .commands import MODULES, written_commands
from .generated import command_for

# No option looks like a negative number, or has a space in its name.
_HYPHENATED_TEXT = re.compile(r"-\.?\d|-[^=]*\s")


def command_names(word: str) -> list[str]:
    return sorted({*catalog.commands(word), *written_commands(word)})


def first_words() -> list[str]:
    return sorted({*catalog.words(), *MODULES})


class _Group(TyperGroup):
    """The commands that start with ``prefix``."""

    prefix = ""

    def list_commands(self, ctx: Any) -> list[str]:
        if not self.prefix:
            return first_words()
        below = (n for n in command_names(self.prefix.split()[0]) if n.startswith(self.prefix))
        return list(dict.fromkeys(name.removeprefix(self.prefix).split()[0] for name in below))

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        name = self.prefix + cmd_name
        word = name.partition(" ")[0]
        function = written_commands(word).get(name)
        if function is None and (described := catalog.find(name)):
            function = command_for(name, described)
        if function:
            app = typer.Typer(add_completion=False, rich_markup_mode=None)
            app.command(cmd_name)(function)
            return typer.main.get_command(app)
        if not any(known.startswith(f"{name} ") for known in command_names(word)):
            return None
        group = _Group(name=cmd_name, help=topics.GROUPS.get(name), rich_markup_mode=None)
        group.prefix, group.no_args_is_help = f"{name} ", True
        return group

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        unnamed = not args or (args[0].startswith("-") and args[0] != "--help")
        if (
            unnamed
            and self.prefix
            and not ctx.resilient_parsing
            and "list" in self.list_commands(ctx)
        ):
            args = ["list", *args]
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            hint = suggestion(self.prefix, args[0], self.list_commands(ctx), command_names)
            ctx.fail(f"There is no command `kk {self.prefix}{args[0]}`.{hint}")
        name, command, rest = super().resolve_command(ctx, args)
        if command and not isinstance(command, _Group):
            command.ignore_unknown_options = any(map(_HYPHENATED_TEXT.match, rest))
        return name, command, rest

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        names = self.list_commands(ctx)
        for title, verbs in topics.sections(self.prefix.strip(), names).items():
            room = formatter.width - 6 - max(map(len, verbs))
            with formatter.section(title):
                helps = (self.get_command(ctx, verb).get_short_help_str(room) for verb in verbs)
                formatter.write_dl(list(zip(verbs, helps, strict=True)))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        if self.prefix:
            super().format_help(ctx, formatter)
        else:
            formatter.write(topics.front_page(first_words()))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"kk {VERSION}")
        raise typer.Exit


def _root(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True),
) -> None: ...


def root_command() -> Any:
    app = typer.Typer(cls=_Group, callback=_root, no_args_is_help=True, rich_markup_mode=None)
    return typer.main.get_command(app)


def run(arguments: list[str]) -> int:
    """Parse a command line and run it. Returns its exit status."""
    arguments = resolve_aliases(arguments, command_names)
    try:
        return root_command().main(arguments, "kk", standalone_mode=False) or 0
    except typer.Abort:
        return 1
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "kk")
        if type(error).__name__ == "NoArgsIsHelpError" and "--json" not in arguments:
            print(error.format_message())
            return 2
        hint = f"See `{command} --help`."
        if type(error).__name__ == "NoSuchOption":
            hint += " If it is meant as text, put the options first and `--` before it."
        raise KernelError(USAGE_CODE, error.format_message(), hint=hint) from None
