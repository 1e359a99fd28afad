"""``kk recall``."""

from typing import Annotated, Literal

from ..ontology.entities import resolve_all
from ..ontology.fields import AsOf, KnownAt, Label
from ..operations import Arg, Context, Operation, Opt, Text
from ..operations.paths import project_path
from .answers import Recalled, as_prompt
from .search import Request, recall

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
    "files",
    "file-text",
    "file-path",
    "file-kind",
    "symbols",
    "commits",
    "activity",
    "together",
    "tests",
    "imports",
    "calls",
]


class Recall(Operation[Recalled]):
    """Get the rules that bind a piece of work, the code that it will touch, and what is known.

    The query is plain text: a question, a task, an error message or an identifier.
    """

    op = "recall"
    reads_documents = True

    query: Annotated[Text, Arg("What you want to know or do; - reads standard input.", stdin=True)]
    limit: Annotated[
        int | None,
        Opt("The most results, files and symbols. [default: the best, up to 10]", ge=1, le=1000),
    ] = None
    budget: Annotated[int | None, Opt("The most tokens of text to return.", ge=0)] = None
    about: Annotated[list[Label], Opt("An entity to focus on, beside those named.")] = []
    paths: Annotated[
        list[str], Opt("A file or folder of the work, whose rules then come too.", flag="--path")
    ] = []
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
        request = Request(
            self.query,
            entity_ids=entity_ids,
            paths=[project_path(ctx, path) for path in self.paths],
            limit=self.limit,
            budget=self.budget,
            as_of=self.as_of,
            known_at=self.known_at,
            deep=self.deep,
            strict=self.strict,
            explain=self.explain,
            without=self.without,
        )
        recalled = recall(ctx, request)
        return (
            recalled.model_copy(update={"text": as_prompt(recalled)}) if self.prompt else recalled
        )
