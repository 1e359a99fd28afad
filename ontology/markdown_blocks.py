"""The parser that divides Markdown into blocks."""

from functools import cache

from markdown_it import MarkdownIt


@cache
def block_parser() -> MarkdownIt:
    """The words in a block stay as they are written, which spares most of the cost of parsing."""
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser.disable(["inline", "text_join"])
