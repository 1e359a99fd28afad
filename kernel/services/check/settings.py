"""The few things that ``kk check`` needs of the policy and the settings, read without Pydantic."""

import tomllib
from typing import Any, NamedTuple, cast, get_args

from ....ontology.readers.yamlfile import parse_yaml
from ....protocol.backends import DEFAULT_BACKEND, BackendName
from ....protocol.errors import KernelError
from ....protocol.text import decode
from ...model.policy.guards import HUMAN_GATE, IMMUTABLE, POLICY_FILE, SETTINGS_FILE


class Guards(NamedTuple):
    human_gate: tuple[str, ...] = HUMAN_GATE
    immutable: tuple[str, ...] = IMMUTABLE
    judges: tuple[str, ...] = ()

    @classmethod
    def parse(cls, content: bytes) -> "Guards":
        text = decode(content, name=POLICY_FILE)
        policy = _table(parse_yaml(text, name=POLICY_FILE), "the document", POLICY_FILE)
        write = _table(policy.get("write"), "write", POLICY_FILE)
        if unknown := sorted(write.keys() - {"human_gate", "immutable", "allowed"}):
            raise _invalid(POLICY_FILE, f"write has no setting {unknown[0]!r}")
        return cls(
            _texts(write, "human_gate", POLICY_FILE, HUMAN_GATE),
            _texts(write, "immutable", POLICY_FILE, IMMUTABLE),
            _texts(policy, "judges", POLICY_FILE),
        )


class Settings(NamedTuple):
    name: str | None = None
    backend: BackendName = DEFAULT_BACKEND
    expose: tuple[str, ...] = ()

    @classmethod
    def parse(cls, content: bytes) -> "Settings":
        try:
            given = tomllib.loads(decode(content, name=SETTINGS_FILE))
        except tomllib.TOMLDecodeError as error:
            raise _invalid(SETTINGS_FILE, str(error)) from None
        if (backend := given.get("backend", DEFAULT_BACKEND)) not in get_args(BackendName):
            raise _invalid(SETTINGS_FILE, f"there is no back end {backend!r}")
        if not isinstance(name := given.get("name"), str | None):
            raise _invalid(SETTINGS_FILE, "name must be a text")
        sandbox = _table(given.get("sandbox"), "sandbox", SETTINGS_FILE)
        return cls(name, backend, _texts(sandbox, "expose", SETTINGS_FILE))


def _table(value: Any, name: str, file: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise _invalid(file, f"{name} must hold settings")
    return cast("dict[str, Any]", value or {})


def _texts(
    table: dict[str, Any], name: str, file: str, default: tuple[str, ...] = ()
) -> tuple[str, ...]:
    if (value := table.get(name)) is None:
        return default
    if not isinstance(value, list) or not all(isinstance(v, str) for v in cast("list[Any]", value)):
        raise _invalid(file, f"{name} must be a list of texts")
    return tuple(cast("list[str]", value))


def _invalid(file: str, fault: str) -> KernelError:
    if file == POLICY_FILE:
        return KernelError("invalid_policy", f"{file}: {fault}.", hint="See `kk policy check`.")
    return KernelError("invalid_config", f"{file}: {fault}.", hint="Correct the file.")
