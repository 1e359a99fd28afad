import shutil
import tomllib
from pathlib import Path

import pytest

from knowledge_kernel.kernel.execution.backend_factory import is_users_choice


@pytest.fixture
def unchosen(host):
    file = host.project.config_file
    file.write_text(file.read_text().replace('backend = "local"\n', ""))
    return file


def test_with_no_choice_checks_use_the_sandbox_and_mirrors_the_vm(
    kk, unchosen, refused, monkeypatch, tmp_path
):
    monkeypatch.setenv("KK_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    unchosen.unlink()
    reply = kk.call("init")
    assert reply.backend == "sandbox" and "backend" not in tomllib.loads(unchosen.read_text())
    (note,) = (note for note in reply.notes if note.startswith("No check can run"))
    assert all(choice in note for choice in ("bubblewrap", "--backend vm", "--backend local"))
    refused("missing_vm_runner", kk.mirror.exec, kk.mirror.init().id, ["true"])
    assert [step.name for step in kk.setup().steps if step.status == "due"] == ["sandbox"]


def test_only_the_operator_takes_the_boundary_away(kk, unchosen, refused):
    refused("operator_required", kk.call, "init", backend="local")
    assert kk.call("init", backend="vm").backend == "vm"


@pytest.mark.parametrize(
    ("settings", "choice", "said"),
    [
        ('backend = "local"\n', ("local",), "no boundary"),
        ('[sandbox]\nexpose = ["~"]\n', ("sandbox", ["~"]), str(Path.home())),
    ],
)
def test_settings_from_a_clone_count_once_init_has_shown_them(
    kk, host, unchosen, settings, choice, said
):
    kk.call("init")
    unchosen.write_text(unchosen.read_text() + settings)
    assert not is_users_choice(host.project, *choice)
    assert is_users_choice(host.project, "sandbox", [".env.test"])
    assert any(said in note for note in kk.call("init").notes)
    assert is_users_choice(host.project, *choice)
