"""Fetching by id without crossing from one agent's scope into another's."""

from typing import Any

from ..operations import Context
from ..protocol.errors import KernelError
from ..store.changes import N
from ..store.view import View, not_found


def visible(ctx: Context, graph: View, kind: type[N], id: str) -> N | None:
    """The node, if it is in the caller's scope or shared. Another scope's is as good as absent."""
    node: Any = graph.get(kind, id)
    return node if node and node.scope in ctx.scopes else None


def readable(ctx: Context, graph: View, kind: type[N], id: str) -> N:
    if (node := visible(ctx, graph, kind, id)) is None:
        raise not_found(kind.table, id)
    return node


def writable(ctx: Context, graph: View, kind: type[N], id: str) -> N:
    node: Any = readable(ctx, graph, kind, id)
    require_own(ctx, node.scope, id)
    return node


def require_own(ctx: Context, scope: str, what: str) -> None:
    if scope != ctx.scope:
        raise KernelError(
            "wrong_scope",
            f"{what} belongs to the scope `{scope}`, and you write to `{ctx.scope}`.",
            hint=f"To change it for every agent, pass --agent {scope}.",
        )


def in_scopes(ctx: Context, graph: View, kind: type[N], /, **equal: Any) -> list[N]:
    """``find``, within what the caller may read."""
    return [node for scope in ctx.scopes for node in graph.find(kind, scope=scope, **equal)]
