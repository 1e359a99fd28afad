"""Lists all references of a large checkout in a process of its own.

That takes hundreds of megabytes in small objects, which the daemon could never give back.
"""

import gc
import pickle
import subprocess
import sys
from collections.abc import Iterator
from itertools import islice
from tempfile import TemporaryFile

from ..workspace.checkout import Checkout
from .cache import Cache
from .code import Code
from .references import Reference

#: The references of fewer files take little memory, and about as long as a process to start.
_WORTH_A_PROCESS = 100
_AT_ONCE = 10_000


def all_references(code: Code) -> Iterator[Reference]:
    if code.cache.folder is None or len(code.own_sources) < _WORTH_A_PROCESS:
        yield from code.references.all()
        return
    asked = pickle.dumps((code.checkout.root, code.tree, code.cache.folder))
    with TemporaryFile(dir=code.cache.folder) as answer:
        subprocess.run(
            [sys.executable, "-P", "-m", __name__], input=asked, stdout=answer, check=True
        )
        answer.seek(0)
        while answer.peek():
            yield from pickle.load(answer)


if __name__ == "__main__":
    gc.disable()  # Nearly all that it reads is needed to the end.
    root, tree, folder = pickle.load(sys.stdin.buffer)
    checkout = Checkout(root)
    checkout.tree()  # Until it has looked, it asks git about each file that it reads.
    found = Code(checkout, tree=tree, cache=Cache(folder)).references.all()
    while some := list(islice(found, _AT_ONCE)):
        pickle.dump(some, sys.stdout.buffer)
