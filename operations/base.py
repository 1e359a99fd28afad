"""The three kinds of operation. Each is one Pydantic model that carries its own rule.

For example::

    class Remember(Write[Remembered]):
        "Store one piece of evidence."

        op = "remember"

        text: Annotated[Text, Arg("What to remember.", stdin=True)]
        tags: Annotated[list[str], Opt("A tag.", flag="--tag")] = []

        def write(self, ctx: Context, draft: Draft) -> Remembered: ...

``make generate`` finds it, and writes its command, its Python method and its page of the manual.
The names ``json``, ``project``, ``agent`` and ``actor`` are taken. To refuse, raise ``KernelError``
with a literal code and a remedy. Arguments are never stored, but a ``Write``'s reply is, so that a
retry gets the same answer. ``cli/render/`` prints a reply that needs more than lines and tables.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..protocol.errors import USAGE_CODE, KernelError
from ..store.changes import N
from ..store.draft import Draft
from ..store.view import View
from .fields import needs_local_files
from .host import Context


class Reply(BaseModel):
    """An operation's answer. Its fields may hold graph records as they are.

    Clients read fields as attributes of a dict, so none may be named like a dict's method.
    """

    model_config = ConfigDict(frozen=True, defer_build=True)


R = TypeVar("R", bound=Reply)


class Arguments(BaseModel):
    """Subclass it for fields that operations of different kinds or replies share."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


class Operation(Arguments, Generic[R]):
    """The docstring is the command's help, and the fields are its arguments."""

    #: The words after ``kk``, such as "ontology claim set".
    op: ClassVar[str]
    #: Only the operator may run it. For an act that depends on the arguments, see
    #: ``Context.require_operator``.
    operator_only: ClassVar[bool] = False
    #: It needs the project's files or sees every scope, so remote callers are refused.
    local_only: ClassVar[bool] = False
    #: Only hooks, the workbench or other code call it, so it gets no command or client method.
    internal: ClassVar[bool] = False
    #: It stops at its next report of progress if the caller has gone, and goes on when run again.
    interruptible: ClassVar[bool] = False
    #: False for the repairs that must work when the store cannot be opened.
    needs_store: ClassVar[bool] = True
    #: It changes nothing, so its request id need not be remembered.
    read_only: ClassVar[bool] = False
    #: False if shared knowledge has no bearing on it, which spares it a look at the files.
    reads_knowledge: ClassVar[bool] = True
    #: It answers from the checkout's documents, so those that changed are read before it runs.
    reads_documents: ClassVar[bool] = False
    #: Its caller may write the reply back, so the project's known secrets are not taken out of it.
    verbatim: ClassVar[bool] = False

    @classmethod
    def parse(cls, args: Any, ctx: Context) -> Self:
        """Validate a caller's arguments, and that the caller may run this."""
        if cls.local_only and ctx.caller.cwd is None:
            raise needs_local_files(f"`kk {cls.op}`")
        if cls.operator_only:
            ctx.require_operator(f"`kk {cls.op}`")
        try:
            return cls.model_validate(args, context={"cwd": ctx.caller.cwd})
        except ValidationError as error:
            faults = {".".join(map(str, e["loc"])): e["msg"] for e in error.errors()}
        said = [f"`{f}`: {m}" if f else m for f, m in faults.items()]
        raise KernelError(
            USAGE_CODE,
            "; ".join(said[:5]).replace("Value error, ", "").rstrip(".") + ".",
            hint=f"See `kk {cls.op} --help`. Nothing was changed.",
            fields=list(faults),
        )

    @classmethod
    def reply_model(cls) -> type[Reply]:
        for base in cls.__mro__:
            generic: dict[str, Any] = vars(base).get("__pydantic_generic_metadata__", {})
            for argument in generic.get("args", ()):
                if isinstance(argument, type) and issubclass(argument, Reply):
                    return argument
        raise TypeError(f"{cls.__name__} names no reply type")

    def perform(self, ctx: Context) -> R:
        """Run it, as from another operation that holds no view or draft."""
        raise NotImplementedError


class Read(Operation[R]):
    """Answers from one consistent view, in parallel with everything else."""

    read_only = True

    def read(self, ctx: Context, graph: View) -> R:
        raise NotImplementedError

    def perform(self, ctx: Context) -> R:
        with ctx.read(documents=self.reads_documents) as graph:
            return self.read(ctx, graph)


class Write(Operation[R]):
    """One commit, all or nothing, applied once however often its request is retried."""

    def write(self, ctx: Context, draft: Draft) -> R:
        raise NotImplementedError

    def perform(self, ctx: Context) -> R:
        return ctx.write_once(self.op, self.reply_model(), lambda draft: self.write(ctx, draft))


class Job(Operation[R]):
    """Work that is long or touches more than the graph. It opens its own views and drafts."""

    #: Running it again after a crash is harmless, so a client's retry does so.
    repeatable: ClassVar[bool] = False

    def run(self, ctx: Context) -> R:
        raise NotImplementedError

    def perform(self, ctx: Context) -> R:
        if ctx.caller.retry and not self.repeatable:
            raise KernelError(
                "interrupted",
                f"The daemon stopped during `kk {self.op}`, which may or may not have finished.",
                hint="Look at the current state, then run the command again if it is still due.",
            )
        return self.run(ctx)


@dataclass(frozen=True)
class Lifecycle(Generic[N]):
    """A table of moves on the ``status`` column: ``{"start": (("ready",), "in_progress")}``.

    A move reads the node from the draft, under the writer's lock, so of two racing callers
    exactly one wins.
    """

    kind: type[N]
    moves: Mapping[str, tuple[tuple[str, ...], str]]

    def allows(self, node: N, move: str) -> bool:
        return _status(node) in self.moves[move][0]

    def attempt(self, draft: Draft, id: str, move: str, /, **changes: Any) -> N | None:
        """The moved node, or None if it was in no state to make this move."""
        node = draft.need(self.kind, id)
        if not self.allows(node, move):
            return None
        return draft.put(node.but(status=self.moves[move][1], **changes))

    def move(self, draft: Draft, id: str, move: str, /, **changes: Any) -> N:
        """The moved node; refuses with ``invalid_state`` if it cannot make this move."""
        if (moved := self.attempt(draft, id, move, **changes)) is not None:
            return moved
        node = draft.need(self.kind, id)
        possible = [name for name in self.moves if self.allows(node, name)]
        raise KernelError(
            "invalid_state",
            f"{self.kind.table} {id} is {_status(node)}, and `{move}` needs it to be "
            f"{' or '.join(self.moves[move][0])}.",
            hint=f"What can happen to it now: {', '.join(possible) or 'nothing, it has ended'}.",
            status=_status(node),
        )


def _status(node: Any) -> str:
    return node.status
