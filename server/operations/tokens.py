"""``kk token``."""

from contextlib import closing
from datetime import timedelta
from typing import Annotated

from ...operations import Arg, Context, Job, Opt, Reply
from ...protocol.errors import KernelError
from ...store.records import now
from ..http.roles import Role
from ..http.tokens import Token, TokenList, hash_of, new_secret

_Name = Annotated[
    str, Arg("Whose token it is; the audit shows this name.", pattern=r"^\w[\w.@-]{0,63}$")
]


class Issued(Token, Reply):
    #: Shown this once.
    token: str


class CreateToken(Job[Issued]):
    """Issue a token for `kk serve`, bound to the scope that --agent names. It is shown once."""

    op = "token create"
    operator_only = local_only = True
    needs_store = False

    name: _Name
    role: Annotated[Role, Opt("A reader changes nothing.")] = "writer"
    days: Annotated[float | None, Opt("Let it expire after this long.", gt=0, le=36_500)] = None

    def run(self, ctx: Context) -> Issued:
        secret = new_secret()
        token = Token(
            name=self.name,
            scope=ctx.scope,
            role=self.role,
            created_at=now(),
            expires_at=now() + timedelta(days=self.days) if self.days else None,
        )

        def add(tokens: dict[str, Token]) -> tuple[str, Token]:
            if _live(tokens, self.name):
                raise KernelError(
                    "token_exists",
                    f"There is a token named {self.name} already.",
                    hint=f"Choose another name, or run `kk token revoke {self.name}` first.",
                )
            return hash_of(secret), token

        with closing(TokenList(ctx.project)) as issued:
            return Issued(token=secret, **dict(issued.put(add)))


class Tokens(Reply):
    tokens: list[Token]


class ListTokens(Job[Tokens]):
    """List the tokens that were issued, without their secrets."""

    op = "token list"
    local_only = repeatable = True
    needs_store = False

    def run(self, ctx: Context) -> Tokens:
        with closing(TokenList(ctx.project)) as issued:
            return Tokens(tokens=list(issued.read().values()))


class Revoked(Token, Reply): ...


class RevokeToken(Job[Revoked]):
    """End a token. A server that is running refuses it from the next request on."""

    op = "token revoke"
    operator_only = local_only = True
    needs_store = False

    name: _Name

    def run(self, ctx: Context) -> Revoked:
        def revoke(tokens: dict[str, Token]) -> tuple[str, Token]:
            if (key := _live(tokens, self.name)) is None:
                raise KernelError(
                    "not_found",
                    f"No token named {self.name} is in force.",
                    hint="`kk token list` shows them all.",
                )
            return key, tokens[key].model_copy(update={"revoked_at": now()})

        with closing(TokenList(ctx.project)) as issued:
            return Revoked(**dict(issued.put(revoke)))


def _live(tokens: dict[str, Token], name: str) -> str | None:
    """The key of the token with this name that is still accepted."""
    named = ((key, token) for key, token in tokens.items() if token.name == name)
    return next((key for key, token in named if not (token.revoked_at or token.has_expired)), None)
