"""The journal's file by itself: what it takes for its own, and what it refuses."""

import hashlib
import shutil

import pytest

from knowledge_kernel.store.changes import ChangeSet
from knowledge_kernel.store.journal import START, Entry, Journal, Position, verify
from knowledge_kernel.store.records import Handle


def saying(text):
    return ChangeSet({Handle("Memory", "m"): {"id": "m", "text": text}})


def blanking(text):
    def edit(changes):
        if found := changes.nodes == saying(text).nodes:
            changes.nodes.update(saying("gone").nodes)
        return found

    return edit


def texts(journal):
    return [row["text"] for commit in journal.commits() for row in commit.changes.nodes.values()]


def replace_in(path, old, new):
    content = path.read_bytes()
    assert old in content
    path.write_bytes(content.replace(old, new))


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path / "journal.jsonl")
    assert not journal.mentions("first")
    for text in ("first", "x" * 5000, "third"):
        journal.append(saying(text))
    yield journal
    journal.close()


def test_it_knows_its_own_positions_and_texts(journal):
    first, second, last = (commit.position for commit in journal.commits())
    assert all(map(journal.holds, (START, first, second, last)))
    assert not any(map(journal.holds, (Position(2, first.hash), Position(4, last.hash))))
    assert [commit.position for commit in journal.commits(first)] == [second, last]
    assert (journal.mentions("third"), journal.mentions("fourth")) == (True, False)


@pytest.mark.parametrize(("old", "new"), [(b"third", b"THIRD"), (b'"first"', b'"1st"')])
def test_a_file_that_was_edited_in_place_takes_no_more(journal, refused, old, new):
    replace_in(journal.path, old, new)
    refused("journal_replaced", journal.append, saying("more"))


def test_a_file_that_grew_takes_no_more(journal, refused):
    with journal.path.open("ab") as file:
        file.write(b"\n")
    refused("journal_replaced", journal.append, saying("more"))


def test_a_copy_is_adopted_only_if_all_of_it_is_the_same(journal, refused):
    shutil.copy(journal.path, spare := journal.path.with_name("spare"))
    shutil.copy(spare, copy := journal.path.with_name("copy"))
    replace_in(copy, b"first", b"FIRST")
    copy.replace(journal.path)
    refused("journal_damaged", journal.append, saying("more"))
    spare.replace(journal.path)
    journal.append(saying("more"))
    assert verify(journal.path).seq == 4


def test_erasures_change_only_their_entries_and_keep_the_chain(journal):
    before = journal.path.read_bytes().splitlines()
    journal.rewrite(blanking("first"), saying("erased once"))
    assert journal.path.read_bytes().splitlines()[1:3] == before[1:]
    journal.rewrite(blanking("erased once"), saying("erased twice"))
    assert texts(journal) == ["gone", "x" * 5000, "third", "gone", "erased twice"]
    assert [commit.erases for commit in journal.commits()] == [False] * 3 + [True] * 2
    assert verify(journal.path) == journal.position


def test_an_edit_that_no_erasure_vouches_for_is_damage(journal, refused):
    journal.rewrite(blanking("first"), saying("erased"))
    replace_in(journal.path, b'"gone"', b'"forged"')
    assert refused("journal_damaged", verify, journal.path).details["line"] == 1


@pytest.mark.parametrize("line", [b"rubbish}\n", b"{head}{]}\n", b"{head}{}}\r\n"])
def test_a_line_that_cannot_be_read_is_named(journal, refused, line):
    first, second, third = journal.path.read_bytes().splitlines(keepends=True)
    head = second[: second.index(b'{"salt"')]
    journal.path.write_bytes(first + line.replace(b"{head}", head) + third)
    assert refused("journal_damaged", verify, journal.path).details["line"] == 2
    assert journal.holds(Entry.parse(first).position)


def test_a_snapshot_may_stand_only_at_the_start(journal, refused):
    position = Position(7, hashlib.sha256().hexdigest())
    snapshot = Entry.of_snapshot(position, saying("old")).encode()
    with journal.path.open("ab") as file:
        file.write(snapshot)
    refused("journal_damaged", verify, journal.path)
    journal.path.write_bytes(snapshot + Entry.after(position, saying("new").to_json()).encode())
    assert verify(journal.path).seq == 8
