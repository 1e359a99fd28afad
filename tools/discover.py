"""Find the operations, eager services and extensions, for ``operations/registry.json``."""

import inspect
import json
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from knowledge_kernel.operations import Operation, Service

ROOT = Path(__file__).parents[1]
#: The packages that can declare something, the lowest first.
PACKAGES = ["operations", "codegraph", "ontology", "sources", "recall", "kernel", "server"]


def registry_text() -> str:
    operations: dict[str, str] = {}
    services: dict[str, Any] = {}
    extensions = defaultdict[str, list[str]](list)
    for place, member in _members():
        if inspect.isclass(member) and issubclass(member, Operation) and "op" in vars(member):
            assert member.op not in operations, f"two operations are named {member.op!r}"
            operations[member.op] = place
        if inspect.isclass(member) and issubclass(member, Service) and member.eager:
            services[place] = member.needed_by
        if point := _point_of(member):
            extensions[point.name].append(place)
    content = {
        "operations": dict(sorted(operations.items())),
        "services": services,
        "extensions": dict(sorted(extensions.items())),
    }
    return json.dumps(content, indent=1) + "\n"


def _point_of(member: Any) -> Any:
    """A class that names the point, or is abstract, is only the base of those that extend it."""
    if inspect.isclass(member) and (
        "extension_point" in vars(member) or inspect.isabstract(member)
    ):
        return None
    return getattr(member, "extension_point", None)


def _members() -> Iterator[tuple[str, Any]]:
    for name in _modules():
        module = import_module(f"knowledge_kernel.{name}")
        for key, member in list(vars(module).items()):
            is_definition = inspect.isclass(member) or inspect.isfunction(member)
            if is_definition and (member.__module__, member.__name__) == (module.__name__, key):
                yield f"{name}:{key}", member


def _modules() -> list[str]:
    """Lower layers come first, and within a layer the modules nearest to its top."""
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]
    kernel = next(
        " ".join(contract["layers"]).split()[::-1]
        for contract in contracts["contracts"]
        if contract.get("containers") == ["knowledge_kernel.kernel"]
    )

    def order(parts: tuple[str, ...]) -> tuple[Any, ...]:
        layer = kernel.index(parts[1]) if parts[0] == "kernel" and parts[1] in kernel else 0
        return PACKAGES.index(parts[0]), layer, len(parts), parts

    files = (file for package in PACKAGES for file in (ROOT / package).rglob("*.py"))
    found = sorted((file.relative_to(ROOT).with_suffix("").parts for file in files), key=order)
    return [".".join(parts).removesuffix(".__init__") for parts in found]
