"""Bundles and readiness, on a stand-in image that is never booted."""

import io
import tarfile
from functools import partial
from pathlib import Path

import pytest

from knowledge_kernel.kernel.execution.vm import build
from knowledge_kernel.kernel.execution.vm.images import (
    PARTS,
    Manifest,
    host_architecture,
)
from knowledge_kernel.kernel.execution.vm.machine import image_cache
from knowledge_kernel.workspace.hashes import file_sha256


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("KK_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def bundle(kk, operator, tmp_path):
    """An exported image, which is no longer in the cache."""
    with image_cache().staging() as scratch:
        (parts := scratch / "parts").mkdir()
        for part in PARTS:
            (parts / part).write_bytes(part.encode() * 1000)
        hashes = {part: file_sha256(parts / part) for part in PARTS}
        manifest = Manifest(
            architecture=host_architecture(), packages=["git"], pip=[], canary="c", sha256=hashes
        )
        image_cache().adopt(parts, manifest)
    exported = kk.vm.export(tmp_path / "image.kkvm")
    assert operator.vm.remove(exported.image).images == []
    return exported


def rewritten(path, **replaced):
    with tarfile.open(path) as archive:
        members = {m.name: archive.extractfile(m).read() for m in archive} | replaced
    with tarfile.open(path, "w:gz") as archive:
        for name, content in members.items():
            if content is not None:
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))


def test_a_bundle_brings_the_same_image_back(operator, bundle):
    image = operator.call("vm import", bundle=bundle.path, sha256=bundle.sha256)
    assert (image.id, image.packages, image.in_use) == (bundle.image, ["git"], True)


def test_a_damaged_bundle_leaves_nothing(operator, bundle, refused):
    path = Path(bundle.path)
    intact = path.read_bytes()
    for damage in (
        lambda: path.write_bytes(intact[:200]),
        lambda: path.write_text("not an archive"),
        lambda: rewritten(path, kernel=b"another kernel"),
        lambda: rewritten(path, kernel=None),
        lambda: rewritten(path, **{"../escape": b"x"}),
        lambda: rewritten(path, **{"manifest.json": b'{"format": 2}'}),
    ):
        path.write_bytes(intact)
        damage()
        refused("bundle_damaged", operator.call, "vm import", bundle=bundle.path)
    refused(
        "bundle_digest_mismatch",
        operator.call,
        "vm import",
        bundle=bundle.path,
        sha256=bundle.sha256,
    )
    assert [path for path in image_cache().folder.rglob("*") if path.is_file()] == []


def test_a_download_needs_its_flag_and_a_digest(operator, bundle, refused, web_folder):
    url = f"{web_folder(Path(bundle.path).parent)}/image.kkvm"
    refused("download_not_allowed", operator.call, "vm import", bundle=url, sha256=bundle.sha256)
    refused("digest_required", operator.call, "vm import", bundle=url, allow_download=True)
    image = operator.call("vm import", bundle=url, sha256=bundle.sha256, allow_download=True)
    assert image.id == bundle.image
    refused("download_not_allowed", operator.vm.build)


def test_a_vm_that_is_not_ready_never_falls_back(kk, operator, root, refused, monkeypatch):
    operator.call("init", backend="vm")
    monkeypatch.setenv("PATH", str(root / "bin"))
    mirror, command = kk.mirror.init().id, ["/bin/sh", "-c", f": > {root}/ran"]
    refused("missing_vm_runner", kk.mirror.exec, mirror, command)
    assert "qemu" in kk.vm.setup().next
    (root / "bin").mkdir()
    for program in ("qemu-system-x86_64", "qemu-system-aarch64"):
        (root / "bin" / program).touch(mode=0o755)
    refused("missing_vm_image", kk.mirror.exec, mirror, command)
    assert [stage.name for stage in kk.vm.setup().stages if stage.ready] == ["runner"]
    assert not (root / "ran").exists()


def test_a_runner_that_fails_and_a_damaged_image_are_named(
    kk, operator, bundle, root, refused, monkeypatch
):
    monkeypatch.setenv("PATH", str(root))
    for program in ("qemu-system-x86_64", "qemu-system-aarch64"):
        (root / program).write_text("#!/bin/sh\necho cannot allocate memory; exit 1\n")
        (root / program).chmod(0o755)
    operator.call("vm import", bundle=bundle.path)
    assert "cannot allocate memory" in refused("vm_start_blocked", kk.vm.start).message
    assert kk.vm.status().status == "unhealthy"
    operator.vm.use(bundle.image)
    (image_cache().find(None).folder / "kernel").write_text("rot")
    refused("vm_image_damaged", kk.vm.start)


def test_only_the_operator_chooses_the_image(kk, bundle, refused):
    refused("operator_required", kk.call, "vm import", bundle=bundle.path)
    refused("operator_required", kk.vm.setup, execute=True, bundle=bundle.path)
    refused("operator_required", kk.vm.build, allow_download=True)
    refused("operator_required", kk.vm.use, bundle.image)
    assert kk.vm.images().images == []


def test_a_bundle_must_be_there_and_is_never_overwritten(operator, bundle, refused):
    refused("bundle_not_found", operator.call, "vm import", bundle=f"{bundle.path}.none")
    operator.call("vm import", bundle=bundle.path)
    refused("bundle_not_written", operator.vm.export, bundle.path)


def test_a_build_says_what_stopped_it(operator, root, refused, monkeypatch):
    start = partial(operator.vm.build, allow_download=True)
    monkeypatch.setattr(build, "_which", lambda _: None)
    refused("missing_image_builder", start)
    (tool := root / "tool").write_text("#!/bin/sh\necho 'E: no such package'; exit 1\n")
    tool.chmod(0o755)
    monkeypatch.setattr(build, "_which", lambda _: str(tool))
    refused("invalid_package", start, packages=["../local.deb"])
    assert "no such package" in refused("vm_build_failed", start).message
    assert operator.vm.images().images == []
