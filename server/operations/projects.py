"""Keeps the list that ``kk project list`` shows."""

import logging

from ...operations import Host, Service
from ...protocol.user import register

_log = logging.getLogger(__name__)


class Registration(Service):
    """Whenever a store opens, since a cloned project never sees ``kk init``."""

    eager = True

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        try:
            register(host.project)
        except OSError as error:
            _log.warning("The project could not be put on the user's list: %s", error)
