"""Recording gate results, weighing the operator's waivers, and wording a refusal."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from ....operations import Context
from ....protocol.errors import KernelError
from ....store.draft import Draft
from ...model.approvals import WRITE, Approved, Waiver
from ...model.gates import JUDGES, Gate, HasGate
from ...model.runs import Run
from ...model.steps import record_step
from .case import Case
from .checks import tests_of
from .lessons import learn
from .staleness import Difference

_SHOWN_GATES, _SHOWN_LINES = 10, 20


@dataclass(frozen=True)
class Judgement:
    case: Case
    gates: Sequence[Gate]
    #: The failures that no waiver covers.
    failed: Sequence[Gate]
    #: The waivers that cover the others.
    waivers: Sequence[Waiver]
    differences: Sequence[Difference] = ()

    def completion_refusal(self) -> KernelError:
        id = self.case.task.id
        return KernelError(
            "completion_refused",
            f"The task {id} is not done.\n{self._faults()}",
            hint=f"{self._remedies()} Then run `kk task complete {id} --summary TEXT` again.",
            **self._details(),
        )

    def step_refusal(self) -> KernelError:
        return KernelError(
            "gate_failed",
            f"The task {self.case.task.id} did not pass.\n{self._faults()}",
            hint=self._remedies(),
            **self._details(),
        )

    def _faults(self) -> str:
        lines: list[str] = []
        for gate in self.failed[:_SHOWN_GATES]:
            lines.append(f"- [{gate.name}] {self._quoting_its_rule(gate)}")
            said = self.differences if gate.kind == "context" else ()
            more = [line for difference in said for line in str(difference).splitlines()]
            tail = (gate.output or "").splitlines()[-_SHOWN_LINES:]
            lines += [f"    {line[:300]}" for line in [*more, *tail]]
        if (unshown := len(self.failed) - _SHOWN_GATES) > 0:
            lines.append(f"- and {unshown} more, which --json lists.")
        return "\n".join(lines)

    def _quoting_its_rule(self, gate: Gate) -> str:
        """A recorded gate only names the rule that protects a path. The caller may read it."""
        if not gate.name.startswith(WRITE):
            return gate.detail
        verdict = self.case.rules.judge(gate.name.removeprefix(WRITE))
        return gate.detail.replace(verdict.unquoted, verdict.why)

    def _remedies(self) -> str:
        remedies = [gate.remedy or "" for gate in self.failed[:_SHOWN_GATES]]
        if any(gate.kind == "write" for gate in self.failed):
            remedies.append(
                "Never undo somebody else's change: for that, ask the operator to run "
                f"`kk task override {self.case.task.id} write --reason TEXT`."
            )
        return " ".join(dict.fromkeys(remedies))

    def _details(self) -> dict[str, Any]:
        fields = ("name", "kind", "detail", "remedy", "command", "exit_code", "output")
        return {
            "id": self.case.task.id,
            "status": self.case.task.status,
            "gates": [{name: getattr(gate, name) for name in fields} for gate in self.failed],
            "tests": tests_of(self.gates),
            "findings": [found for gate in self.gates for found in gate.findings],
            "differences": [asdict(difference) for difference in self.differences],
        }


def judge(
    ctx: Context,
    draft: Draft,
    case: Case,
    steps: dict[str, list[Gate]],
    differences: Sequence[Difference] = (),
) -> Judgement:
    """Record each step with its gates. A failure that nobody waived leaves a lesson."""
    learned = {"by_products": case.run.by_products, "eval_stamp": case.run.eval_stamp}
    draft.put(draft.need(Run, case.run.id).but(**learned))
    approved = Approved.of(draft, case.task.id)
    gates, failed, used = list[Gate](), list[Gate](), list[Waiver]()
    for step, results in steps.items():
        faults: list[Gate] = []
        for gate in (_weigh_review(approved, gate) for gate in results):
            if gate.verdict == "fail" and (waiver := approved.covering(gate)):
                used.append(waiver)
                gate = gate.but(verdict="pass") if waiver.kind == "approval" else gate
            elif gate.verdict == "fail":
                faults.append(gate)
            gates.append(draft.put(gate))
            draft.put(HasGate.between(case.run, gate))
        names = ", ".join(gate.name for gate in faults[:_SHOWN_GATES]) or None
        record_step(ctx, draft, case.task, step, names, "failed" if faults else "done")
        failed += faults
    for gate in failed[:_SHOWN_GATES]:
        learn(draft, gate)
    return Judgement(case, gates, failed, used, differences)


def _weigh_review(approved: Approved, gate: Gate) -> Gate:
    """The operator's review of the work as it is now accepts what it did to the tests."""
    if gate.name != JUDGES or gate.verdict == "pass" or not approved.reviews(gate.basis):
        return gate
    return gate.but(
        verdict="pass", detail=f"{gate.detail} The operator accepted that.", remedy=None
    )
