"""Finds a model's files in a folder, in the Hugging Face cache or on the Hub."""

import importlib
from pathlib import Path
from typing import Any, NamedTuple

from ..protocol.errors import KernelError


def model_file(model: str, *names: str) -> Path:
    """The first of ``names`` that ``model`` has. A file already on disk needs no network."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        for name in names:
            if (folder / name).is_file():
                return folder / name
        raise model_unavailable(model, f"the folder has no {names[-1]}")
    hub: Any = importlib.import_module("huggingface_hub")
    failure: object = None
    for on_disk in (True, False):
        for name in names:
            try:
                return Path(hub.hf_hub_download(model, name, local_files_only=on_disk))
            except Exception as error:  # The Hub's, the HTTP client's or the disk's.
                failure = error
    raise model_unavailable(model, failure)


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
