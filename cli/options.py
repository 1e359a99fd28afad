"""The options that every command takes."""

from typing import Annotated

import typer

from ..protocol.project import Project
from .requests import call as call
from .requests import emit as emit

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
ProjectOption = Annotated[
    str | None, typer.Option("--project", metavar="DIR", help="The project (KK_PROJECT).")
]
AgentOption = Annotated[
    str | None, typer.Option("--agent", metavar="SCOPE", help="Whose knowledge (KK_AGENT).")
]
ActorOption = Annotated[
    str | None, typer.Option("--actor", metavar="NAME", help="Who acts, for the audit (KK_ACTOR).")
]
GlobalFlag = Annotated[
    bool, typer.Option("--global", help="Use your own store, which holds in every project.")
]


def project_of(project: str | None, global_: bool) -> Project:
    """For a command that acts on a store's daemon or files, without a request."""
    if global_:
        from ..protocol.user import user_store

        return Project.find(user_store().root)
    return Project.find(project)
