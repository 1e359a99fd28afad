"""What the kernel keeps about each session of a harness, outside the journal."""

import threading
from collections.abc import Generator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from ...operations import Host, Service

_KEPT_FILES = 500

M = TypeVar("M", bound=BaseModel)


class SessionState(BaseModel):
    """What one model has in its context. Each subagent has a state of its own."""

    model_config = ConfigDict(defer_build=True)

    #: A key for each thing that the model has been shown, or that is done only once in a session.
    seen: set[str] = set()
    #: The ids of the rules that its harness has loaded since the start, along with some file.
    loaded: set[str] = set()
    #: The files that the model has read or edited.
    opened: set[str] = set()
    #: It has had a prompt with a subject, so that the next may well follow on from that.
    has_begun: bool = False
    #: What the kernel's text takes up of it, which counts against the session's budget.
    tokens_told: int = 0
    #: The session's own earlier turns have left its context, so they are worth recalling.
    compacted: bool = False
    #: Where the session began, from the checkout's root. Its harness loads the instruction files
    #: of this folder and of those above it.
    start_folder: str = "."
    #: A subagent has worked under this session's id, so a file that the harness loaded may have
    #: gone to the subagent instead.
    had_subagent: bool = False
    #: The model's latest message, until its turn ends.
    answer: str = ""

    def forget(self) -> None:
        """The model's context begins anew."""
        self.seen, self.loaded, self.opened = set(), set(), set()
        self.tokens_told, self.has_begun = 0, False


class SessionFiles(Service):
    """Keeps each state in a plain file, which outlasts an idle daemon.

    If a file is lost, a model is only shown something twice.
    """

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._folder = host.project.store / "sessions"
        self._lock = threading.RLock()

    @contextmanager
    def edit(self, kind: type[M], name: str, *, save: bool = True) -> Generator[M]:
        """Changes made in the block are saved. Other hooks wait for it, so keep it short."""
        file = self._folder / name
        with self._lock:
            content = kind()
            with suppress(OSError, ValidationError):
                content = kind.model_validate_json(file.read_bytes())
            before = content.model_copy(deep=True)
            yield content
            if save and content != before:
                with suppress(OSError):
                    if not file.exists():
                        self._remove_oldest()
                    file.write_text(content.model_dump_json())

    def note_hook(self, harness: str) -> None:
        """Record that the harness has run a hook, for ``kk doctor``."""
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            (self._folder / harness).touch()

    def last_hook(self, harness: str) -> datetime | None:
        with suppress(OSError):
            return datetime.fromtimestamp((self._folder / harness).stat().st_mtime, UTC)
        return None

    def _remove_oldest(self) -> None:
        files = sorted(self._folder.glob("session*"), key=lambda file: -file.stat().st_mtime)
        for file in files[_KEPT_FILES:]:
            file.unlink()
