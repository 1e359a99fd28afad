"""Finds a model's files in a folder, in the Hugging Face cache or on the Hub."""

import importlib
from pathlib import Path
from typing import Any

from tokenizers import CompiledTokenizer, Tokenizer, Truncation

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


def load_tokenizer(model: str, window: int) -> CompiledTokenizer:
    """The model's tokenizer, cutting at ``window`` tokens and padding nothing."""
    path = model_file(model, "tokenizer.json")
    try:
        tokenizer = Tokenizer.from_file(path)
    except Exception as error:  # The library raises the bare base class.
        raise model_unavailable(model, error) from error
    tokenizer.padding = None
    tokenizer.truncation = Truncation(window)
    return tokenizer.compile()


def model_unavailable(model: str, cause: object) -> KernelError:
    reason = str(cause).strip().partition("\n")[0]
    return KernelError(
        "model_not_loaded",
        f"The model {model} could not be loaded: {reason}",
        hint="Connect to the network once to download it, or name a folder that holds it "
        "under [recall] in .kk/config.toml.",
    )
