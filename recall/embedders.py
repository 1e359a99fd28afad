"""The two ways to turn text into a vector. Each model is loaded once in a process."""

import importlib
import os
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from ..protocol.errors import missing_extra
from .model_files import load_tokenizer, model_file, model_unavailable

Backend = Literal["onnx", "sentence-transformers"]
Vectors = NDArray[np.float32]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_ONNX_EXPORTS = {DEFAULT_MODEL: "Xenova/all-MiniLM-L6-v2"}
_ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_WINDOW_TOKENS = 256
# No token is this long on average, so nothing inside the window is lost by cutting here first.
_WINDOW_CHARACTERS = 16 * _WINDOW_TOKENS

_loading = threading.Lock()


class Embedder(Protocol):
    """Gives one vector of length 1 for each text. Safe to share between threads."""

    def embed(self, texts: Sequence[str]) -> Vectors: ...

    def embed_query(self, text: str) -> Vectors: ...


def load_embedder(backend: Backend, model: str, device: str | None = None) -> Embedder:
    """The embedder for ``model``, a name on the Hugging Face Hub or a folder."""
    with _loading:
        return _load(backend, model, device)


@cache
def _load(backend: Backend, model: str, device: str | None) -> Embedder:
    return OnnxEmbedder(model) if backend == "onnx" else TransformersEmbedder(model, device)


class OnnxEmbedder:
    """A mean-pooled sentence model on ONNX Runtime.

    Texts go through one at a time, spread over the cores. The quantised model scales its
    activations by the whole batch, so a batch would make a vector depend on its neighbours.
    """

    def __init__(self, model: str) -> None:
        runtime: Any = importlib.import_module("onnxruntime")
        export = _ONNX_EXPORTS.get(model, model)
        weights = model_file(export, *_ONNX_FILES)
        self._tokenizer = load_tokenizer(export, _WINDOW_TOKENS)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        try:
            self._session = runtime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise model_unavailable(model, error) from error
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._cores = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "embed")

    def embed(self, texts: Sequence[str]) -> Vectors:
        each = self._cores.map if len(texts) > 1 else map
        return np.stack(list(each(self.embed_query, texts)))

    def embed_query(self, text: str) -> Vectors:
        ids = np.array([self._tokenizer.encode(text[:_WINDOW_CHARACTERS]).ids], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        tokens: Vectors = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        pooled = tokens[0].mean(axis=0)
        return pooled / np.linalg.norm(pooled)


class TransformersEmbedder:
    """Any model that the sentence-transformers library runs, with the model's own prompts."""

    def __init__(self, model: str, device: str | None) -> None:
        try:
            library: Any = importlib.import_module("sentence_transformers")
        except ImportError as error:
            raise missing_extra("The sentence-transformers back end", "transformers") from error
        folder = Path(model).expanduser()
        try:
            self._model = library.SentenceTransformer(
                str(folder) if folder.is_dir() else model, device=device
            )
        except Exception as error:  # Hub, file, torch and device errors share no narrower base.
            raise model_unavailable(model, error) from error
        self._lock = threading.Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        return self._encode(self._model.encode_document, texts)

    def embed_query(self, text: str) -> Vectors:
        return self._encode(self._model.encode_query, [text])[0]

    def _encode(self, method: Any, texts: Sequence[str]) -> Vectors:
        with self._lock:
            vectors = method(list(texts), normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, np.float32)
