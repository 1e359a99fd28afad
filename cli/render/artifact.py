"""Artifacts, for people."""

from typing import Any

from ..output import records, say, show, style


def _table(artifacts: list[Any]) -> None:
    rows = [artifact | {"hash": artifact.hash[:12]} for artifact in artifacts]
    records(rows, "path", "hash", "bytes", "task_id", "at", empty="No artifacts.")


def _list(reply: Any) -> None:
    _table(reply.artifacts)


def _show(reply: Any) -> None:
    show(reply.artifact | {"condition": reply.condition})
    for heading, artifacts in (("Made from:", reply.derived_from), ("Earlier:", reply.earlier)):
        if artifacts:
            say(style(heading, "bold"))
            _table(artifacts)


RENDERERS = {"artifact list": _list, "artifact show": _show}
