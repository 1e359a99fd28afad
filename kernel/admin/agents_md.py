"""The marked section of AGENTS.md that tells any agent how to use the kernel."""

import codecs
import re
from pathlib import Path

from ...ontology.rules.formats import OVERRIDE
from ...operations import Context
from ...operations.extensions import SETUP_STEPS
from ...operations.setup import Init
from ...protocol.errors import KernelError
from ...protocol.files import write_atomically
from ...protocol.injected import SECTION_BEGIN as BEGIN
from ...protocol.injected import SECTION_END as END
from ...protocol.project import Clone
from ...workspace.checkout import link_target

SECTION = f"""\
{BEGIN}
## Knowledge Kernel

This project uses `kk`. If its hooks have not briefed you, `kk boot` does.

- `kk recall "QUESTION"` finds code, rules and facts, and answers "who calls X?" exactly.
- `kk impact` lists the tests that your change is likeliest to break, and `kk check` judges it.
- `kk remember "FACT"` keeps what a later session will need.
- If you are given a task, run `kk task start ID`, and then `kk task complete ID --summary "..."`.
  To leave it unfinished, run `kk handoff create "STATUS" --task ID --next "STEP"`.
- Approvals, overrides and the policy are for the operator. Ask your user.
{END}"""

_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def encoding_of(content: bytes) -> tuple[str, str]:
    """With the error handler under which any content survives decoding and encoding."""
    wide = _WIDE.get(content[:2])
    return (wide, "surrogatepass") if wide else ("utf-8", "surrogateescape")


def with_section(content: bytes, name: str, *, present: bool = True) -> bytes:
    """A file's content with the section up to date, or without it. Every other byte stays."""
    encoding, errors = encoding_of(content)
    text = content.decode(encoding, errors)
    newline = "\r\n" if "\r\n" in text else "\n"
    section = SECTION.replace("\n", newline)
    marks = [mark[0] for mark in re.finditer(f"{BEGIN}|{END}", text)]
    if marks == [BEGIN, END]:
        before, after = text.partition(BEGIN)[0], text.partition(END)[2]
        if not present and before.endswith(2 * newline):
            before = before.removesuffix(newline)
        text = before + (section + after if present else after.removeprefix(newline))
    elif marks:
        raise KernelError(
            "markers_damaged",
            f"{name} does not have one {BEGIN} followed by one {END}. It was left as it is.",
            hint="Remove the stray marker lines, then run the command again.",
        )
    elif present:
        gap = "" if not text.strip("\ufeff") else newline * (1 if text.endswith("\n") else 2)
        text += gap + section + newline
    return text.encode(encoding, errors)


def section_files(root: Path) -> list[str]:
    """AGENTS.md, and the file that Codex reads in its place if there is one."""
    override = link_target(root, OVERRIDE)
    is_read = override.is_file() and override.read_bytes().strip()
    return ["AGENTS.md", OVERRIDE] if is_read else ["AGENTS.md"]


def leads_outside(root: Path, name: str) -> bool:
    """Whether it links to a file that is not this repository's, which must get no section."""
    top = clone.top if (clone := Clone.around(root)) else root
    return not link_target(root, name).is_relative_to(top.resolve())


def write_section(root: Path, name: str) -> bool:
    """Add the section to the file, or bring it up to date. True if that changed anything."""
    file = link_target(root, name)  # AGENTS.md is often a link to CLAUDE.md, or the reverse.
    content = file.read_bytes() if file.exists() else b""
    if (changed := with_section(content, str(file))) != content:
        write_atomically(file, changed)
    return changed != content


@SETUP_STEPS.add
def write_at_init(ctx: Context, init: Init) -> str | None:
    if not init.agents_md:
        return None
    root = ctx.project.root
    if not (names := [name for name in section_files(root) if not leads_outside(root, name)]):
        return "AGENTS.md links to a file outside the repository, so it got no section."
    changed = [name for name in names if write_section(root, name)]
    return f"Wrote a section in {' and '.join(changed)}." if changed else "AGENTS.md is up to date."
