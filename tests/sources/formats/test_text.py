import gzip
import os
import unicodedata

import pytest

from knowledge_kernel.protocol.errors import KernelError
from knowledge_kernel.protocol.text import decode
from knowledge_kernel.workspace.text import read_text

NOTE = "# Café\n\nThe “naïve” price is 5 €.\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(NOTE.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")),
        NOTE.encode("utf-32"),
        NOTE.encode("cp1252"),
        NOTE.replace("\n", "\r\n").encode(),
        NOTE.replace("\n", "\r").encode(),
        unicodedata.normalize("NFD", NOTE).encode(),
        NOTE.encode().replace("“".encode(), b"\x93"),
        NOTE.encode() + "€".encode()[:2],
        NOTE.replace("price", "\x1b[1mprice\x1b[0m").encode(),
        gzip.compress(NOTE.encode("utf-16"), mtime=0),
    ],
    ids=range(13),
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "note").write_bytes(saved)
    assert read_text(tmp_path / "note") == NOTE


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("café", "cp1252"),
        ("Müller;Straße;5 €", "cp1252"),
        ("plain words\n" * 30_000 + "José", "cp1252"),
        ("Развёртывание идёт по вторникам", "cp1251"),
        ("デプロイは火曜日に行います。", "cp932"),
        ("GIF89a is an image format.", "utf-8"),
    ],
    ids=range(6),
)
def test_few_or_late_or_foreign_letters_are_read_as_they_were_meant(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (bytes(range(256)) * 4, "binary_file"),
        ("הפריסות יוצאות ביום שלישי".encode("cp1255"), "unknown_encoding"),
        (b"x" * 2001, "file_too_large"),
        (gzip.compress(b"x" * 1_000_000), "file_too_large"),
        (gzip.compress(b"some words")[:-6], "unreadable_file"),
    ],
    ids=["binary", "hebrew", "large", "bomb", "cut"],
)
def test_what_cannot_be_read_faithfully_is_refused(tmp_path, content, code):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(KernelError) as refusal:
        read_text(tmp_path / "file", limit=2000)
    assert refusal.value.code == code


def test_a_pipe_is_refused_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(KernelError, match="not_a_file"):
        read_text(tmp_path / "pipe")
