"""What a reader reports about a part that it had to leave out."""

from dataclasses import dataclass

from .errors import KernelError


@dataclass(frozen=True, slots=True)
class Problem:
    """One file, or one line of it, that could not be used. The rest is unaffected."""

    file: str
    line: int | None
    code: str
    message: str
    hint: str

    @classmethod
    def of(cls, error: KernelError, file: str, line: int | None = None) -> "Problem":
        line = error.details.get("line", line)
        # A problem is shown after its place, so its message need not repeat that.
        message = error.message.removeprefix(f"{file}, line {line}: ")
        return cls(file, line, error.code, message, error.hint)

    @property
    def place(self) -> str:
        return self.file if self.line is None else f"{self.file}:{self.line}"
