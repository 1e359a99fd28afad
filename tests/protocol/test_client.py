import asyncio
import json
import subprocess
import sys
from pathlib import Path

import pytest

from knowledge_kernel import KernelError, connect, connect_async
from knowledge_kernel.protocol import catalog
from knowledge_kernel.protocol.client import Client, method_name

ROOT = Path(__file__).parents[2]

SAMPLE = """
from datetime import UTC, datetime
from pathlib import Path
from typing import assert_type

from knowledge_kernel import KernelError, connect, connect_async

with connect("project", agent="default") as kk:
    assert_type(kk.remember("Text.", ref="note-1", at=datetime.now(UTC), tags=["a"]).id, str)
    assert_type([hit.ref for hit in kk.recall("when?", limit=3).results], list[str | None])
    assert_type(kk.ontology.claim.set("api", "a/b", "v", kind="constraint").version, int | None)
    assert_type(kk.import_(Path("notes")).imported, int)
    kk.recall("when?", limit="three")  # wrong
    kk.recall("when?").resluts  # wrong
    kk.ontology.claim.set("api", "a/b")  # wrong
    kk.ontology.claim.set("api", "a/b", "v", kind="rule")  # wrong
    kk.recal("when?")  # wrong


async def main() -> None:
    async with connect_async(url="http://127.0.0.1:7411", token="t") as kk:
        try:
            assert_type((await kk.recall("when?")).results[0].score, float)
            kk.recall("when?").results  # wrong
        except KernelError as error:
            assert_type(error.code, str)
"""


class Echo:
    def call(self, op, args, progress=None):
        return {"op": op, "args": args}


def test_every_command_is_a_method():
    for name in (name for word in catalog.words() for name in catalog.commands(word)):
        method = Client(Echo())
        for word in name.split():
            method = getattr(method, method_name(word))
        assert method().op == name


def test_a_wrong_call_fails_as_python_would():
    kk = Client(Echo())
    assert kk.ontology.link.create("a", "uses", target="b").args == {
        "source": "a",
        "type": "uses",
        "target": "b",
    }
    assert "claim" in dir(kk.ontology)
    with pytest.raises(AttributeError, match="kk ontology clam"):
        _ = kk.ontology.clam
    with pytest.raises(TypeError, match="1 positional"):
        kk.recall("a", 3)
    with pytest.raises(TypeError, match="group"):
        kk.ontology()


@pytest.mark.slow
def test_pyright_accepts_a_program_and_finds_its_mistakes(tmp_path):
    (tmp_path / "sample.py").write_text(SAMPLE)
    (tmp_path / "knowledge_kernel").symlink_to(ROOT)
    (tmp_path / "pyrightconfig.json").write_text('{"typeCheckingMode": "strict"}')
    command = [sys.executable, "-m", "pyright", "--outputjson", "sample.py"]
    report = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True).stdout)
    found = {each["range"]["start"]["line"] for each in report["generalDiagnostics"]}
    assert found == {n for n, line in enumerate(SAMPLE.splitlines()) if "# wrong" in line}, report


@pytest.mark.slow
def test_async_calls_run_side_by_side_on_the_project_that_was_found(cli, root, monkeypatch):
    async def main():
        monkeypatch.chdir(root)
        async with connect_async() as kk:
            monkeypatch.chdir(root.parent)
            stored = await asyncio.gather(*(kk.remember(f"Note {n}.") for n in range(8)))
            with pytest.raises(KernelError, match="not_found"):
                await kk.forget("mem_none")
            return {reply.id for reply in stored}

    ids = asyncio.run(main())
    with connect(root) as kk:
        assert kk.knowledge.stats().memories == len(ids) == 8
