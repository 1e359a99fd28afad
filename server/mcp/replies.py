"""Replies as a model reads them: short, within a budget, and honest about what was cut."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any, cast

from ...ontology.rules.rule import standing
from ...protocol.injected import framed
from ...recall.budget import estimate_tokens
from .tools import MAX_TOKENS

_SHORTEST_CUT = 200


def as_worded(reply: dict[str, Any]) -> str:
    if "rules" in reply and "text" not in reply:
        return rules_as_text(reply)
    return framed(as_text(reply["text"])) if reply.get("text") else as_json(reply)


def as_json(reply: dict[str, Any], budget: int = MAX_TOKENS) -> str:
    """Valid JSON. While it is too long its largest list or text is halved, and a note says so."""
    reply = _without_blanks(reply)
    sizes: dict[str, int] = {}
    notes: dict[str, str] = {}
    while estimate_tokens(text := _dump(reply | ({"left_out": notes} if notes else {}))) > budget:
        _, path, holder, key = max(_parts(reply, ""), key=lambda part: part[0], default=_NO_PART)
        if holder is None:
            return f"{text[:budget]}\n[Left out: the other {len(text) - budget} characters.]"
        value = holder[key]
        kept, whole = len(value) // 2, sizes.setdefault(path, len(value))
        if isinstance(value, str):
            # The end of an output holds the failure as often as its start.
            holder[key] = f"{value[: kept // 2]}\n[...]\n{value[-(kept // 2) :]}"
        else:
            holder[key] = value[:kept]
        unit = "characters, from the middle" if isinstance(value, str) else "items, from the end"
        notes[path] = f"{whole - kept} of {whole} {unit}"
    return text


def as_text(text: str, budget: int = MAX_TOKENS) -> str:
    """Whole lines from the start, where the rules are."""
    lines, room = text.splitlines(), budget - 30
    for count, line in enumerate(lines):
        if (room := room - estimate_tokens(f"{line}\n")) < 0:
            note = f"[Left out: the last {len(lines) - count} of {len(lines)} lines.]"
            return "\n".join([*lines[:count], note])
    return text


def rules_as_text(reply: dict[str, Any]) -> str:
    """The narrowest first, since the end may be cut off. A file's name is given once."""
    rules = sorted(reply["rules"], key=lambda r: (not r["enforced"], bool(r["source"]), _reach(r)))
    lines: list[str] = []
    for heading, group in groupby(rules, _heading):
        lines += [heading, *(_rule_line(rule, reply["stale"].get(rule["id"])) for rule in group)]
    return framed(as_text("\n".join([*(lines or ["No rule."]), *reply["notices"]])))


def _rule_line(rule: dict[str, Any], stale: dict[str, Any] | None) -> str:
    mark = f" [STALE: {stale['reason']}]" if stale else ""
    return f"{rule['line'] or '-'} {' '.join(rule['text'].split())}{mark}"


def _reach(rule: dict[str, Any]) -> int:
    return rule["on_request"] or -min((p.count("/") for p in rule["applies_to"]), default=0)


def _heading(rule: dict[str, Any]) -> str:
    terms = [standing(rule["protects"], rule["check"]), *rule["applies_to"]]
    terms += ["only on request"] if rule["on_request"] else []
    return f"{rule['source'] or 'Set by hand'} ({', '.join(terms)}):"


_NO_PART: tuple[int, str, Any, Any] = (0, "", None, None)


def _parts(holder: Any, path: str) -> Iterator[tuple[int, str, Any, Any]]:
    """Each list or text that can be cut: what halving it saves, its path and its place."""
    for key, value in holder.items() if hasattr(holder, "items") else enumerate(holder):
        kind: object = value.__class__
        below = f"{path}.{key}".lstrip(".")
        if kind is list and len(value) > 1:
            yield len(_dump(value[len(value) // 2 :])), below, holder, key
        if kind is str and len(value) > _SHORTEST_CUT:
            yield len(value) // 2, below, holder, key
        elif kind in (list, dict):
            yield from _parts(value, below)


def _without_blanks(value: Any) -> Any:
    """``id`` stays when it is null, and ``value`` and ``data`` are users' own, so stay whole."""
    if isinstance(value, list):
        return [_without_blanks(item) for item in cast(list[Any], value)]
    if not isinstance(value, dict):
        return value
    return {
        name: item if name in ("id", "value", "data") else _without_blanks(item)
        for name, item in cast(dict[str, Any], value).items()
        if name in ("id", "value", "data") or item not in (None, "", [], {})
    }


def _dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
