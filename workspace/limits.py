"""How large and how deep a file may be. Each bound is far above ordinary use."""

MIB = 1024 * 1024

FILE_BYTES = 512 * MIB
"""A file of records, measured after decompression."""

EXPORT_BYTES = 4096 * MIB
"""An export of a whole store, which cannot be split."""

DOCUMENT_BYTES = 16 * MIB
"""One note or page of prose, measured after decompression."""

ILLUSTRATED_BYTES = 128 * MIB
"""A PDF, a notebook or an office file, most of which may be pictures."""

UNPACKED_BYTES = 128 * MIB
"""The XML inside an office file."""

TABLE_CELLS = 2_000_000
"""The cells of one spreadsheet or CSV file."""

FOLLOWED_ROWS, FOLLOWED_CELLS = 5_000, 100_000
"""One table whose rows following makes recallable. A larger one is a data set."""

LINE_CHARS = 16 * MIB
"""One line of JSON Lines."""

YAML_CHARS = 1 * MIB
"""One YAML file or block of front matter."""

YAML_VALUES = 200_000
"""The values of one YAML document, counted with its aliases expanded."""

NESTING = 64
"""Levels of lists and objects in JSON or YAML."""
