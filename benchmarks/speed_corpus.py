"""The speed benchmark's data, made from a folder of real prose and kept between runs.

Memories are its paragraphs. Entities are identifiers that occur in it, so memories mention them.
Each entity has five claims, whose values are phrases of the text, and one link.
"""

import random
import re
import shutil
import sys
from pathlib import Path

import numpy as np
from harness import read_lines, write_lines

from knowledge_kernel.ontology.names import name_key
from knowledge_kernel.protocol.project import Project
from knowledge_kernel.recall.index.vectors import VectorFile, text_key
from knowledge_kernel.recall.models.embedders import Embedding, sign_bits
from knowledge_kernel.recall.models.loading import Models

SLOTS = ("design/purpose", "design/limit", "usage/example", "usage/default", "history/note")
QUERIES = 2000
_FORMS = ("{}", "what do we know about {}?", "why {}", "how do I handle {}?")


def paragraphs(folder):
    """Each distinct paragraph of prose, cut at sentences to the size of a note, with its file."""
    seen = set()
    for path in sorted(Path(folder).rglob("*")):
        if path.suffix in (".txt", ".rst", ".md") and "translations" not in path.parts:
            for block in re.split(r"\n\s*\n", path.read_text("utf-8", errors="replace")):
                for piece in re.findall(
                    r"\S.{0,160}?(?:[.!?:]\s|$)|\S.{159}", " ".join(block.split())
                ):
                    piece = piece.strip()
                    is_prose = sum(map(str.isalpha, piece)) > 0.7 * len(piece)
                    if len(piece) >= 60 and is_prose and piece[0].isupper() and piece not in seen:
                        seen.add(piece)
                        yield piece, str(path.relative_to(folder))


def phrase(chance, texts, least, most):
    words = chance.choice(texts).rstrip(".:").split()
    size = min(chance.randint(least, most), len(words))
    start = chance.randint(0, len(words) - size)
    return " ".join(words[start : start + size])


def add_synthetic(vectors, real, texts):
    """Stand-ins for embeddings: each lies between two real ones, with noise, and has about as
    many word vectors as its text has keywords."""
    chance = np.random.default_rng(vectors.count)
    for start in range(0, len(texts), 10_000):
        batch = texts[start : start + 10_000]
        first, second = (real[chance.integers(len(real), size=len(batch))] for _ in range(2))
        mixed = first + 0.7 * second + 0.02 * chance.standard_normal(first.shape, np.float32)
        mixed /= np.linalg.norm(mixed, axis=1, keepdims=True)
        signs = sign_bits(mixed)
        embeddings = [
            Embedding(vector, [], signs[place : place + len(text) // 10])
            for place, (vector, text) in enumerate(zip(mixed, batch, strict=True))
        ]
        vectors.add([text_key(text) for text in batch], embeddings)


class Corpus:
    """``size`` memories and as many claims, in ``folder``."""

    def __init__(self, text, folder, size):
        self.folder, self.size = folder, size
        self.memories_file, self.vectors = folder / "memories.jsonl", folder / "vectors"
        if not (folder / "queries.jsonl").exists():
            folder.mkdir(parents=True, exist_ok=True)
            self._write(Path(text))
        self.queries = read_lines(folder / "queries.jsonl")

    def memories(self):
        return read_lines(self.memories_file)

    def claims(self):
        return read_lines(self.folder / "claims.jsonl")

    def texts(self, mark=""):
        """What the indexes embed, memories first."""
        claims = (
            f"{c['entity']}{mark} {c['slot'].replace('/', ' ')}: {c['value']}"
            for c in self.claims()
        )
        return [*(f"{memory['text']} {mark}".strip() for memory in self.memories()), *claims]

    def embed(self, count):
        """Embed the first ``count`` texts with the real model; an interrupted run carries on."""
        loaded = Models(Project(self.folder)).current()
        vectors = VectorFile.open(self.vectors) or VectorFile.create(self.vectors, loaded.model)
        texts = self.texts()[:count]
        for start in range(vectors.count, len(texts), 1000):
            print(f"Embedding {start} of {len(texts)}", end="\r", file=sys.stderr)
            batch = texts[start : start + 1000]
            vectors.add([text_key(text) for text in batch], loaded.embedder.embed(batch))
            vectors.seal()
        return vectors.count

    def lend_vectors(self, root, marks):
        """Give a stopped project a vector for every text, so that it embeds nothing."""
        folder = root / ".kk/store/recall/vectors"
        shutil.copytree(self.vectors, folder, dirs_exist_ok=True)
        vectors = VectorFile.open(folder)
        real = vectors.decoded(np.arange(vectors.count))
        for mark in marks:
            add_synthetic(vectors, real, self.texts(mark)[0 if mark else len(real) :])
        vectors.seal()

    def _write(self, text):
        found = list(paragraphs(text))
        everything = " ".join(
            path.read_text(errors="replace") for path in text.rglob("*.*") if path.is_file()
        )
        identifiers = re.findall(r"\b[a-z]{2,12}(?:_[a-z]{2,12}){1,3}\b", everything)
        names = sorted({name_key(name): name for name in sorted(identifiers)}.values())
        if len(found) < self.size or len(names) < self.size // 5:
            sys.exit(f"{text} has only {len(found)} passages and {len(names)} identifiers.")
        chance = random.Random(1)
        names, found = chance.sample(names, self.size // 5), found[: self.size]
        texts = [piece for piece, _ in found]
        write_lines(self.memories_file, ({"text": piece, "session": file} for piece, file in found))
        claims = (
            {"entity": name, "slot": slot, "value": phrase(chance, texts, 3, 6)}
            | {"kind": "constraint" if chance.random() < 0.05 else "attribute"}
            for name in names
            for slot in SLOTS
        )
        write_lines(self.folder / "claims.jsonl", claims)
        subjects = (
            phrase(chance, texts, 3, 8) + (f" in {chance.choice(names)}" if number % 2 else "")
            for number in range(QUERIES)
        )
        write_lines(
            self.folder / "queries.jsonl", (chance.choice(_FORMS).format(s) for s in subjects)
        )
