"""Running every check, whatever state the project is in."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from ....operations import Context, Job, Opt, Reply
from ....protocol.errors import KernelError
from . import boundary, harnesses, project, store, work
from .checks import Check, Finding

_log = logging.getLogger(__name__)
_AREAS = ("project", "store", "policy", "work")

CHECKS = [
    Check("project", project.configuration, needs_store=False),
    Check("project", project.store_stays_out_of_git, needs_store=False),
    Check("project", project.stores_are_one, needs_store=False),
    Check("project", project.operator_token_is_private, needs_store=False),
    Check("store", store.journal_chain, needs_store=False),
    Check("store", store.erasures, needs_store=False),
    Check("store", store.shared_journal),
    Check("store", store.stored_values),
    Check("store", store.clock),
    Check("store", store.store_folder, needs_store=False),
    Check("store", project.shared_knowledge),
    Check("policy", work.policy_file, needs_store=False),
    Check("policy", work.policy_is_in_force),
    Check("work", work.stuck_work),
    Check("work", work.artifacts_exist),
    Check("project", work.no_plan_half_done, needs_store=False),
    Check("boundary", boundary.back_end),
    Check("boundary", boundary.open_business),
    Check("harnesses", harnesses.connections),
]


class Report(Reply):
    healthy: bool
    strict: bool
    findings: list[Finding]


class Doctor(Job[Report]):
    """Check the project, its store, its policy and its back end, and say how to mend each fault.

    It exits with 1 on an error, and with --strict on anything that is not ok.
    """

    op = "doctor"
    local_only = repeatable = True
    needs_store = False

    strict: Annotated[bool, Opt("Fail on warnings too, and on what is unproven or not set up.")] = (
        False
    )

    def run(self, ctx: Context) -> Report:
        findings = list(self._findings(ctx, Check("store", _store_opens, needs_store=False)))
        opened = findings[0].status == "ok"
        for check in CHECKS:
            if opened or not check.needs_store:
                findings += self._findings(ctx, check)
        # One cause, such as a broken config file, fails many checks in the same words.
        unique: dict[tuple[str, str], Finding] = {}
        for found in findings:
            unique.setdefault((found.code, found.message), found)
        ordered = sorted(unique.values(), key=_place)
        failing = (f.status == "error" or (self.strict and f.status != "ok") for f in ordered)
        return Report(healthy=not any(failing), strict=self.strict, findings=ordered)

    def _findings(self, ctx: Context, check: Check) -> Iterator[Finding]:
        try:
            for finding in check.examine(ctx, self.strict):
                yield replace(finding, area=check.area)
        except KernelError as error:
            yield replace(Finding.of(error), area=check.area)
        except Exception as error:
            _log.exception("A check of the doctor's failed.")
            message = f"A check could not be made: {type(error).__name__}: {error}"
            yield Finding("error", "check_failed", message, "See `kk logs`.", check.area)


def _store_opens(ctx: Context, strict: bool) -> Iterator[Finding]:
    ctx.host.start_services()
    engine, commits = ctx.store.graph.engine, ctx.store.position.seq
    yield Finding("ok", "store_open", f"The store opens on {engine}, at commit {commits}.")


def _place(finding: Finding) -> tuple[int, str]:
    return (*_AREAS, finding.area).index(finding.area), finding.area
