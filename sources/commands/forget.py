"""``kk forget``."""

from collections.abc import Sequence
from typing import Annotated

from ...ontology.erasure import Erasable, erase, withdraw
from ...ontology.lessons import Lesson, corrections_from
from ...ontology.records import Assertion, Claim, Memory, Source
from ...ontology.scopes import require_own, visible
from ...ontology.scrubbing import MIN_QUOTED_CHARACTERS, quotable
from ...ontology.turns import HasTurn, Turn, find_session, with_what_they_said
from ...operations import Arg, Context, Job, Opt, Reply
from ...store.view import View, not_found
from ..sharing.exchange import Exchange, is_sharing
from ..sharing.format import is_knowledge_file
from ..sharing.items import key_of
from ..sharing.reading import read_knowledge
from ..sharing.writing import texts_of

_TURNS_OF_SOURCE = "MATCH (n:Turn)-[:SAID]->(m:Memory) WHERE m.source_id = $id"


class Forgotten(Reply):
    id: str
    #: The memories, claims or assertions that are out of recall now.
    forgotten: list[str]
    erased: bool
    notices: list[str]


class Forget(Job[Forgotten]):
    """Take a memory, claim, assertion, lesson or turn out of recall, or a whole session or source.

    It stays in the audit, unless the operator erases it. A correction goes with its prompt.
    """

    op = "forget"
    repeatable = True

    id: Annotated[str, Arg("Its id, as `kk recall` prints it.")]
    erase: Annotated[bool, Opt("Also remove its text from every file of the store, for good.")] = (
        False
    )
    reason: Annotated[str | None, Opt("Why, for the audit.", max_length=10_000)] = None

    def run(self, ctx: Context) -> Forgotten:
        with ctx.write() as draft:
            draft.reason = self.reason
            nodes = _meant(ctx, draft, self.id)
            said = (node.text for node in nodes if isinstance(node, Memory | Turn))
            nodes += corrections_from(draft, ctx.scope, said)
            if self.erase:
                ctx.require_operator(f"Erasing {self.id} for good")
            elif any(isinstance(node, Turn) and node.was_watched for node in nodes):
                # An agent could otherwise hide the verdict on its own work.
                ctx.require_operator("Forgetting a turn that the hooks recorded")
            for node in () if self.erase else nodes:
                withdraw(ctx, draft, node)
        notices = erase(ctx, nodes, self.reason) + _unshare(ctx, nodes) if self.erase else []
        ids = [node.id for node in nodes]
        return Forgotten(id=self.id, forgotten=ids, erased=self.erase, notices=notices)


def _meant(ctx: Context, graph: View, id: str) -> list[Erasable]:
    for kind in (Memory, Claim, Assertion, Lesson, Turn, Source):
        if node := visible(ctx, graph, kind, id):
            require_own(ctx, node.scope, id)
            if isinstance(node, Source):
                turns = graph.select(Turn, _TURNS_OF_SOURCE, id=id)
                return [*graph.find(Memory, source_id=id), *dict.fromkeys(turns)]
            return [*with_what_they_said(graph, [node])] if isinstance(node, Turn) else [node]
    if session := find_session(ctx, graph, id):
        require_own(ctx, session.scope, id)
        said = graph.find(Memory, scope=session.scope, session=session.name)
        turns = graph.targets(session, HasTurn, Turn)
        return [*dict.fromkeys([*with_what_they_said(graph, turns), *said])]
    raise not_found("memory, claim, assertion, lesson, turn, session or source", id)


def _unshare(ctx: Context, nodes: Sequence[Erasable]) -> list[str]:
    """Take erased nodes out of their files, and say where their text remains."""
    exchange = ctx.service(Exchange)
    own = exchange.paths_of(ctx, [key_of(n) for n in nodes if isinstance(n, Memory | Claim)])
    notices = exchange.write_files(ctx).notices
    others = _files_holding(ctx, quotable(nodes)) if is_sharing(ctx := ctx.afresh()) else []
    if own:
        notices.append(f"The text was shared in {', '.join(own)}.")
    if others:
        notices.append(f"The text still stands in {', '.join(others)}; remove it there.")
    if own or others:
        notices.append(
            "If that was ever committed, git's history still holds the text, and so do other "
            "branches and clones. Change a secret; `git filter-repo` rewrites history."
        )
    return notices


def _files_holding(ctx: Context, texts: set[str]) -> list[str]:
    content = ctx.checkout.read(ctx.tree, filter(is_knowledge_file, ctx.tree.files))
    said = {path: [data.decode(errors="replace")] for path, data in content.items()}
    said |= {path: list(texts_of(file)) for path, file in read_knowledge(content).files.items()}
    long = [text for text in texts if len(text) >= MIN_QUOTED_CHARACTERS]
    return sorted(
        path for path, found in said.items() if any(text in each for text in long for each in found)
    )
