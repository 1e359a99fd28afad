"""How many made-up secrets are caught, how much real prose is altered, and how the time grows.

    python benchmarks/redaction.py [--show] [REPOSITORY...]

The prose is the Markdown and reStructuredText at the head of each git repository, less its code
blocks. ``--show`` prints every miss and every altered sentence.
"""

import argparse
import random
import re
import subprocess
import time
from collections.abc import Iterator
from itertools import cycle, islice

import secret_spellings

from knowledge_kernel.protocol.redaction import redact

SECRETS = 200
HOSTILE = (
    *("password=", "password is ", "token:", "key ", "://a:", "a", "aB3", "eyJ", "sk-", "mysql "),
    *("curl -u ", "login a/", "Bearer ", "<private>", "-----BEGIN PRIVATE KEY-----\n", "pass'"),
    *("password for a ", "echo sudo ", "Authorization: ", "secret=a.", " ", "x as the key "),
)


def caught(spellings: list[tuple[str, str]], show: bool) -> int:
    """A secret is caught if no five characters of it are left in a row."""
    generators, count = secret_spellings.values(random.Random(1)), 0
    for kind, spelling in islice(cycle(spellings), max(SECRETS, len(spellings))):
        value = generators[kind]()
        left = redact(spelling.replace("§", value))[0]
        pieces = {value[at : at + 5] for at in range(len(value) - 4)}
        if not any(piece in left and piece not in spelling for piece in pieces):
            count += 1
        elif show:
            print(f"  missed: {left!r}")
    return count


def sentences(repository: str) -> Iterator[str]:
    def git(*arguments: str) -> str:
        done = subprocess.run(["git", "-C", repository, *arguments], capture_output=True)
        return done.stdout.decode(errors="replace")

    for path in git("ls-tree", "-r", "-z", "--name-only", "HEAD").split("\0"):
        if path.endswith((".md", ".mdx", ".rst")):
            prose = re.sub(r"(?s)```.*?```", "", git("show", f"HEAD:{path}"))
            for paragraph in re.split(r"\n\s*\n", prose):
                if not paragraph.startswith(("   ", "\t")):
                    parts = re.split(r"(?<=[.!?])\s+|\n(?=\s*[-*|] )", paragraph)
                    yield from (part for part in parts if len(part.split()) >= 4)


def seconds(text: str) -> float:
    start = time.process_time()
    redact(text)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="*")
    parser.add_argument("--show", action="store_true")
    options = parser.parse_args()
    for name in ("TUNED", "HELD_OUT"):
        spellings = getattr(secret_spellings, name)
        count, total = caught(spellings, options.show), max(SECRETS, len(spellings))
        print(f"{name}: {count} of {total} caught, in {len(spellings)} spellings")
    for repository in options.repositories:
        prose, start = set(sentences(repository)), time.process_time()
        altered = [after for each in sorted(prose) if (after := redact(each)[0]) != each]
        speed = sum(map(len, prose)) / (time.process_time() - start) / 1e6
        print(f"{repository}: {len(altered)} of {len(prose)} sentences altered, {speed:.1f} MB/s")
        for each in altered if options.show else ():
            at = each.find("[redacted")
            print(f"  altered: {each[max(at - 70, 0) : at + 60]!r}")
    times = {
        unit: [seconds(unit * (size // len(unit))) for size in (25_000, 100_000)]
        for unit in HOSTILE
    }
    growth = max(large / small for small, large in times.values() if small > 0.005)
    slowest = max(times, key=lambda unit: times[unit][1])
    print(f"Hostile input four times as long takes at most {growth:.1f} times as long.")
    print(f"The slowest 100 KB, of {slowest!r}, took {times[slowest][1]:.2f} s.")


if __name__ == "__main__":
    main()
