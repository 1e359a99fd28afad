"""Recognising a project's secrets wherever they recur, without keeping them.

A secret is known once it has been redacted, or if it stands in a ``.env`` file. What is kept of it
is its length and two short hashes, under a key that lies outside the project.
"""

import hashlib
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from pathlib import Path

from ..protocol.operator import fingerprint_key
from ..protocol.redaction import PRIVATE, Spared, replace_secrets, secrets_in
from ..protocol.secret_patterns import variable_secrets
from ..protocol.secret_values import Secret, is_distinctive, is_made_up, password_like_words
from .env_files import EnvFiles

_WINDOW_BYTES = 6
_HEAD_BITS = 20
_LONGEST = 500
#: A shorter value may be a part of another word by chance.
_SHORTEST_INSIDE_A_WORD = 10


class KnownSecrets:
    """``is_stored`` tells whether the store holds a text already.

    A process that opens no store gives none, and what it learns is then not written down.
    """

    def __init__(self, store_folder: Path, is_stored: Spared | None = None) -> None:
        self._is_stored = is_stored
        self._file = store_folder / "secret-fingerprints"
        self._env_files, self._lock = EnvFiles(), threading.RLock()
        #: By the hash of a secret's first characters, and then by its length, the whole hashes.
        self._hashes: dict[int, dict[int, frozenset[str]]] = {}
        #: One byte for each hash of first characters, set if some secret has it.
        self._heads = bytearray()
        with suppress(OSError):
            for line in self._file.read_text("ascii", "replace").splitlines():
                with suppress(ValueError, IndexError):
                    head, length, whole = line.split()
                    self._add(int(head), int(length), whole)

    def redact(
        self, text: str, name: str = "", spared: Spared = lambda _: False
    ) -> tuple[str, list[str]]:
        """As ``protocol.redaction.redact``, but it also learns secrets and finds the known ones."""
        found = [s for s in secrets_in(text, name) if not spared(text[s.start : s.stop])]
        for start, stop, kind in found:
            value = text[start:stop]
            self.learn(
                _secrets_of_passage(value) if kind == PRIVATE else {value, value.rstrip("!?")}
            )
        found += (s for s in self._recurrences(text) if not spared(text[s.start : s.stop]))
        return replace_secrets(text, found) if found else (text, [])

    @property
    def knows_any(self) -> bool:
        return bool(self._heads)

    def without_known(self, text: str) -> str:
        """The text without the known secrets, except those that were stored on purpose."""
        is_stored: Spared = self._is_stored or (lambda _: False)
        found = [s for s in self._recurrences(text) if not is_stored(text[s.start : s.stop])]
        return replace_secrets(text, found)[0] if found else text

    def read_env_files(self, root: Path) -> None:
        with self._lock:
            for variables in self._env_files.changed(root):
                secrets = {name: variable_secrets(name, value) for name, value in variables.items()}
                open_values = (_without(secrets[name], value) for name, value in variables.items())
                self.learn(chain(*secrets.values()), " ".join([root.name, *open_values]))

    def learn(self, values: Iterable[str], open_text: str = "") -> None:
        """A word that is in ordinary use, in ``open_text`` or in the store, is not learned."""

        def is_in_use(word: str) -> bool:
            return word in open_text or bool(self._is_stored and self._is_stored(word))

        for value in values:
            if _WINDOW_BYTES <= len(value) <= _LONGEST and is_distinctive(value, is_in_use):
                first = int.from_bytes(_narrow(value[:_WINDOW_BYTES]), "little")
                head = (first * self._multiplier % 2**64) >> (64 - _HEAD_BITS)
                self._keep(head, len(value), self._hash(value))

    def _keep(self, head: int, length: int, whole: str) -> None:
        with self._lock, suppress(OSError):
            if whole not in self._hashes.get(head, {}).get(length, ()):
                self._add(head, length, whole)
                if self._is_stored:
                    with self._file.open("a") as file:
                        file.write(f"\n{head} {length} {whole}")

    def _add(self, head: int, length: int, whole: str) -> None:
        # Replaced and never changed, so that a search needs no lock.
        lengths = self._hashes.get(head, {})
        self._hashes[head] = lengths | {length: lengths.get(length, frozenset()) | {whole}}
        self._heads = self._heads or bytearray(1 << _HEAD_BITS)
        self._heads[head] = 1

    def _recurrences(self, text: str) -> Iterator[Secret]:
        """The first characters at every position are hashed at once, and few positions remain."""
        if not self._heads or len(text) < _WINDOW_BYTES:
            return
        import numpy as np

        count = len(text) - _WINDOW_BYTES + 1
        windows = np.ndarray((count,), "<u8", _narrow(text) + b"\0\0", strides=(1,))
        first = windows & np.uint64(256**_WINDOW_BYTES - 1)
        heads = (first * np.uint64(self._multiplier)) >> np.uint64(64 - _HEAD_BITS)
        for start in map(int, np.frombuffer(self._heads, np.uint8)[heads].nonzero()[0]):
            for length, wholes in self._hashes[int(heads[start])].items():
                stop = start + length
                by_chance = length < _SHORTEST_INSIDE_A_WORD and text[stop : stop + 1].isalnum()
                if not by_chance and self._hash(text[start:stop]) in wholes:
                    yield Secret(start, stop, "secret value")

    def _hash(self, value: str) -> str:
        data = value.encode(errors="replace")
        return hashlib.blake2b(data, key=self._key, digest_size=8).hexdigest()

    @cached_property
    def _multiplier(self) -> int:
        return int(self._hash(""), 16) | 1

    @cached_property
    def _key(self) -> bytes:
        """If the user's folder cannot be written, secrets are known until the daemon stops."""
        with suppress(OSError):
            return fingerprint_key()
        return os.urandom(32)


def _without(secrets: list[str], value: str) -> str:
    for secret in secrets:
        value = value.replace(secret, " ", 1)
    return value


def _narrow(text: str) -> bytes:
    """One byte for each character, so that offsets stay the same."""
    return text.encode("ascii", "replace")


def _secrets_of_passage(passage: str) -> list[str]:
    inner = passage.partition(">")[2].replace("</", " </")
    found = (inner[start:stop] for start, stop, kind in secrets_in(inner) if kind != PRIVATE)
    return [*found, *filter(is_made_up, password_like_words(inner))]
