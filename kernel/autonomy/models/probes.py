"""``kk llm profile``: a few questions with known answers, which rule out the unfit.

They set a minimum only. Models are ranked by their real outcomes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, get_args

from pydantic import BaseModel

from ....llm.interface import Message, ModelFailure
from ....operations import Arg, Context, Job, Reply
from .calls import REPAIRABLE, ModelClient, explain
from .records import Capability, Model, named
from .routing import ROUTES

_FORM = 'Answer with one JSON object and nothing else: {"answer": "..."}'


class _Answer(BaseModel, coerce_numbers_to_str=True):
    answer: str


@dataclass(frozen=True)
class _Probe:
    capability: Capability
    question: str
    #: Takes the answer in lower case and without spaces.
    right: Callable[[str], bool]


_PROBES = (
    _Probe("json", "Repeat this word and add nothing: lantern", lambda a: a == "lantern"),
    _Probe(
        "json",
        "The archive listens on port 7421 and the indexer on 7533. Give only the indexer's port.",
        lambda a: a == "7533",
    ),
    _Probe(
        "code",
        "def last(items):\n    return items[len(items)]\n\n"
        "This Python function should return the last item. Give only the corrected second line.",
        lambda a: a.endswith(("items[-1]", "items[len(items)-1]")),
    ),
    _Probe(
        "code",
        "Give only what this Python prints: print(len([n for n in range(10) if n % 3 == 0]))",
        lambda a: a == "4",
    ),
    _Probe(
        "reasoning",
        "A test passes on commits 1 to 16 and fails on 17 to 30. Commit 16 changed the parser, "
        "17 the cache and 18 the logger. Which part most likely broke it? Give one word.",
        lambda a: a == "cache",
    ),
    _Probe(
        "reasoning",
        "Lint runs before build. Deploy runs after test. Test runs after build. "
        "Which step runs third? Give one word.",
        lambda a: a == "test",
    ),
)


class ProbeResult(Reply):
    capability: str
    passed: bool
    answer: str


class Profiled(Reply):
    model: Model
    probes: list[ProbeResult]


class Profile(Job[Profiled]):
    """Test what a model can do, with six short questions.

    A model that gets both questions on a capability wrong is no longer routed to for it.
    """

    op = "llm profile"
    local_only = True
    repeatable = True

    name: Annotated[str, Arg("The connected model.")]

    def run(self, ctx: Context) -> Profiled:
        with ctx.read() as graph:
            client = ModelClient(ctx, named(graph, self.name), "profile")
        results: list[ProbeResult] = []
        for done, probe in enumerate(_PROBES):
            ctx.progress("Probing", done, len(_PROBES))
            results.append(_put(client, probe))
        passed = {result.capability for result in results if result.passed}
        # The first call may have waited for the model to load.
        warm = client.calls[1:]
        speed = sum(c.output_tokens for c in warm) / max(sum(c.seconds for c in warm), 0.001)
        with ctx.write() as draft:
            model = named(draft, self.name).but(
                capabilities=tuple(c for c in get_args(Capability) if c in passed),
                lacks=tuple(c for c in get_args(Capability) if c not in passed),
                tokens_per_second=round(speed, 1),
                profiled_at=draft.now,
            )
            return Profiled(model=draft.put(model), probes=results)


def _put(client: ModelClient, probe: _Probe) -> ProbeResult:
    messages = (Message("system", _FORM), Message("user", probe.question))
    try:
        answer = client.ask(_Answer, ROUTES["probe"], messages, attempts=2).answer
    except ModelFailure as failure:
        if failure.kind not in REPAIRABLE:
            raise explain(client.model, failure) from None
        return ProbeResult(capability=probe.capability, passed=False, answer=f"({failure.kind})")
    passed = probe.right("".join(answer.lower().split()).strip(".`"))
    return ProbeResult(capability=probe.capability, passed=passed, answer=answer[:200])
