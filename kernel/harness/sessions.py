"""What each session of a harness has been told, so that it is not told again."""

import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress

from pydantic import BaseModel, ConfigDict, ValidationError

from ...operations import Context, Host, Service
from ...store.records import derive_id

_KEPT_SESSIONS = 200


class Told(BaseModel):
    model_config = ConfigDict(defer_build=True)

    keys: set[str] = set()
    #: The session's own earlier turns have left its context, so they are worth recalling.
    compacted: bool = False


class Sessions(Service):
    """Kept in plain files, which outlast an idle daemon. Losing one costs a repetition."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._folder = host.project.store / "sessions"
        self._turn = threading.Lock()

    @contextmanager
    def told(self, ctx: Context, session: str) -> Generator[Told]:
        """Changes made in the block are saved. Without a session's id, nothing is."""
        file = self._folder / derive_id("session", ctx.scope, ctx.actor, session)
        with self._turn:
            told = Told()
            with suppress(OSError, ValidationError):
                told = Told.model_validate_json(file.read_bytes())
            before = told.model_copy(deep=True)
            yield told
            if session and told != before:
                with suppress(OSError):
                    if not file.exists():
                        self._make_room()
                    file.write_text(told.model_dump_json())

    def _make_room(self) -> None:
        self._folder.mkdir(exist_ok=True)
        files = sorted(self._folder.iterdir(), key=lambda file: -file.stat().st_mtime)
        for file in files[_KEPT_SESSIONS:]:
            file.unlink()
