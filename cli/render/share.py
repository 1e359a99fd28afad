from ...protocol.client import Record
from ..output import notices, say, style
from .sync import problems

_MOST_LISTED = 20
_SINGULAR = {
    "facts": "fact",
    "rules": "rule",
    "links": "link",
    "entities": "entity",
    "memories": "memory",
}


def share(reply: Record) -> None:
    for path in reply.accepted:
        say(f"Accepted {path}.")
    counts = [(reply.counts.get(many), one, many) for many, one in _SINGULAR.items()]
    held = ", ".join(f"{n:,} {one if n == 1 else many}" for n, one, many in counts if n)
    say(f"Wrote {held} to {reply.folder}" if held else f"Nothing new to write to {reply.folder}")
    changed = [*reply.written, *(f"{path} (removed)" for path in reply.removed)]
    for path in changed[:_MOST_LISTED]:
        say(style(path.removeprefix(reply.folder), "dim"), indent=2)
    if more := len(changed[_MOST_LISTED:]):
        say(style(f"and {more:,} more", "dim"), indent=2)
    problems([*reply.waiting, *reply.problems])
    notices(reply)
    if changed:
        say("Look it over, then `git add .kk` and commit. Every clone will know it.")


RENDERERS = {"share": share}
