"""What is settled before a run begins: its model, and for a bare instruction its check."""

import json
from contextlib import suppress
from pathlib import Path

from ....llm.interface import ModelFailure
from ....operations import Context
from ....workspace.checkout import project_files
from ....workspace.patterns import matches
from ...lifecycle.gates.lessons import lessons_for
from ...model.tasks import Task
from ..models.calling import explain, safe
from ..models.records import Model
from ..models.routes import ROUTES, Budget
from ..models.routing import Need, choose, remote_ban
from .self_model import models_behind


def model_for(
    ctx: Context, task: Task, name: str | None, budget: Budget, *, offline: bool
) -> tuple[Model, str]:
    """A model that answers now, and why it. If the best one does not, no other is tried."""
    with ctx.read() as graph:
        need = Need(
            route=ROUTES["patch_proposal"],
            model=name,
            task_type=task.type,
            budget=budget,
            local_only=remote_ban(graph, task.id, offline=offline),
            lessons=models_behind(graph, lessons_for(graph, task, task.checks)),
        )
        model, why = choose(graph, need)
    try:
        model.provider_on(ctx.node).status(model.model)
    except ModelFailure as failure:
        raise explain(model, ModelFailure("client_unavailable", safe(failure.detail))) from None
    return model, why


def usual_check(root: Path) -> str | None:
    """The command that runs the project's tests, where its files make that plain."""
    if (root / "Cargo.toml").is_file():
        return "cargo test --offline"
    if (root / "go.mod").is_file():
        return "go test ./..."
    with suppress(OSError, ValueError, LookupError, TypeError):
        script = json.loads((root / "package.json").read_bytes())["scripts"]["test"]
        if "no test specified" not in script:
            return "npm test"
    if any(matches(("test_*.py", "*_test.py"), path) for path in project_files(root)):
        return "python3 -m pytest -q"
    return None
