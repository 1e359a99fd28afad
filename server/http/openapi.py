"""The OpenAPI document, made from the operations' own models."""

import inspect
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from ...operations import registry
from ...protocol.version import VERSION


class Problem(BaseModel):
    """Some codes add fields of their own, such as the gates that refused a task."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    code: str
    message: str
    hint: str


class Refusal(BaseModel):
    model_config = ConfigDict(defer_build=True)

    error: Problem


_SHORT_TEXT = {"type": "string", "maxLength": 100}
_HEADERS = {
    "Idempotency-Key": "A write that is sent again under the same key is applied once.",
    "KK-Actor": "Who acts, percent-encoded. The audit shows it after the token's name.",
}


@lru_cache(maxsize=4)
def document(names: frozenset[str]) -> dict[str, Any]:
    """Describes the operations with these names."""
    known = registry.operations()
    kinds = {n: kind for n, kind in sorted(known.items()) if n in names and not kind.internal}
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(Refusal, "serialization")]
    for kind in kinds.values():
        models.extend([(kind, "validation"), (kind.reply_model(), "serialization")])
    refs, schemas = models_json_schema(models, ref_template="#/components/schemas/{model}")

    def content(model: type[BaseModel], mode: JsonSchemaMode = "serialization") -> dict[str, Any]:
        return {"content": {"application/json": {"schema": refs[model, mode]}}}

    paths: dict[str, Any] = {}
    for name, kind in kinds.items():
        summary, _, description = inspect.cleandoc(kind.__doc__ or "").partition("\n\n")
        operation = {
            "operationId": name.replace(" ", "_").replace("-", "_"),
            "tags": [name.partition(" ")[0]],
            "summary": summary,
            "description": description,
            "parameters": [{"$ref": f"#/components/parameters/{header}"} for header in _HEADERS],
            "requestBody": content(kind, "validation"),
            "responses": {
                "200": {"description": "The reply.", **content(kind.reply_model())},
                "4XX": {"description": "A refusal, with its remedy.", **content(Refusal)},
                "5XX": {"description": "A failure of the server.", **content(Refusal)},
            },
        }
        paths[f"/api/{name.replace(' ', '/')}"] = {"post": operation}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Knowledge Kernel", "version": VERSION},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas["$defs"],
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            "parameters": {
                name: {"name": name, "in": "header", "description": what, "schema": _SHORT_TEXT}
                for name, what in _HEADERS.items()
            },
        },
    }
