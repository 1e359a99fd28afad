import json
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

from knowledge_kernel.protocol.version import VERSION

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
INSTALLED = [
    *PROJECT["tool"]["pyright"]["include"][1:],
    "datasets/audits",
    "datasets/demo",
    "datasets/research",
]


def test_the_list_of_packages_matches_the_folders():
    folders = {
        ".".join(["knowledge_kernel", *file.parent.relative_to(ROOT).parts])
        for top in PROJECT["tool"]["pyright"]["include"][1:]
        for file in (ROOT / top).rglob("*.py")
    }
    assert set(PROJECT["tool"]["setuptools"]["packages"]) == {"knowledge_kernel", *folders}
    assert PROJECT["project"]["version"] == VERSION


@pytest.mark.slow
def test_a_wheel_holds_everything_and_runs_the_demo_elsewhere(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    unwanted = shutil.ignore_patterns(".*", "__pycache__", "build", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=unwanted)
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", source)
    [wheel] = tmp_path.glob("*.whl")
    names = set(zipfile.ZipFile(wheel).namelist())
    files = (f for top in INSTALLED for f in (source / top).rglob("*") if f.is_file())
    assert {f"knowledge_kernel/{file.relative_to(source)}" for file in files} - names == set()
    assert all(name.startswith("knowledge_kernel") and "/benchmarks/" not in name for name in names)

    # The libraries are borrowed from this environment; the kernel itself comes from the wheel.
    run(sys.executable, "-m", "venv", "--without-pip", "elsewhere")
    python = tmp_path / "elsewhere/bin/python"
    run(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
    [site] = tmp_path.glob("elsewhere/lib/*/site-packages")
    libraries = [
        sysconfig.get_path("purelib"),
        *(p for p in sys.path if p.endswith("site-packages")),
    ]
    (site / "libraries.pth").write_text("\n".join(libraries))
    assert str(site) in run(python, "-c", "import knowledge_kernel as k; print(k.__file__)")

    steps = json.loads(run(tmp_path / "elsewhere/bin/kk", "demo", "--json"))["steps"]
    answers = [json.loads(s["output"]) for s in steps if "systemMessage" in s["output"]]
    [broken, weakened] = answers
    assert broken["decision"] == "block" and "test_half_a_cent_rounds_up" in broken["reason"]
    assert "decision" not in weakened and weakened["systemMessage"].startswith("kk: unverified.")
    [recall] = [step["output"] for step in steps if step["command"].startswith("kk recall")]
    assert "whole cents" in recall and "src/invoice.py tax:" in recall and "Round the tax" in recall
    [inbox] = [step["output"] for step in steps if step["command"] == "kk inbox"]
    assert "review" in inbox and "Half a cent of tax rounds up." in inbox
