import pytest

from knowledge_kernel.codegraph import cache, contents
from knowledge_kernel.recall.code import index, ranking

ROUNDING = "The invoice total is rounded wrongly"


def paths(reply):
    return [file.path for file in reply.files]


def file_of(reply, path):
    return next(file for file in reply.files if file.path == path)


@pytest.fixture
def parsed(monkeypatch):
    """The paths that are parsed from now on."""
    seen, outline = [], contents.OUTLINE.compute
    monkeypatch.setitem(
        vars(contents.OUTLINE), "compute", lambda p, b: seen.append(p) or outline(p, b)
    )
    return seen


def test_no_files_are_named_until_the_project_follows(shop, kk):
    assert kk.recall(ROUNDING).files == []
    totals = kk.sync()
    assert (totals.files, totals.commits) == (9, 2)
    assert paths(kk.recall(ROUNDING))[0] == "shop/invoice.py"


def test_a_file_comes_with_its_best_symbol_its_test_and_what_it_imports(synced):
    reply = synced.recall(ROUNDING)
    assert reply.files[0].symbols[0] == {"name": "Invoice.round_total", "line": 8}
    assert "rounded" in reply.files[0].why[0]
    assert "tests invoice.py" in file_of(reply, "tests/test_invoice.py").why
    assert file_of(reply, "shop/money.py").why == ["imported by invoice.py"]
    assert paths(synced.recall(ROUNDING, limit=1)) == ["shop/invoice.py"]


def test_a_similar_commit_finds_a_renamed_file_that_has_none_of_the_words(shop, synced):
    fix = shop.git("rev-parse", "HEAD")
    shop.git("mv", "shop/mailer.py", "shop/post.py")
    shop.commit(message="Tidy")
    best = synced.recall("Customers get duplicate reminders again").files[0]
    assert (best.path, best.commit.id) == ("shop/post.py", fix)


def test_a_given_path_leads_and_brings_what_changes_with_it(shop, synced):
    for n in range(4):
        shop.commit({"shop/money.py": f"RATE = {n}\n", "schema.sql": f"-- {n}\n"})
    reply = synced.recall("have a look", paths=["shop/money.py"])
    assert paths(reply)[:2] == ["shop/money.py", "schema.sql"]
    assert reply.files[1].why == ["changed with money.py in 5 commits"]


def test_a_page_that_names_what_the_best_file_defines_comes_before_its_twin(shop, synced):
    pages = {"docs/a.md": "A body is sent as_text.\n", "docs/b.md": "A body is sent to_cents.\n"}
    shop.commit(pages, "Write")
    found = paths(synced.recall("body", paths=["shop/money.py"]))
    assert found.index("docs/b.md") < found.index("docs/a.md")


def test_a_name_that_shortens_a_word_of_the_query_comes_before_its_twin(shop, synced):
    shop.commit({"io/buf.py": "memory = stream()\n", "io/mem.py": "memory = stream()\n"}, "Write")
    assert paths(synced.recall("Fix the memory stream"))[:2] == ["io/mem.py", "io/buf.py"]


def test_a_traceback_names_its_file_from_wherever_it_was_installed(synced):
    reply = synced.recall('File "/usr/lib/python3/site-packages/shop/mailer.py", line 2')
    assert (reply.files[0].path, reply.files[0].why[0]) == ("shop/mailer.py", "named in the query")


@pytest.mark.parametrize(
    "query",
    [
        "When is the team lunch?",
        "who approves an invoice?",
        "thanks, looks good",
        "Add lunch to the calendar",
        "???",
        "東京",
    ],
)
def test_a_question_that_is_not_about_code_gets_no_files(synced, query):
    assert synced.recall(query).files == []


@pytest.mark.parametrize(
    "query",
    ["Bump smtp to 2.1", "Round the total\n\nMy aunt in Lisbon noticed this during her holiday."],
)
def test_a_task_with_one_word_of_the_code_or_with_a_chatty_body_gets_files(synced, query):
    assert synced.recall(query).files


def test_the_rules_of_the_best_files_come_unless_a_path_is_given(synced):
    def rules(**options):
        return [rule.text for rule in synced.recall(ROUNDING, **options).constraints]

    assert rules() == ["Money is whole cents."]
    assert rules(paths=["web/basket.ts"]) == ["Use no default exports."]


def test_the_prompt_has_a_line_for_each_file_within_the_budget(synced):
    whole = synced.recall(ROUNDING, prompt=True)
    assert "- shop/invoice.py: Invoice.round_total:8" in whole.text
    tight = synced.recall(ROUNDING, budget=35)
    assert 0 < len(tight.files) < len(whole.files)
    assert tight.tokens <= 35
    assert synced.recall(ROUNDING, as_of="2020-01-01").files == []


def test_every_signal_can_be_left_out(synced):
    assert synced.recall(ROUNDING, without=["files"]).files == []
    scores = {file.score for file in synced.recall(ROUNDING, without=[*ranking.WEIGHTS]).files}
    assert len(scores) == 1


def test_an_edit_is_in_the_next_reply_and_only_its_file_is_read(shop, synced, parsed):
    shop.write({"shop/stock.py": "def reserve_pallet():\n    pass\n", "shop/invoice.py": None})
    assert paths(synced.recall("reserve a pallet"))[0] == "shop/stock.py"
    assert "shop/invoice.py" not in paths(synced.recall(ROUNDING))
    assert parsed == ["shop/stock.py"]


def test_worktrees_share_the_work_and_each_sees_its_own(shop, synced, client, tmp_path, parsed):
    side = shop.commit().worktree(tmp_path / "side")
    side.commit({"shop/stock.py": "def reserve_pallet():\n    pass\n"})
    assert paths(client(cwd=side.root).recall("reserve_pallet"))[0] == "shop/stock.py"
    assert synced.recall("reserve_pallet").files == []
    shop.git("merge", "-q", "side")
    assert paths(synced.recall("reserve_pallet"))[0] == "shop/stock.py"
    assert parsed == ["shop/stock.py"]


def test_odd_files_stop_nothing_and_foreign_ones_are_never_named(shop, synced):
    code = "def zebra_crossing():\n    pass\n"
    generated = f"# Generated by a tool. Do not edit.\n{code}"
    shop.write({"vendor/a.py": code, ".env": code, "made.py": generated})
    shop.write({"broken.py": "def zebra_crossing(:::", "huge_zebra.py": code * 40_000})
    (shop.root / "blob").write_bytes(bytes(range(256)) + code.encode())
    (shop.root / "link.py").symlink_to(".env")
    assert set(paths(synced.recall("zebra_crossing"))) == {"broken.py", "huge_zebra.py"}


@pytest.mark.parametrize("has_git", [True, False])
def test_a_folder_without_a_commit_or_without_git_has_files(repository, root, request, has_git):
    folder = repository(root).init() if has_git else repository(root)
    kk = request.getfixturevalue("kk")
    assert kk.sync().files == 0
    assert kk.recall("reserve a pallet").files == []
    folder.write({"stock.py": "def reserve_pallet():\n    pass\n"})
    assert paths(kk.recall("reserve a pallet")) == ["stock.py"]


def test_a_damaged_cache_is_made_anew(synced, host):
    with host.offline():
        for file in (host.project.store / "code").iterdir():
            file.write_bytes(b"not a database" * 1000)
    assert paths(synced.recall(ROUNDING))[0] == "shop/invoice.py"


def test_old_versions_leave_the_cache(shop, synced, host, monkeypatch):
    monkeypatch.setattr(cache, "_PRUNED_EVERY", 1)
    monkeypatch.setattr(cache, "_UNUSED_KEPT", 1)
    for n in range(5):
        shop.write({"stock.py": f"def reserve_pallet():\n    return {n}\n"})
        assert paths(synced.recall("reserve_pallet"))[0] == "stock.py"
    code = host.service(index.CodeIndex).current(host.context("test"))
    assert len(code.cache.postings(["n pallet"])["n pallet"]) == 2
    assert paths(synced.recall(ROUNDING))[0] == "shop/invoice.py"


def test_a_secret_in_a_commit_message_is_not_repeated(shop, synced):
    token = "ghp_" + "a1" * 18
    shop.commit({"shop/money.py": "A = 1\n"}, f"Rotate the payment gateway login {token}")
    best = synced.recall("Rotate the payment gateway login").files[0]
    assert best.commit.subject == "Rotate the payment gateway login [redacted GitHub token]"
