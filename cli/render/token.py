from ...protocol.client import Record
from ..output import say, style


def create(reply: Record) -> None:
    say(reply.token)
    about = f"For {reply.name}, a {reply.role} in the scope {reply.scope}. It is not shown again."
    say(style(about, "dim"))


def revoke(reply: Record) -> None:
    say(f"Revoked the token of {reply.name}.")


RENDERERS = {"token create": create, "token revoke": revoke}
