"""The two ways to turn text into a vector. Each model is loaded once in a process."""

import importlib
import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from ...protocol.errors import missing_extra
from ..analysis import meaningful_term
from ..background import background_thread
from .files import Tokenizer, model_file, model_unavailable

Backend = Literal["onnx", "sentence-transformers"]
Vectors = NDArray[np.float32]
Signs = NDArray[np.uint64]

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_DEFAULT_EXPORT = "Xenova/all-MiniLM-L6-v2"
_ONNX_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_WINDOW_TOKENS = 256
# No token is this long on average, so nothing inside the window is lost by cutting here first.
_WINDOW_CHARACTERS = 16 * _WINDOW_TOKENS
_WORD_STARTS = ("▁", "Ġ")

_loading = threading.Lock()
_queries = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "embed-query")
_background = background_thread("embed-background")


@dataclass(frozen=True)
class Model:
    """Which model made the vectors. ``probe`` is its vector for one fixed sentence."""

    name: str
    probe: list[float]
    word_width: int

    def matches(self, other: "Model") -> bool:
        """A folder can change under its name, and two runtimes differ by rounding alone."""
        comparable = (self.name, len(self.probe)) == (other.name, len(other.probe))
        return comparable and float(np.dot(self.probe, other.probe)) > 0.97


@dataclass(frozen=True, slots=True)
class Embedding:
    """A text as one vector of length 1, and each meaningful word as the text uses it.

    ``word_signs`` has one row of sign bits for each of ``terms``.
    """

    vector: Vectors
    terms: list[str]
    word_signs: Signs


class Embedder(Protocol):
    """Safe to share between threads."""

    def embed(self, texts: Sequence[str]) -> list[Embedding]: ...

    def embed_query(self, text: str) -> Embedding: ...


def load_embedder(backend: Backend, model: str, device: str | None = None) -> Embedder:
    """The embedder for ``model``, a name on the Hugging Face Hub or a folder."""
    with _loading:
        return _load(backend, model, device)


@cache
def _load(backend: Backend, model: str, device: str | None) -> Embedder:
    return OnnxEmbedder(model) if backend == "onnx" else TransformersEmbedder(model, device)


def embed_meanwhile(embedder: Embedder, query: str) -> Future[Embedding]:
    """Start on a query's embedding. The model runs without Python's lock, so the caller goes on."""
    return _queries.submit(embedder.embed_query, query)


def embed_in_background(embedder: Embedder, texts: Sequence[str]) -> list[Embedding]:
    """Embed one text after another, on a thread that gives way to the user's own work."""
    return _background.submit(lambda: [embedder.embed([text])[0] for text in texts]).result()


def sign_bits(vectors: Vectors) -> Signs:
    """One bit for each dimension. The share of bits that differ estimates the angle."""
    packed = np.packbits(vectors > 0, axis=-1)
    if spare := -packed.shape[-1] % 8:
        packed = np.pad(packed, ((0, 0), (0, spare)))
    return packed.view(np.uint64)


class OnnxEmbedder:
    """A mean-pooled sentence model on ONNX Runtime.

    Texts go through one at a time, spread over the cores. The quantised model scales its
    activations by the whole batch, so a batch would make a vector depend on its neighbours.
    """

    def __init__(self, model: str) -> None:
        runtime: Any = importlib.import_module("onnxruntime")
        export = _DEFAULT_EXPORT if model == DEFAULT_MODEL else model
        weights = model_file(export, *_ONNX_FILES[: 1 if model == DEFAULT_MODEL else None])
        self._tokenizer = Tokenizer(export, _WINDOW_TOKENS)
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_cpu_mem_arena = False  # It would keep what the longest text needed.
        options.log_severity_level = 3
        try:
            self._session = runtime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise model_unavailable(model, error) from error
        self._inputs = [given.name for given in self._session.get_inputs()]
        self._cores = ThreadPoolExecutor(min(os.cpu_count() or 1, 8), "embed")

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        if len(texts) == 1:
            return [self.embed_query(texts[0])]
        return list(self._cores.map(self.embed_query, texts))

    def embed_query(self, text: str) -> Embedding:
        encoding = self._tokenizer.encode(text[:_WINDOW_CHARACTERS])
        ids = np.array([encoding.ids], np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        tokens: Vectors = self._session.run(None, {name: known[name] for name in self._inputs})[0]
        return _embedding(tokens[0].mean(axis=0), encoding.pieces, tokens[0])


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

    def embed(self, texts: Sequence[str]) -> list[Embedding]:
        return self._encode(self._model.encode_document, texts)

    def embed_query(self, text: str) -> Embedding:
        return self._encode(self._model.encode_query, [text])[0]

    def _encode(self, method: Any, texts: Sequence[str]) -> list[Embedding]:
        with self._lock:
            outputs = method(list(texts), output_value=None, show_progress_bar=False)
        return [self._read(output) for output in outputs]

    def _read(self, output: dict[str, Any]) -> Embedding:
        vector = output["sentence_embedding"].float().cpu().numpy()
        if "token_embeddings" not in output:  # A static model has no words in context.
            return _embedding(vector, [], np.empty((0, len(vector)), np.float32))
        real = output["attention_mask"].bool()
        pieces = self._model.tokenizer.convert_ids_to_tokens(output["input_ids"][real].tolist())
        return _embedding(vector, pieces, output["token_embeddings"][real].float().cpu().numpy())


def _embedding(vector: Vectors, pieces: list[str], tokens: Vectors) -> Embedding:
    """Joins word pieces into words, and keeps those that carry meaning."""
    # SentencePiece and byte-level tokenizers mark a word's start, WordPiece its continuation.
    starts_marked = any(piece.startswith(_WORD_STARTS) for piece in pieces)
    starts: list[int] = []
    words: list[str] = []
    for index, piece in enumerate(pieces):
        if starts_marked:
            continues = piece.isalnum() and not piece.startswith(_WORD_STARTS)
        else:
            continues = piece.startswith("##")
        if continues and words:
            words[-1] += piece.removeprefix("##")
        else:
            starts.append(index)
            words.append(piece.lstrip("".join(_WORD_STARTS)))
    terms = {index: term for index, word in enumerate(words) if (term := meaningful_term(word))}
    sums = np.add.reduceat(tokens, starts)[list(terms)] if terms else tokens[:0]
    unit = np.asarray(vector / np.linalg.norm(vector), np.float32)
    return Embedding(unit, list(terms.values()), sign_bits(sums))
