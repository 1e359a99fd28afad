"""What ``operations`` adds to the daemon."""

from . import audit, cypher, maintenance, settings, setup
from .extending import Wiring

WIRING = Wiring(
    operations=[
        audit.Verify,
        audit.Log,
        audit.ListAudits,
        audit.RunAudit,
        cypher.Cypher,
        cypher.Schema,
        maintenance.Backup,
        maintenance.Restore,
        maintenance.Rebuild,
        maintenance.Convert,
        setup.Init,
        setup.Status,
    ],
    settings=[
        settings.ProjectSettings,
    ],
)
