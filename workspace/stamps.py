"""Knowing that nothing at all has changed in a checkout, not even what git ignores."""

import hashlib
import os
import time

from .checkout import Checkout
from .folders import files_below
from .hashes import is_settled, signature_of


def stamp(checkout: Checkout) -> str:
    """It differs once any file below the root, or the head, has changed. It reads no content."""
    files = sorted(files_below(checkout.root, checkout.is_foreign))
    # A file that changes again within the same tick of the clock would keep its signature.
    fresh = (status for _, status in files if status.st_ctime_ns <= time.time_ns())
    if newest := max(fresh, key=lambda status: status.st_ctime_ns, default=None):
        while not is_settled(newest):
            time.sleep(0.01)
    head = checkout.git.line("rev-parse", "--verify", "-q", "HEAD") if checkout.git else ""
    lines = (f"{path}\0{signature_of(status)}" for path, status in files)
    return hashlib.sha256(os.fsencode("\0".join([head, *lines]))).hexdigest()
