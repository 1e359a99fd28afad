import gzip
import os
import unicodedata

import pytest

from knowledge_kernel.ontology.readers.text import decode, read_text
from knowledge_kernel.protocol.errors import KernelError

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


def test_a_western_file_keeps_an_accent_at_its_very_end():
    assert decode("café".encode("cp1252")) == "café"


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (bytes(range(256)) * 4, "binary_file"),
        ("Развёртывание идёт по вторникам".encode("cp1251"), "unknown_encoding"),
        (b"x" * 2001, "file_too_large"),
        (gzip.compress(b"x" * 1_000_000), "file_too_large"),
        (gzip.compress(b"some words")[:-6], "unreadable_file"),
    ],
    ids=["binary", "cyrillic", "large", "bomb", "cut"],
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
