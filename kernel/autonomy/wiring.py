"""What ``kernel/autonomy`` adds to the daemon."""

from ...ontology.extraction.findings import MODEL_EXTRACTORS
from ...operations import Wiring
from ..model.parts import REPORT_PARTS
from .agent import commands as agent_commands
from .agent import report, soak, supervisor
from .agent import settings as agent_settings
from .goals import discovery, ledger
from .hypotheses import commands as hypothesis_commands
from .idle import commands as idle_commands
from .idle import ticks
from .models import connections, extraction, profiling

WIRING = Wiring(
    operations=[
        agent_commands.RunAgent,
        agent_commands.Resume,
        agent_commands.Show,
        agent_commands.List,
        agent_commands.ShowSelf,
        soak.Soak,
        discovery.Discover,
        discovery.ListDiscoveries,
        ledger.CreateGoal,
        ledger.AddGap,
        ledger.Achieve,
        ledger.Drop,
        ledger.Reopen,
        ledger.ListGoals,
        hypothesis_commands.Create,
        hypothesis_commands.Support,
        hypothesis_commands.Contradict,
        hypothesis_commands.Show,
        hypothesis_commands.List,
        idle_commands.ShowIdle,
        idle_commands.SwitchOn,
        idle_commands.SwitchOff,
        idle_commands.TickNow,
        idle_commands.Dismiss,
        connections.Add,
        connections.Remove,
        connections.List,
        connections.Offers,
        connections.Status,
        connections.ShowRoute,
        connections.ListCalls,
        profiling.Profile,
    ],
    services=[
        supervisor.Supervisor,
        ticks.Idler,
    ],
    settings=[
        agent_settings.AgentSettings,
        ticks.IdleSettings,
    ],
    extensions=[
        MODEL_EXTRACTORS.with_items(extraction.with_model),
        REPORT_PARTS.with_items(report.run_report),
    ],
)
