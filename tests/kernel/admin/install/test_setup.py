import plistlib
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _bare_host(tmp_path, monkeypatch):
    monkeypatch.setenv("KK_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def root(tmp_path):
    (folder := tmp_path / '100% "my" $project').mkdir()
    return folder


def boundary(kk, **options):
    return {f.code: f.status for f in kk.doctor(**options).findings if f.area == "boundary"}


def test_setup_only_looks_until_told_to_take_a_step(kk, operator, refused, monkeypatch, tmp_path):
    assert kk.setup().ready
    refused("invalid_arguments", kk.setup, execute=True, step="image")
    operator.call("init", backend="vm")
    monkeypatch.setenv("PATH", str(tmp_path))
    plan = kk.setup()
    assert [step.name for step in plan.steps if step.status == "due"] == ["runner", "image", "boot"]
    refused("missing_vm_runner", kk.setup, execute=True)
    assert kk.setup(execute=True, step="service").steps[-1].status == "done"


def test_the_doctor_tells_absent_from_broken_and_strict_demands_the_vm(
    kk, operator, monkeypatch, tmp_path
):
    assert boundary(kk) == {"backend_local": "ok"}
    assert boundary(kk, strict=True)["vm_not_chosen"] == "not_set_up"
    operator.call("init", backend="vm")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert boundary(kk) == {"missing_vm_runner": "not_set_up", "missing_vm_image": "not_set_up"}
    assert kk.doctor().healthy and not kk.doctor(strict=True).healthy


def test_a_launchd_agent_is_written_and_removed(kk, root):
    path = Path(kk.daemon.service(manager="launchd", write=True).path)
    assert plistlib.loads(path.read_bytes())["ProgramArguments"][-2:] == [str(root), "--stay"]
    assert not kk.daemon.service(manager="launchd", remove=True).installed


def test_a_systemd_unit_quotes_the_projects_path(kk):
    unit = kk.daemon.service(manager="systemd", write=True)
    assert '/100%% \\"my\\" $$project" "--stay"\n' in unit.text
    if shutil.which("systemd-analyze"):
        checked = subprocess.run(["systemd-analyze", "verify", unit.path], capture_output=True)
        assert Path(unit.path).name.encode() not in checked.stderr
