"""Finds a model's files in a folder, in the Hugging Face cache or on the Hub."""

import importlib
import os
from pathlib import Path
from typing import Any, NamedTuple

from ...protocol.errors import KernelError

_REACH_SECONDS = 4


def model_file(model: str, *names: str) -> Path:
    """The first of ``names`` that ``model`` has. A file already on disk needs no network."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        for name in names:
            if (folder / name).is_file():
                return folder / name
        raise model_unavailable(model, f"the folder has no {names[-1]}")
    if cached := _cached(model, names):
        return cached
    hub: Any = importlib.import_module("huggingface_hub")
    failure: object = None
    for name in names:
        try:
            # Asked once and briefly: a download would retry for half a minute without a network.
            hub.get_hf_file_metadata(hub.hf_hub_url(model, name), timeout=_REACH_SECONDS)
            return Path(hub.hf_hub_download(model, name))
        except hub.errors.HfHubHTTPError as error:
            failure = error
        except Exception as error:  # The network's or the disk's, so another name fares no better.
            raise model_unavailable(model, error) from None
    raise model_unavailable(model, failure)


def _cached(model: str, names: tuple[str, ...]) -> Path | None:
    """Reads the cache by its documented layout: importing the Hub's client slows a cold start."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    home = Path(os.environ.get("HF_HOME") or caches / "huggingface")
    hub = Path(os.environ.get("HF_HUB_CACHE") or home / "hub").expanduser()
    repository = hub / f"models--{model.replace('/', '--')}"
    try:
        snapshot = repository / "snapshots" / (repository / "refs" / "main").read_text().strip()
    except (OSError, ValueError):
        return None
    return next((snapshot / name for name in names if (snapshot / name).is_file()), None)


class Tokens(NamedTuple):
    ids: list[int]
    type_ids: list[int]
    pieces: list[str]


class Tokenizer:
    """A model's tokenizer, cutting at ``window`` tokens and padding nothing.

    The ``tokenizers`` library changed its interface at 1.0, and ``transformers`` holds it below.
    """

    def __init__(self, model: str, window: int) -> None:
        library: Any = importlib.import_module("tokenizers")
        path = model_file(model, "tokenizer.json")
        try:
            self._tokenizer = library.Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises the bare base class.
            raise model_unavailable(model, error) from error
        self._is_compiled = hasattr(self._tokenizer, "compile")
        if self._is_compiled:
            self._tokenizer.padding, self._tokenizer.truncation = None, library.Truncation(window)
            self._tokenizer = self._tokenizer.compile()
        else:
            self._tokenizer.no_padding()
            self._tokenizer.enable_truncation(window)

    def encode(self, text: str, second: str | None = None) -> Tokens:
        if not self._is_compiled:
            encoding = self._tokenizer.encode(text, second)
            return Tokens(encoding.ids, encoding.type_ids, encoding.tokens)
        encoding = self._tokenizer.encode(text if second is None else (text, second))
        return Tokens(encoding.ids, encoding.type_ids, self._tokenizer.decode_tokens(encoding))


def model_unavailable(model: str, cause: object) -> KernelError:
    reason = str(cause).strip().partition("\n")[0]
    return KernelError(
        "model_not_loaded",
        f"The model {model} could not be loaded: {reason}",
        hint="Connect to the network once to download it, or name a folder that holds it "
        "under [recall] in .kk/config.toml.",
    )
