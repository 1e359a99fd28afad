"""The three kinds of operation. Each is one Pydantic model that carries its own rule."""

from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ..protocol.errors import USAGE_CODE, KernelError
from ..store.draft import Draft
from ..store.view import View

if TYPE_CHECKING:
    from .context import Context


class Reply(BaseModel):
    """An operation's answer. Its fields may hold graph records as they are."""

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
    #: It serves a door, and gets no command or client method of its own.
    internal: ClassVar[bool] = False
    #: It stops at its next report of progress if the caller has gone, and goes on when run again.
    interruptible: ClassVar[bool] = False
    #: False for the repairs that must work when the store cannot be opened.
    needs_store: ClassVar[bool] = True

    @classmethod
    def parse(cls, args: Any, ctx: "Context") -> Self:
        """Validate a caller's arguments, and that the caller may run this."""
        ctx.admit(cls)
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

    def perform(self, ctx: "Context") -> R:
        """Run it, as from another operation that holds no view or draft."""
        raise NotImplementedError


class Read(Operation[R]):
    """Answers from one consistent view, in parallel with everything else."""

    def read(self, ctx: "Context", graph: View) -> R:
        raise NotImplementedError

    def perform(self, ctx: "Context") -> R:
        with ctx.read() as graph:
            return self.read(ctx, graph)


class Write(Operation[R]):
    """One commit, all or nothing, applied once however often its request is retried."""

    def write(self, ctx: "Context", draft: Draft) -> R:
        raise NotImplementedError

    def perform(self, ctx: "Context") -> R:
        return ctx.write_once(self.op, self.reply_model(), lambda draft: self.write(ctx, draft))


class Job(Operation[R]):
    """Work that is long or touches more than the graph. It opens its own views and drafts."""

    #: Running it again after a crash is harmless, so a client's retry does so.
    repeatable: ClassVar[bool] = False

    def run(self, ctx: "Context") -> R:
        raise NotImplementedError

    def perform(self, ctx: "Context") -> R:
        if ctx.caller.retry and not self.repeatable:
            raise KernelError(
                "interrupted",
                f"The daemon stopped during `kk {self.op}`, which may or may not have finished.",
                hint="Look at the current state, then run the command again if it is still due.",
            )
        return self.run(ctx)
