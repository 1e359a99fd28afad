"""What the kernel keeps about each session of a harness, outside the journal."""

import threading
from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ....operations import Context, Host, Service
from ....store.records import derive_id

_KEPT_FILES = 500

M = TypeVar("M", bound=BaseModel)


class Told(BaseModel):
    """What is in a model's context already, so that it is not told again."""

    model_config = ConfigDict(defer_build=True)

    keys: set[str] = set()
    #: The session's own earlier turns have left its context, so they are worth recalling.
    compacted: bool = False
    #: Where the session began, from the checkout's root. Its harness loads the instruction files
    #: of this folder and of those above it.
    folder: str = "."
    #: A subagent has worked under this session's name, and may have got what was loaded for it.
    mixed: bool = False
    #: The model's latest message put a question to the user.
    asked: bool = False


class Sessions(Service):
    """Kept in plain files, which outlast an idle daemon. Losing one costs a repetition."""

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._folder = host.project.store / "sessions"
        self._turn = threading.RLock()

    def told(self, ctx: Context, session: str, subagent: str = "") -> AbstractContextManager[Told]:
        """Without a session's id, nothing is saved."""
        name = derive_id("session", ctx.scope, ctx.actor, session, *filter(None, [subagent]))
        return self.file(Told, name, save=bool(session))

    @contextmanager
    def file(self, kind: type[M], name: str, *, save: bool = True) -> Generator[M]:
        """Changes made in the block are saved. Other hooks wait for it, so keep it short."""
        file = self._folder / name
        with self._turn:
            content = kind()
            with suppress(OSError, ValidationError):
                content = kind.model_validate_json(file.read_bytes())
            before = content.model_copy(deep=True)
            yield content
            if save and content != before:
                with suppress(OSError):
                    if not file.exists():
                        self._make_room()
                    file.write_text(content.model_dump_json())

    def note_hook(self, harness: str) -> None:
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            (self._folder / harness).touch()

    def last_hook(self, harness: str) -> datetime | None:
        with suppress(OSError):
            return datetime.fromtimestamp((self._folder / harness).stat().st_mtime, UTC)
        return None

    def _make_room(self) -> None:
        files = sorted(self._folder.glob("session*"), key=lambda file: -file.stat().st_mtime)
        for file in files[_KEPT_FILES:]:
            file.unlink()
