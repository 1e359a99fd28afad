"""A request as it arrives on the socket."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from ..operations import Caller
from ..protocol.errors import USAGE_CODE, KernelError
from ..protocol.operator import is_operator, token_path
from ..protocol.user import user_name

_Label = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=200)]


class Request(BaseModel):
    op: str
    args: Any
    id: str
    version: str
    agent: _Label | None = None
    actor: _Label | None = None
    #: Left out by a door that speaks for a caller on another machine.
    cwd: Path | None = None
    checkout: Path | None = None
    operator_token: str | None = None
    retry: bool = False
    progress: bool = False

    @classmethod
    def parse(cls, line: bytes) -> "Request":
        try:
            return cls.model_validate_json(line)
        except ValidationError as error:
            first = error.errors()[0]
            raise KernelError(
                USAGE_CODE,
                f"{'.'.join(map(str, first['loc'])) or 'The request'}: {first['msg']}.",
                hint="An agent or actor is one short line of text; JSON nests at most 200 deep.",
            ) from None

    @property
    def caller(self) -> Caller:
        operator = is_operator(self.operator_token)
        if self.operator_token and not operator:
            raise KernelError(
                "invalid_operator_token",
                "The operator's token is wrong.",
                hint=f"Unset KK_OPERATOR_TOKEN, or set it to the token in {token_path()}.",
            )
        return Caller(
            agent=self.agent or "default",
            actor=self.actor or user_name(),
            operator=operator,
            cwd=self.cwd,
            checkout=self.checkout,
            request_id=self.id,
            retry=self.retry,
        )
