"""Write the files that are made from the operations: ``python tools/generate.py [WORD...]``.

With words, only the catalog files of the commands that start with them.
"""

import sys
from pathlib import Path

from knowledge_kernel.operations.describing import catalog_files
from knowledge_kernel.server.hosting import import_operations

ROOT = Path(__file__).parents[1]


def main(words: list[str]) -> None:
    import_operations()
    for name, text in catalog_files().items():
        if not words or name.removesuffix(".json") in words:
            (ROOT / "protocol/commands" / name).write_text(text)


if __name__ == "__main__":
    main(sys.argv[1:])
