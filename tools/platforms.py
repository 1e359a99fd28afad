"""Check that every platform that the README names can install from wheels alone."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
UP_TO_3_13 = ("3.11", "3.12", "3.13")
#: A platform as uv names it, the oldest macOS that it stands for, and the versions of Python.
CLAIMS = [
    ("x86_64-manylinux_2_28", "", (*UP_TO_3_13, "3.14")),
    ("aarch64-manylinux_2_28", "", (*UP_TO_3_13, "3.14")),
    ("aarch64-apple-darwin", "13.0", UP_TO_3_13),
    ("aarch64-apple-darwin", "15.0", ("3.14",)),
    ("x86_64-apple-darwin", "13.0", UP_TO_3_13),
]


def resolves(platform: str, macos: str, python: str) -> bool:
    command = [Path(sys.executable).with_name("uv"), "pip", "compile", "--quiet", "--system-certs"]
    command += ["--only-binary", ":all:", "--python-platform", platform, "--python-version", python]
    done = subprocess.run(
        [*command, ROOT / "pyproject.toml"],
        env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": macos},
        stdout=subprocess.DEVNULL,
    )
    print(platform, macos, "Python", python, "FAILS" if done.returncode else "resolves")
    return done.returncode == 0


if __name__ == "__main__":
    results = [resolves(name, macos, one) for name, macos, pythons in CLAIMS for one in pythons]
    sys.exit(not all(results))
