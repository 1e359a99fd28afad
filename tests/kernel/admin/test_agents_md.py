import re

import pytest

from knowledge_kernel.cli.app import command_names
from knowledge_kernel.kernel.admin.agents_md import BEGIN, END, SECTION, with_section


@pytest.mark.parametrize(
    "original",
    [b"", b"# Mine\n", b"# Mine\r\n\r\nText\r\n", b"caf\xe9\n", "# Wide\n".encode("utf-16")],
)
def test_the_section_comes_and_goes_without_touching_another_byte(original):
    added = with_section(original, "AGENTS.md")
    assert added.startswith(original)
    assert len(added) > len(original) + len(SECTION)
    assert with_section(added, "AGENTS.md") == added
    assert with_section(added, "AGENTS.md", present=False) == original
    assert added.count(b"\r\n") in (0, added.count(b"\n"))


def test_an_old_section_is_replaced_where_it_stands(refused):
    updated = with_section(f"Above\n{BEGIN}\nOld\n{END}\nBelow\n".encode(), "AGENTS.md")
    assert updated.decode() == f"Above\n{SECTION}\nBelow\n"
    refused("markers_damaged", with_section, f"{BEGIN}\nMy own text".encode(), "AGENTS.md")


def test_every_command_that_the_section_names_exists():
    named = re.findall(r"`kk ([a-z]+(?: [a-z]+)?)", SECTION)
    assert len(named) > 5
    assert [name for name in named if name not in command_names(name.split()[0])] == []


def test_init_writes_it_only_when_asked_and_through_a_link(kk, root):
    assert not (root / "AGENTS.md").exists()
    (root / "CLAUDE.md").write_text("# Mine\n")
    (root / "AGENTS.md").symlink_to("CLAUDE.md")
    kk.call("init", agents_md=True)
    assert (root / "AGENTS.md").is_symlink()
    assert (root / "CLAUDE.md").read_text() == f"# Mine\n\n{SECTION}\n"
