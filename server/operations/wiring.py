"""What ``server/operations`` adds to the daemon."""

from ...operations import Wiring
from ..settings import DaemonSettings
from . import board, constellation, files, projects, pulse, settling, tokens

WIRING = Wiring(
    operations=[
        board.Board,
        board.LookUp,
        board.ShowDifferences,
        constellation.Constellation,
        files.ListFiles,
        files.ShowFile,
        pulse.Pulse,
        settling.Settle,
        tokens.CreateToken,
        tokens.ListTokens,
        tokens.RevokeToken,
    ],
    services=[
        projects.Registration,
    ],
    settings=[DaemonSettings],
)
