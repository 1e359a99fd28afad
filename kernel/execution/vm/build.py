"""Building a guest image from Debian's signed packages, without root and without installing any."""

import os
import re
import secrets
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ....protocol.errors import KernelError
from ....workspace.folders import inside, remove, walk
from ....workspace.hashes import file_sha256
from . import initrd
from .agent import HOME, USER, WORK
from .images import (
    CANARY_PATH,
    DISK,
    DRIVERS,
    KERNEL,
    PARTS,
    Architecture,
    Image,
    ImageCache,
    Manifest,
    host_architecture,
)

_SUITE, _PYTHON, _GLIBC_MINOR = "bookworm", "3.11", 36
_BASE = (
    *("base-files", "bash", "busybox-static", "coreutils", "dash", "diffutils", "findutils"),
    *("grep", "gzip", "libc-bin", "make", "mawk", "netbase", "patch", "sed", "tar"),
    *("python3", "python-is-python3", "python3-pytest"),
)
_CPU = {"amd64": "x86_64", "arm64": "aarch64"}
_UNUSED = ("boot", "lib/modules", "usr/share/doc", "usr/share/man", "usr/share/locale", "var/cache")
# Packages are only unpacked, so the names that their scripts would have linked are linked here.
_ALTERNATIVES = {"awk": "mawk", "cc": "gcc", "c++": "g++", "which": "which.debianutils"}


def missing_tools() -> list[str]:
    return [tool for tool in ("mmdebstrap", "mke2fs") if _which(tool) is None]


def _which(tool: str) -> str | None:
    return shutil.which(tool) or shutil.which(tool, path="/usr/sbin:/sbin")


def build_image(
    cache: ImageCache,
    *,
    architecture: Architecture,
    packages: Sequence[str] = (),
    pip: Sequence[str] = (),
) -> Image:
    """Download and build an image with Python, pytest, and these Debian and Python packages."""
    if missing := missing_tools():
        raise KernelError(
            "missing_image_builder",
            f"Building a VM image needs {' and '.join(missing)}, which this host lacks.",
            hint="On Debian, install mmdebstrap and e2fsprogs. Elsewhere: kk vm import BUNDLE",
        )
    _check_names(packages, pip)
    with cache.staging() as scratch:
        root, parts = scratch / "root", scratch / "parts"
        parts.mkdir()
        wanted = ",".join([*_BASE, f"linux-image-cloud-{architecture}", *packages])
        _run(
            "mmdebstrap",
            *("--mode=chrootless", "--variant=extract", f"--architectures={architecture}"),
            *(f"--include={wanted}", _SUITE, str(root)),
        )
        _take_boot_files(root, parts)
        canary = secrets.token_hex(16)
        _configure(root, canary)
        if pip:
            _install_wheels(root, pip, architecture)
        _compile_python(root, architecture)
        _make_disk(root, parts / DISK)
        manifest = Manifest(
            architecture=architecture,
            packages=tuple(sorted(set(packages))),
            pip=tuple(sorted(set(pip))),
            canary=canary,
            sha256={part: file_sha256(parts / part) for part in PARTS},
        )
        return cache.adopt(parts, manifest)


def _check_names(packages: Sequence[str], pip: Sequence[str]) -> None:
    # A path, a URL or an option in their place would have the host read or run something.
    odd = [name for name in packages if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]+", name)]
    odd += [name for name in pip if not re.fullmatch(r"\w[\w.\[\],<>=!~* -]*", name)]
    if odd:
        raise KernelError(
            "invalid_package",
            f"{odd[0]!r} is not the name of a package.",
            hint="Name Debian packages like 'git', and Python packages like 'requests>=2'.",
        )


def _run(tool: str, *arguments: str, env: Mapping[str, str] | None = None) -> None:
    done = subprocess.run(
        [_which(tool) or tool, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=env,
        cwd="/",
        umask=0o022,
        check=False,
    )
    if done.returncode != 0:
        lines = done.stdout.decode(errors="replace").splitlines()
        errors = [line for line in lines if line.startswith(("E:", "ERROR"))] or lines[-3:]
        raise KernelError(
            "vm_build_failed",
            f"{Path(tool).name} failed while building the VM image: {' '.join(errors[:3])}",
            hint="Check the packages' names, the network and the free disk space, then try again.",
            log=lines[-40:],
        )


def _take_boot_files(root: Path, parts: Path) -> None:
    max(root.glob("boot/vmlinuz-*")).rename(parts / KERNEL)
    drivers = {
        module.name: module.read_bytes()
        for module in root.glob("lib/modules/**/virtio*.ko")
        if module.stem in initrd.MODULES
    }
    busybox = (root / "bin/busybox").read_bytes()
    (parts / DRIVERS).write_bytes(initrd.archive({"busybox": busybox, **drivers}))


def _configure(root: Path, canary: str) -> None:
    # The tree holds absolute links, which on the host point at the host's own files.
    for unused in _UNUSED:
        remove(inside(root, unused))
    for folder in (WORK, HOME):
        inside(root, folder[1:]).mkdir(mode=0o755)
    settings = {
        "/etc/passwd": f"root:x:0:0::/root:/bin/sh\nguest:x:{USER}:{USER}::{HOME}:/bin/sh\n",
        "/etc/group": f"root:x:0:\nguest:x:{USER}:\n",
        "/etc/hosts": "127.0.0.1 localhost guest\n::1 localhost\n",
        CANARY_PATH: canary,
    }
    for name, text in settings.items():
        path = inside(root, name[1:])
        remove(path)
        path.write_text(text)
        path.chmod(0o644)
    programs = inside(root, "usr/bin")
    for name, program in _ALTERNATIVES.items():
        if os.path.lexists(programs / program) and not os.path.lexists(programs / name):
            (programs / name).symlink_to(program)


def _install_wheels(root: Path, requirements: Sequence[str], architecture: Architecture) -> None:
    """Install only wheels, since building from source would run a package's code on the host."""
    target = inside(root, f"usr/local/lib/python{_PYTHON}/dist-packages")
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, _GLIBC_MINOR + 1))]
    _run(
        sys.executable,
        *("-m", "pip", "install", "--no-compile", "--only-binary=:all:", f"--target={target}"),
        f"--python-version={_PYTHON}",
        *(f"--platform={tag}_{_CPU[architecture]}" for tag in tags),
        *requirements,
    )
    if (scripts := target / "bin").is_dir():
        for script in scripts.iterdir():
            first, _, rest = script.read_bytes().partition(b"\n")
            if first.startswith(b"#!") and b"python" in first:
                script.write_bytes(b"#!/usr/bin/python3\n" + rest)
        scripts.rename(inside(root, "usr/local/bin"))


def _compile_python(root: Path, architecture: Architecture) -> None:
    """The disk is read-only, so without bytecode an emulated guest would compile at every start."""
    if architecture == host_architecture():
        libraries = [
            root / prefix / f"{_CPU[architecture]}-linux-gnu" for prefix in ("lib", "usr/lib")
        ]
        (loader,) = libraries[0].glob("ld-linux-*")
        search = ":".join(map(str, libraries))
        python = [str(loader), "--library-path", search, f"{root}/usr/bin/python{_PYTHON}"]
        env = {"PYTHONHOME": f"{root}/usr"}
    elif sys.version.startswith(f"{_PYTHON}."):
        python, env = [sys.executable], {}
    else:
        return
    folders = map(str, [*root.glob("usr/lib/python3*"), *root.glob("usr/local/lib/python3*")])
    # Packages ship files that are not meant to compile, so the exit code says nothing.
    subprocess.run(
        [*python, "-PS", "-m", "compileall", "-qq", "-s", str(root), "-p", "/", *folders],
        env=env,
        umask=0o022,
        capture_output=True,
        check=False,
    )


def _make_disk(root: Path, disk: Path) -> None:
    sizes = [status.st_size for _, status in walk(root)]
    kibibytes = (sum(sizes) * 21 // 20 + 4096 * len(sizes)) // 1024 + 8192
    _run(
        "mke2fs",
        *("-q", "-t", "ext4", "-b", "4096", "-m", "0", "-O", "^has_journal,^resize_inode"),
        *("-N", str(len(sizes) + 256), "-d", str(root), str(disk), f"{kibibytes}k"),
    )
