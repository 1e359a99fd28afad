"""What ``kernel/lifecycle`` adds to the daemon."""

from ...ontology.importing.registry import EXCLUSIONS
from ...operations import Wiring
from ...operations.setup import SETUP_STEPS
from ..execution.mirror.applying import AFTER_ROLLBACK
from ..model.parts import REPORT_PARTS
from . import policy_commands
from .gates import artifacts, impact
from .messages import contracts, delivery
from .state import build, writing
from .tasks import commands as task_commands
from .tasks import editing, reading, run_commands, step_commands, task_rules, waivers

WIRING = Wiring(
    operations=[
        artifacts.ListArtifacts,
        artifacts.ShowArtifact,
        artifacts.AddArtifact,
        artifacts.VerifyArtifacts,
        impact.Impact,
        contracts.SetContract,
        contracts.RemoveContract,
        contracts.ListContracts,
        delivery.Send,
        delivery.Receive,
        delivery.ListMessages,
        policy_commands.ShowPolicy,
        policy_commands.CheckPolicy,
        policy_commands.ApplyPolicy,
        policy_commands.JudgePaths,
        build.Get,
        build.ListSlices,
        build.ShowHistory,
        writing.Declare,
        writing.Set,
        task_commands.Start,
        task_commands.Next,
        task_commands.Complete,
        editing.CreateTask,
        editing.EditTask,
        editing.Defer,
        editing.Release,
        editing.Block,
        editing.Cancel,
        editing.Reopen,
        reading.ListTasks,
        reading.Ready,
        reading.Why,
        reading.ShowTask,
        run_commands.ListRuns,
        run_commands.ShowRun,
        run_commands.Heartbeat,
        run_commands.Pause,
        run_commands.Resume,
        run_commands.Stop,
        run_commands.Fail,
        run_commands.Retry,
        step_commands.Route,
        step_commands.Dispatch,
        step_commands.Guard,
        step_commands.BeginRun,
        step_commands.PackContext,
        step_commands.PlanTask,
        step_commands.Eval,
        step_commands.VerifyContext,
        step_commands.VerifyLifecycle,
        step_commands.VerifyEffects,
        step_commands.ShowReceipt,
        step_commands.Postflight,
        task_rules.ListTaskRules,
        waivers.Approve,
        waivers.Override,
    ],
    extensions=[
        AFTER_ROLLBACK.with_items(editing.reopen_rolled_back),
        EXCLUSIONS.with_items(policy_commands.ColdStorage),
        SETUP_STEPS.with_items(policy_commands.set_up_policy),
        REPORT_PARTS.with_items(build.run_report, delivery.run_report),
    ],
)
