"""``kk recall``."""

from typing import Annotated, Literal

from ..ontology.entities import resolve_all
from ..ontology.fields import AsOf, KnownAt, Label
from ..ontology.user_store import user_knowledge
from ..operations import Arg, Context, Operation, Opt, Text
from .answers import Recalled
from .prompt import as_prompt
from .search import recall

Signal = Literal[
    "keywords",
    "literal",
    "embeddings",
    "words",
    "graph",
    "context",
    "reply",
    "source",
    "speaker",
    "date",
    "time",
    "substance",
    "recency",
    "names",
]


class Recall(Operation[Recalled]):
    """Get the rules that bind a piece of work, and the facts and evidence that bear on it.

    The query is plain text: a question, a task, an error message or an identifier.
    """

    op = "recall"

    query: Annotated[Text, Arg("What you want to know or do; - reads standard input.", stdin=True)]
    limit: Annotated[int, Opt("The most results; constraints are extra.", ge=1, le=1000)] = 10
    budget: Annotated[int | None, Opt("The most tokens of text to return.", ge=0)] = None
    about: Annotated[list[Label], Opt("An entity to focus on, beside those named.")] = []
    as_of: AsOf = None
    known_at: KnownAt = None
    deep: Annotated[bool, Opt("Have a cross-encoder read the best thirty: slower.")] = False
    strict: Annotated[bool, Opt("Return close matches only, as a hook does.")] = False
    prompt: Annotated[bool, Opt("Also give the reply as `text`, ready for a model.")] = False
    explain: Annotated[bool, Opt("Show what found each result, and the bounds hit.")] = False
    without: Annotated[list[Signal], Opt("Leave a signal out, to see what it adds.")] = []

    def perform(self, ctx: Context) -> Recalled:
        entity_ids: list[str] = []
        if self.about:
            with ctx.read() as graph:
                entity_ids = [e.id for name in self.about for e in resolve_all(ctx, graph, name)]
        # Scores rank one store's candidates, so the other store must offer close matches only.
        besides = user_knowledge(ctx, self.query, as_of=self.as_of, limit=self.limit, strict=True)
        recalled = recall(
            ctx,
            self.query,
            entity_ids=entity_ids,
            limit=self.limit,
            budget=self.budget,
            as_of=self.as_of,
            known_at=self.known_at,
            deep=self.deep,
            strict=self.strict,
            explain=self.explain,
            without=self.without,
            besides=besides,
        )
        return (
            recalled.model_copy(update={"text": as_prompt(recalled)}) if self.prompt else recalled
        )
