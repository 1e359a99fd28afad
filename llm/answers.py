"""Finding the JSON in what a model wrote, and holding it to a schema."""

import json
import re
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ValidationError

from .interface import Completion, ModelFailure

A = TypeVar("A", bound=BaseModel)

_THOUGHT_START, _THOUGHT_END = "<think>", "</think>"
_SURROGATE = re.compile("[\ud800-\udfff]")
_MOST_STARTS = 20
#: These keywords are not sent: servers refuse them or build a huge grammar. They are checked here.
_UNSENT = frozenset({"title", "default", "discriminator", "maxLength", "maxItems", "description"})


def storable(text: str) -> str:
    """Replace lone surrogates and NUL, which JSON can spell but the graph cannot hold."""
    return _SURROGATE.sub("\ufffd", text).replace("\0", "\ufffd")


def parse_answer(shape: type[A], completion: Completion) -> A:
    """Ignore prose, a code fence or a thought around the object, but validate it strictly."""
    found = _first_object(_without_thoughts(completion.text))
    if found is None:
        cut = " It was cut off at the token limit: be briefer." if completion.cut_off else ""
        raise ModelFailure("format_error", f"The answer holds no complete JSON object.{cut}")
    try:
        return shape.model_validate_json(_SURROGATE.sub("\ufffd", found))
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:4]]
        raise ModelFailure("invalid_kwargs", "; ".join(faults)[:600]) from None


def _without_thoughts(text: str) -> str:
    """A chat template may have opened the thought already, and the token limit may leave it open.

    A tag that stands inside the first object is part of the answer.
    """
    while tags := [at for tag in (_THOUGHT_START, _THOUGHT_END) if (at := text.find(tag)) >= 0]:
        first = min(tags)
        opens = text.startswith(_THOUGHT_START, first)
        if _first_object(text) and not _first_object(text[:first]) and "{" in text[:first]:
            break
        if opens and _first_object(text[:first]):
            return text[:first]
        text = text.partition(_THOUGHT_END)[2]
    return text


def _first_object(text: str) -> str | None:
    # Models often put a raw line break in a string, which `strict` would refuse.
    decoder = json.JSONDecoder(strict=False)
    start = text.find("{")
    for _ in range(_MOST_STARTS):
        if start < 0:
            break
        try:
            return json.dumps(decoder.raw_decode(text, start)[0], ensure_ascii=False)
        except json.JSONDecodeError as error:
            # An object inside a broken one is no answer, so go on from the fault.
            if text[start + 1 :].lstrip().startswith('"'):
                break
            start = text.find("{", max(error.pos, start + 1))
        except (RecursionError, ValueError):
            break
    return None


def wire_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """The shape as the plainest JSON Schema, without references, which every server can follow."""
    schema = shape.model_json_schema()
    definitions = schema.pop("$defs", {})

    def plain(node: Any) -> Any:
        if isinstance(node, list):
            return [plain(item) for item in cast(list[Any], node)]
        if not isinstance(node, dict):
            return node
        fields = cast(dict[str, Any], node)
        if "$ref" in fields:
            return plain(definitions[fields["$ref"].rpartition("/")[2]])
        return {
            "anyOf" if key == "oneOf" else key: (
                {name: plain(part) for name, part in value.items()}
                if key == "properties"
                else plain(value)
            )
            for key, value in fields.items()
            if key not in _UNSENT
        }

    return plain(schema)
