"""What ``kernel/services`` adds to the daemon."""

from ...ontology.importing.registry import FORMATS
from ...operations import Wiring
from ...operations.setup import SETUP_STEPS
from ..model.parts import CONTEXT_PARTS, REPORT_PARTS
from . import nodes, overview
from .continuity import agents_md, boot, handoffs, jobs, notes
from .doctor import report
from .foreign import agent_os, beads, exporting, knowledgeos
from .harness import base, context, endings, files, holders, stopping, writes
from .install import service, setup
from .recovery import applying, other_stores, planning

WIRING = Wiring(
    operations=[
        boot.Boot,
        handoffs.Create,
        handoffs.Take,
        handoffs.Cancel,
        handoffs.Show,
        handoffs.ListHandoffs,
        jobs.PlanMilestones,
        jobs.Reach,
        jobs.SaveCheckpoint,
        jobs.CheckpointHeld,
        jobs.ShowJob,
        jobs.ListJobs,
        notes.AddNote,
        notes.ListNotes,
        report.Doctor,
        exporting.ExportWork,
        context.Start,
        context.Prompt,
        context.Shell,
        context.Rules,
        context.Switch,
        endings.End,
        files.Touch,
        holders.Take,
        stopping.Answer,
        stopping.Stop,
        writes.GuardWrite,
        service.DaemonService,
        setup.Setup,
        applying.Apply,
        applying.Undo,
        applying.ListPlans,
        applying.Review,
        applying.Discard,
        other_stores.MergeStores,
        planning.Reset,
        planning.Migrate,
        planning.Archive,
        nodes.Join,
        nodes.Leave,
        nodes.Allow,
    ],
    services=[
        overview.Overview,
    ],
    settings=[
        base.HookSettings,
    ],
    extensions=[
        FORMATS.with_items(
            agent_os.AgentOs, beads.Beads, beads.BeadsFolder, knowledgeos.KnowledgeOs
        ),
        SETUP_STEPS.with_items(agents_md.write_at_init),
        CONTEXT_PARTS.with_items(
            ("checkpoint", jobs.progress_in_context), ("handoff", handoffs.handoff_in_context)
        ),
        REPORT_PARTS.with_items(handoffs.run_report, jobs.run_report),
    ],
)
