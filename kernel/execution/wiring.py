"""What ``kernel/execution`` adds to the daemon."""

from ...operations import Wiring
from . import backend_choice
from .governance import approvals, capabilities, secrets
from .mirror import applying, checking, editing, fetching, mirrors, planning, running
from .vm import commands as vm_commands
from .vm import drill, machine
from .vm import records as vm_records

WIRING = Wiring(
    operations=[
        approvals.ListApprovals,
        approvals.ShowApproval,
        approvals.Approve,
        approvals.Deny,
        approvals.Grant,
        capabilities.ShowCapabilities,
        capabilities.LimitTask,
        capabilities.ListRulings,
        secrets.Lease,
        secrets.Revoke,
        secrets.ListLeases,
        applying.Apply,
        applying.Rollback,
        checking.CheckMirror,
        editing.ReadFile,
        editing.WriteFile,
        fetching.FetchIntoMirror,
        mirrors.InitMirror,
        mirrors.ListMirrors,
        mirrors.ShowMirror,
        mirrors.DiscardMirror,
        planning.PlanMirror,
        running.Exec,
        vm_commands.Setup,
        vm_commands.Build,
        vm_commands.Import,
        vm_commands.Export,
        vm_commands.ListImages,
        vm_commands.Use,
        vm_commands.Remove,
        vm_commands.Status,
        vm_commands.Start,
        vm_commands.Recover,
        vm_commands.Stop,
        vm_commands.Report,
        drill.Drill,
    ],
    services=[
        applying.ProjectWriter,
        machine.VirtualMachine,
    ],
    settings=[
        backend_choice.SandboxSettings,
        vm_records.VmSettings,
    ],
)
