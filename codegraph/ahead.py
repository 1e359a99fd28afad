"""Reads the names of all source files into the cache, ahead of any question about references.

It is a process of low priority, so that it holds up no request and leaves the daemon no larger.
"""

import gc
import os
import subprocess
import sys
from pathlib import Path

from ..workspace.checkout import Checkout
from .cache import Cache
from .code import Code
from .contents import NAMES, WORDS

#: So few files are read about as quickly as a process starts.
_WORTH_A_PROCESS = 50
_FILES_AT_ONCE = 20


def start(code: Code, folder: Path) -> subprocess.Popen[bytes] | None:
    """``folder`` is that of the code's cache. None if little is left to read."""
    if len(code.contents.unread(NAMES, code.ids(code.own_sources))) < _WORTH_A_PROCESS:
        return None
    command = [sys.executable, "-P", "-m", __name__, str(code.checkout.root), str(folder)]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


def _read(root: Path, folder: Path) -> None:
    code = Code(Checkout(root), cache=Cache(folder))
    paths = code.own_sources
    code.contents.read(WORDS, code.ids(paths))
    for first in range(0, len(paths), _FILES_AT_ONCE):
        # A question may have had some of them read meanwhile.
        unread = code.contents.unread(NAMES, code.ids(paths[first : first + _FILES_AT_ONCE]))
        code.contents.read(NAMES, unread)


if __name__ == "__main__":
    os.nice(10)
    # A file makes many short-lived objects, over which the collector would go again and again.
    gc.set_threshold(200_000)
    _read(*map(Path, sys.argv[1:]))
