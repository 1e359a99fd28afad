"""A page that an agent fetched, as a source that nobody in the project vouches for."""

import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ...ontology.records import FETCHED
from ...protocol.redaction import redact
from ...protocol.text import clean
from ..formats.markdown import parse_markdown
from .candidate import Candidate
from .formats.note_contents import note_contents
from .importer import Importer

_LONGEST_PAGE = 100_000
_CREDENTIALS = re.compile(r"(?<=://)[^/@]*@")


def keep_page(
    importer: Importer, address: str, text: str, at: datetime | None, *, is_whole: bool
) -> None:
    """Queue the page's passages. They only add to those of an earlier fetch, unless ``is_whole``.

    Most harnesses give their model no more than a digest of the page, and another each time.
    """
    address = redact(_CREDENTIALS.sub("", address).partition("#")[0])[0]
    document = parse_markdown(clean(text[:_LONGEST_PAGE]), name=address)
    contents = note_contents(document, address, at or importer.ctx.store.now())
    contents.problems = []
    contents.memories = [replace(m, kind=FETCHED, ref=address, tags=()) for m in contents.memories]
    if contents.memories:
        importer.sync(Candidate(Path(), address), FETCHED, contents, keep=not is_whole)
