"""The ``[recall]`` settings, and the models that they name, loaded when first needed."""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ...operations.settings import Settings
from ...protocol.errors import KernelError
from ...protocol.project import Project
from .embedders import DEFAULT_MODEL, Embedder, Model, load_embedder

_log = logging.getLogger(__name__)

_PROBE = "The library opens at nine, and closes early on public holidays."
_RETRY_SECONDS = 300


class RecallSettings(Settings):
    section = "recall"

    embedder: Annotated[
        Literal["onnx", "sentence-transformers", "none"],
        Field(description="What runs the models; with `none`, recall uses keywords and the graph."),
    ] = "onnx"
    model: Annotated[
        str, Field(description="The embedding model: a name on the Hugging Face Hub, or a folder.")
    ] = DEFAULT_MODEL
    reranker: Annotated[
        str, Field(description="The cross-encoder of `--deep`, named likewise.")
    ] = "cross-encoder/ms-marco-MiniLM-L6-v2"
    device: Annotated[
        str | None, Field(description="The device for sentence-transformers, such as `cuda`.")
    ] = None


@dataclass(frozen=True)
class Loaded:
    embedder: Embedder
    model: Model


class Models:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._lock = threading.Lock()
        self._settings: RecallSettings | None = None
        self._loaded: Loaded | None = None
        self._retry_at = 0.0
        #: Why there is no embedder, with the remedy.
        self.trouble: str | None = None

    def current(self) -> Loaded | None:
        """The embedder that the settings name now, or None if it cannot be had."""
        settings = RecallSettings.of(self._project)
        with self._lock:
            if settings != self._settings or (self.trouble and time.monotonic() > self._retry_at):
                self._loaded, self._settings = self._load(settings), settings
            return self._loaded

    def located(self, model: str) -> str:
        """A folder is named from the project's root; anything else is a name on the Hub."""
        folder = self._project.root / Path(model).expanduser()
        return str(folder) if folder.is_dir() else model

    def _load(self, settings: RecallSettings) -> Loaded | None:
        self.trouble, self._retry_at = None, time.monotonic() + _RETRY_SECONDS
        if settings.embedder == "none":
            self.trouble = "Embeddings are turned off in .kk/config.toml."
            return None
        try:
            embedder = load_embedder(
                settings.embedder, self.located(settings.model), settings.device
            )
        except KernelError as error:
            _log.warning("%s", error)
            self.trouble = f"{error.message.rstrip('.')}. {error.hint}"
            return None
        probe = embedder.embed([_PROBE])[0]
        model = Model(settings.model, probe.vector.tolist(), probe.word_signs.shape[1])
        return Loaded(embedder, model)


def preload(project: Project) -> None:
    """A store that has vectors will want its model, which loads mostly without Python's lock."""
    if (project.store / "recall" / "vectors").exists():
        with suppress(KernelError):  # A recall reports a fault in the settings.
            Models(project).current()
