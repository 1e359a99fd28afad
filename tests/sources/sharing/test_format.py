import subprocess
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from knowledge_kernel.sources.sharing.format import (
    FOLDER,
    MARKER,
    KnowledgeFile,
    SharedAnchor,
    SharedClaim,
    SharedEntity,
    SharedLink,
    SharedMemory,
    SharedSlot,
)
from knowledge_kernel.sources.sharing.reading import read_knowledge
from knowledge_kernel.sources.sharing.writing import MARKER_TEXT, file_text

PATH = f"{FOLDER}a.toml"
ANCHOR = SharedAnchor("tax.py", "rate", cited=True, fingerprint="9f2c")
FILES = {
    'fact = ["Api", "run/port", "80"]\n': SharedSlot((SharedClaim("Api", "run/port", "80"),)),
    'rule = "Leave it."\nfor = ["a/"]\nprotect = ["a/gen"]\ncheck = \'grep "x" a\'\n': SharedSlot(
        (SharedClaim(None, None, "Leave it.", "constraint", 1, ("a/",), ("a/gen",), 'grep "x" a'),)
    ),
    'fact = ["A", "b", "1"]\nconfidence = 0.5\n\n[[also]]\nconstraint = ["A", "b", "2"]\n': (
        SharedSlot(
            (SharedClaim("A", "b", "1", confidence=0.5), SharedClaim("A", "b", "2", "constraint"))
        )
    ),
    'link = ["A", "uses", "B"]\nstrength = 0.0\n': SharedLink("A", "uses", "B", strength=0.0),
    'entity = "A"\naliases = ["a1"]\npinned = true\n': SharedEntity(
        "A", aliases=("a1",), pinned=True
    ),
    'memory = """\nOne\n"two" too"""\nat = 2026-03-01T00:00:00Z\nanchors = [\n'
    '  { path = "tax.py", symbol = "rate", cited = true, fingerprint = "9f2c" },\n]\n': (
        SharedMemory('One\n"two" too', at=datetime(2026, 3, 1, tzinfo=UTC), anchors=(ANCHOR,))
    ),
}


def read(text, encoding="utf-8"):
    return read_knowledge({PATH: text.encode(encoding), MARKER: MARKER_TEXT.encode()})


@pytest.mark.parametrize(("text", "content"), FILES.items())
def test_format_1_is_written_and_read_as_it_was_released(text, content):
    file = KnowledgeFile("default", content)
    assert file_text(file) == text
    assert read(text).files == {PATH: file}
    assert read(text.replace("\n", "\r\n"), "utf-16").files == {PATH: file}


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("\n\"'\\<")).filter(str.strip))
@example('a\n<<<<<<< HEAD\n=======\n>>>>>>> b\n"""\\\r\ne\u0301""')
def test_any_text_comes_back_as_it_was(text):
    file = KnowledgeFile("shared", SharedSlot((SharedClaim("A", "b", text),)))
    assert read(file_text(file)).files == {PATH: file}


@pytest.mark.parametrize("value", ["3.10", "8410", "true"])
def test_a_value_without_quotes_stays_as_written(value):
    [(_, claim)] = read(f'fact = ["A", "b", {value}]').claims()
    assert claim.value == value


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('memory = """\na\n<<<<<<< HEAD\nb\n=======\nc\n>>>>>>> x\n"""', 3, "conflict markers"),
        ('# Mine\nrule = "Open\n', 2, "not valid TOML"),
        ('rule = "R"\nprotects = ["a"]', 2, "Did you mean `protect`?"),
        ('fact = ["A", "b", "c"]\ncheck = "true"', 2, "no meaning"),
        ('\nfact = ["A", "b"]', 2, "three texts"),
        ('rule = "R"\nmemory = "M"', 2, "exactly one"),
        ("", 1, "exactly one"),
        ('memory = " "', 1, "empty"),
        ('link = ["A", "uses", "B"]\nconfidence = 70', 2, "from 0 to 1"),
        ('memory = "M"\nscope = "ada"', 2, "scopes"),
        ('memory = "M"\nanchors = [{ path = "../a" }]', 2, "root"),
        ('fact = ["A", "b", "c"]\n[[also]]\nfact = ["B", "b", "c"]', 3, "same entity"),
    ],
)
def test_a_file_that_is_not_understood_says_nothing_and_names_its_line(text, line, words):
    knowledge = read(text)
    [problem] = knowledge.problems
    assert (knowledge.files, problem.file, problem.line) == ({}, PATH, line)
    assert words in problem.message


def test_a_newer_format_is_not_read():
    knowledge = read_knowledge({PATH: b'rule = "R"', MARKER: b"format = 2"})
    assert ([p.code for p in knowledge.problems], knowledge.files) == (
        ["unknown_knowledge_format"],
        {},
    )


def test_reading_loads_neither_the_store_nor_pydantic():
    code = "import sys, knowledge_kernel.sources.sharing.reading; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "knowledge_kernel.store"} & set(loaded)
