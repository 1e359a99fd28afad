"""A program of release 0.1.0 still runs, and finishes the work that it began under that release."""

import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

RELEASE = Path(__file__).with_name("0.1.0")
FILES = {
    "tax.py": "RATE = 0\n",
    "check.sh": 'grep -q "RATE = [1-9]" tax.py\n',
    "README.md": "A shop.\n",
}

pytestmark = pytest.mark.slow


@pytest.fixture
def shop(root, repository, cli_in):
    repository(root).init().commit(FILES)
    return cli_in(root)


def program(shop, *args):
    command = [sys.executable, RELEASE / "program.py", *args]
    done = subprocess.run(command, cwd=shop.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def unpack(shop, engine):
    with tarfile.open(RELEASE / f"{engine}.tar.xz") as archive:
        archive.extractall(shop.root, filter="data")


def test_the_program_runs(shop):
    program(shop, "begin", "kuzu")
    assert program(shop, "finish") == "verified tax.py"


@pytest.mark.parametrize("written_by", ["kuzu", "ladybug"])
def test_a_run_under_way_is_finished_after_the_upgrade(shop, written_by):
    unpack(shop, written_by)
    assert program(shop, "finish") == "verified tax.py"
    status = shop.json("status")
    assert (status["engine"], Path(status["store"])) == (written_by, shop.root / ".git/kk/store")


def test_such_a_run_is_held_to_the_judges_that_it_began_with(shop):
    unpack(shop, "kuzu")
    (shop.root / "tax.py").write_text("RATE = None\n")
    (shop.root / "check.sh").write_text("exit 0\n")
    [task] = shop.json("task", "list")["tasks"]
    shop.run("run", "resume", task["id"], "--actor", "ada")
    done = shop.json("task", "complete", task["id"], "--summary", "Set.", "--actor", "ada")
    assert (done["verification"], done["receipt"]["judges"]) == ("unverified", ["check.sh"])


@pytest.mark.parametrize("written_by", ["kuzu", "ladybug"])
def test_its_store_is_sound_with_the_index_that_it_had_of_a_constraint(shop, written_by):
    unpack(shop, written_by)
    assert shop.json("audit", "verify")["ok"]
    assert "Keep whole cents." in str(shop.json("knowledge", "claims"))
