"""Goals, their gaps and the record of each discovered task, with the commands of ``kk goal``."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from ....ontology.fields import Label
from ....operations import Arg, Context, Lifecycle, Opt, Read, Reply, Text, Write
from ....operations.secrets import screened
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ....store.records import Edge, Node, derive_id
from ....store.view import View
from ...model.policy.in_force import policy_in_force
from ...model.tasks import FINISHED, Task
from ..hypotheses.evidence import gist

DiscoveryKind = Literal["failure", "gap", "hypothesis", "hygiene", "changed_fact", "skill"]


class Goal(Node):
    """A step toward the North Star, which is ``project.goal`` in the policy."""

    title: str
    status: str = "active"
    #: 0 is the most urgent.
    priority: int = 2
    constraints: tuple[str, ...] = ()
    reason: str | None = None
    actor: str
    created_at: datetime
    ended_at: datetime | None = None


GOALS = Lifecycle(
    Goal,
    {
        "achieve": (("active",), "achieved"),
        "drop": (("active",), "dropped"),
        "reopen": (("achieved", "dropped"), "active"),
    },
)


class Gap(Node):
    """What a goal still lacks. It is open until the task that was made of it is finished."""

    goal_id: str
    text: str
    type: str
    checks: tuple[str, ...] = ()
    created_at: datetime


class Discovery(Node):
    """Its id follows from its kind and subject, so nothing is discovered twice."""

    kind: str
    subject: str
    task_id: str
    title: str
    score: float
    reasons: tuple[str, ...] = ()
    evidence: tuple[str, ...] = ()
    at: datetime


class HasGap(Edge, table="HAS_GAP"): ...


class LedTo(Edge, table="LED_TO"): ...


class GroundedIn(Edge, table="GROUNDED_IN"): ...


def discovery_id(kind: DiscoveryKind, subject: str) -> str:
    return derive_id("found", kind, subject)


GoalArg = Annotated[str, Arg("The goal's id.")]


class GapState(Reply):
    id: str
    text: str
    #: ``open`` until it has a task, and then that task's status.
    status: str
    task_id: str | None


class GoalState(Reply):
    id: str
    title: str
    status: str
    priority: int
    constraints: list[str]
    reason: str | None
    gaps: list[GapState]

    @classmethod
    def of(cls, graph: View, goal: Goal) -> "GoalState":
        gaps = sorted(graph.targets(goal, HasGap, Gap), key=lambda gap: (gap.created_at, gap.text))
        return cls(
            id=goal.id,
            title=goal.title,
            status=goal.status,
            priority=goal.priority,
            constraints=list(goal.constraints),
            reason=goal.reason,
            gaps=[_gap_state(graph, gap) for gap in gaps],
        )


def _gap_state(graph: View, gap: Gap) -> GapState:
    found = graph.get(Discovery, discovery_id("gap", gap.id))
    task = graph.get(Task, found.task_id) if found else None
    status, task_id = (task.status, task.id) if task else ("open", None)
    return GapState(id=gap.id, text=gap.text, status=status, task_id=task_id)


class CreateGoal(Write[GoalState]):
    """Add a goal. Giving the same title again adds to that goal."""

    op = "goal create"

    title: Annotated[Label, Arg("What is to be true.")]
    priority: Annotated[int | None, Opt("0 is the most urgent. [default: 2]", ge=0, le=4)] = None
    constraints: Annotated[
        list[Label], Opt("What its tasks must respect.", flag="--constraint")
    ] = []

    def write(self, ctx: Context, draft: Draft) -> GoalState:
        title = screened(draft, self.title)
        id = derive_id("goal", gist(title))
        goal = draft.get(Goal, id) or Goal(
            id=id, title=title, actor=ctx.actor, created_at=draft.now
        )
        constraints = [*goal.constraints, *(screened(draft, text) for text in self.constraints)]
        goal = goal.but(
            priority=goal.priority if self.priority is None else self.priority,
            constraints=tuple(dict.fromkeys(constraints)),
        )
        return GoalState.of(draft, draft.put(goal))


class AddGap(Write[GoalState]):
    """Say what a goal still lacks. `kk goal discover` makes a task of it."""

    op = "goal gap"

    id: GoalArg
    text: Annotated[Label, Arg("What is missing, as a task's title.")]
    type: Annotated[Label, Opt("The type of that task.")] = "general"
    checks: Annotated[list[Text], Opt("A command that shows it closed.", flag="--check")] = []

    def write(self, ctx: Context, draft: Draft) -> GoalState:
        goal, text = draft.need(Goal, self.id), screened(draft, self.text)
        id = derive_id("gap", goal.id, gist(text))
        old = draft.get(Gap, id)
        gap = Gap(
            id=id,
            goal_id=goal.id,
            text=text,
            type=self.type,
            checks=tuple(self.checks),
            created_at=old.created_at if old else draft.now,
        )
        draft.put(HasGap.between(goal, draft.put(gap)))
        return GoalState.of(draft, goal)


class _Move(Write[GoalState]):
    move: ClassVar[str]

    id: GoalArg
    reason: Annotated[Label | None, Opt("Why.")] = None

    def write(self, ctx: Context, draft: Draft) -> GoalState:
        draft.reason = self.reason and screened(draft, self.reason)
        ended_at = None if self.move == "reopen" else draft.now
        goal = GOALS.move(draft, self.id, self.move, reason=draft.reason, ended_at=ended_at)
        return GoalState.of(draft, goal)


class Achieve(_Move):
    """Mark a goal as achieved, once none of its gaps is open."""

    op = "goal achieve"
    move = "achieve"

    def write(self, ctx: Context, draft: Draft) -> GoalState:
        state = super().write(ctx, draft)
        if unclosed := [gap.text for gap in state.gaps if gap.status not in FINISHED]:
            raise KernelError(
                "gaps_open",
                f"The goal still lacks: {'; '.join(unclosed)}.",
                hint="`kk goal discover` makes a task of each gap. Complete or cancel those.",
            )
        return state


class Drop(_Move):
    """Give a goal up. Tasks that were made for it stay."""

    op = "goal drop"
    move = "drop"


class Reopen(_Move):
    """Make a goal active again."""

    op = "goal reopen"
    move = "reopen"


class Ledger(Reply):
    north_star: str | None
    decisions: list[str]
    goals: list[GoalState]


class ListGoals(Read[Ledger]):
    """Show the North Star, its locked decisions, and the active goals with their gaps."""

    op = "goal list"

    all: Annotated[bool, Opt("Also those that were achieved or dropped.")] = False

    def read(self, ctx: Context, graph: View) -> Ledger:
        charter = policy_in_force(graph).project
        goals = graph.find(Goal) if self.all else graph.find(Goal, status="active")
        goals.sort(key=lambda goal: (goal.priority, goal.created_at))
        return Ledger(
            north_star=charter.goal or None,
            decisions=list(charter.decisions),
            goals=[GoalState.of(graph, goal) for goal in goals],
        )
