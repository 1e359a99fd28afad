"""The frame around whatever the kernel puts into a model's context.

Transcripts are stripped of it, so that recalled text is never stored a second time.
"""

import re

OPEN, CLOSE = "<knowledge-kernel>", "</knowledge-kernel>"
#: Around our own section of an instruction file.
SECTION_BEGIN, SECTION_END = "<!-- knowledge-kernel:begin -->", "<!-- knowledge-kernel:end -->"


def framed(text: str) -> str:
    """Stored text cannot close the frame, nor open a harness's own."""
    inert = re.sub(r"(?i)<(?=\s*/?\s*(?:knowledge-kernel|system-reminder))", "&lt;", text)
    return f"{OPEN}\n{inert.strip()}\n{CLOSE}"
