"""Cross-encoders, which read a query and a text together. ``--deep`` blends one in."""

import importlib
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any, Protocol

import numpy as np
import orjson

from ...protocol.errors import missing_extra
from .embedders import Vectors
from .files import Tokenizer, model_file, model_unavailable

_WINDOW_TOKENS = 256

_loading = threading.Lock()


class Reranker(Protocol):
    def score(self, query: str, texts: Sequence[str]) -> Vectors:
        """A logit for each text: the higher, the better it answers."""
        ...


def load_reranker(backend: str, model: str, device: str | None = None) -> Reranker:
    with _loading:
        return _load(backend == "sentence-transformers", model, device)


@cache
def _load(with_torch: bool, model: str, device: str | None) -> Reranker:
    return TransformersReranker(model, device) if with_torch else BertReranker(model)


class TransformersReranker:
    def __init__(self, model: str, device: str | None) -> None:
        try:
            library: Any = importlib.import_module("sentence_transformers")
        except ImportError as error:
            raise missing_extra("The sentence-transformers back end", "transformers") from error
        try:
            self._model = library.CrossEncoder(model, device=device, max_length=_WINDOW_TOKENS)
        except Exception as error:  # Hub, file, torch and device errors share no narrower base.
            raise model_unavailable(model, error) from error
        self._lock = threading.Lock()

    def score(self, query: str, texts: Sequence[str]) -> Vectors:
        identity = importlib.import_module("torch").nn.Identity()
        with self._lock:
            logits = self._model.predict(
                [(query, text) for text in texts], activation_fn=identity, show_progress_bar=False
            )
        return np.asarray(logits, np.float32)


class BertReranker:
    """A BERT classifier run in NumPy from its published weights, so that it needs no torch."""

    def __init__(self, model: str) -> None:
        files = [model_file(model, name) for name in ("config.json", "model.safetensors")]
        try:
            self._config = orjson.loads(files[0].read_bytes())
            self._weights: dict[str, Vectors] = importlib.import_module(
                "safetensors.numpy"
            ).load_file(files[1])
        except Exception as error:  # The library's error derives from the bare base class.
            raise model_unavailable(model, error) from error
        if (self._config.get("model_type"), self._config.get("hidden_act")) != ("bert", "gelu"):
            raise model_unavailable(model, "only sentence-transformers runs models other than BERT")
        if "classifier.weight" not in self._weights:
            raise model_unavailable(model, "it is not a cross-encoder")
        self._tokenizer = Tokenizer(model, _WINDOW_TOKENS)

    def score(self, query: str, texts: Sequence[str]) -> Vectors:
        pairs = [self._tokenizer.encode(query[:1000], text[:4000]) for text in texts]
        # The pairs lie end to end, so that none is padded; attention alone takes them apart.
        ends = np.cumsum([len(pair.ids) for pair in pairs])
        spans = [slice(end - len(pair.ids), end) for pair, end in zip(pairs, ends, strict=True)]
        states = self._normalised(
            "bert.embeddings",
            self._looked_up("word", [id for pair in pairs for id in pair.ids])
            + self._looked_up("token_type", [id for pair in pairs for id in pair.type_ids])
            + self._looked_up("position", [at for pair in pairs for at in range(len(pair.ids))]),
        )
        layers = self._config["num_hidden_layers"]
        for number in range(layers):
            layer = f"bert.encoder.layer.{number}"
            attended = self._attention(f"{layer}.attention.self", states, spans)
            if number == layers - 1:  # The classifier reads each pair's first token alone.
                firsts = [span.start for span in spans]
                states, attended = states[firsts], attended[firsts]
            states = self._added(f"{layer}.attention.output", attended, states)
            wide = _gelu(self._dense(f"{layer}.intermediate.dense", states))
            states = self._added(f"{layer}.output", wide, states)
        return self._dense("classifier", np.tanh(self._dense("bert.pooler.dense", states)))[:, 0]

    def _attention(self, name: str, states: Vectors, spans: list[slice]) -> Vectors:
        shape = len(states), self._config["num_attention_heads"], -1
        queries, keys, values = (
            self._dense(f"{name}.{part}", states).reshape(shape).swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        attended = np.empty_like(values)
        for span in spans:
            logits = queries[:, span] @ keys[:, span].swapaxes(1, 2) / keys.shape[2] ** 0.5
            shares = np.exp(logits - logits.max(axis=2, keepdims=True))
            attended[:, span] = shares @ values[:, span] / shares.sum(axis=2, keepdims=True)
        return attended.swapaxes(0, 1).reshape(states.shape)

    def _looked_up(self, table: str, ids: list[int]) -> Vectors:
        return self._weights[f"bert.embeddings.{table}_embeddings.weight"][ids]

    def _dense(self, name: str, inputs: Vectors) -> Vectors:
        outputs = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs

    def _added(self, name: str, inputs: Vectors, residual: Vectors) -> Vectors:
        return self._normalised(name, self._dense(f"{name}.dense", inputs) + residual)

    def _normalised(self, name: str, states: Vectors) -> Vectors:
        centred = states - states.mean(axis=1, keepdims=True)
        spread = np.sqrt((centred**2).mean(axis=1, keepdims=True) + self._config["layer_norm_eps"])
        scale, shift = (self._weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return centred / spread * scale + shift


def _gelu(x: Vectors) -> Vectors:
    """By its usual approximation, as NumPy has no error function; in place, by blocks that stay
    in the processor's cache."""
    for start in range(0, len(x), 16):
        block = x[start : start + 16]
        block *= 0.5 + 0.5 * np.tanh(block * (0.7978846 + 0.03567741 * block * block))
    return x
