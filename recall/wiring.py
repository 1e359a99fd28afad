"""What ``recall`` adds to the daemon."""

from ..operations import Wiring
from ..operations.cypher import CODE_ROWS
from . import indexes, operation, remember, settings, sync
from .code.graph_rows import code_rows

WIRING = Wiring(
    operations=[
        operation.Recall,
        remember.Remember,
        sync.Sync,
    ],
    services=[
        indexes.Indexes,
    ],
    settings=[
        settings.RecallSettings,
    ],
    extensions=[
        CODE_ROWS.with_items(code_rows),
    ],
)
