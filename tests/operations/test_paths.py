"""The patterns of options, which a person types from anywhere in the project."""

import pytest

from knowledge_kernel.workspace.patterns import matches

FILES = [
    "app/[id]/page.tsx",
    "app/[id]/parts/a.ts",
    "app/i/page.tsx",
    "ledger/a.csv",
    "!x",
    "{a,b}",
]


@pytest.fixture
def files(root, repository):
    repository(root).write(dict.fromkeys(FILES, ""))
    (root / "books").symlink_to("ledger")
    (root.parent / "alias").symlink_to(root)


def test_a_pattern_protects_what_it_names(files, root, client):
    cases = [
        (".", "app/[id]/page.tsx", FILES[:1]),
        (".", "app/[id]", FILES[:2]),
        (".", f"{root}/ledger/", ["ledger/a.csv"]),
        (".", f"{root.parent}/alias/ledger/*.csv", ["ledger/a.csv"]),
        (".", f"{root}/app/[id]/page.tsx", FILES[:1]),
        (".", "/ledger/", ["ledger/a.csv"]),
        (".", "ledger/a.csv/", ["ledger/a.csv"]),
        (".", "books/", ["ledger/a.csv"]),
        (".", "!x", ["!x"]),
        (".", "{a,b}", ["{a,b}"]),
        (".", ".", FILES),
        ("app", "../ledger", ["ledger/a.csv"]),
        ("app", "ledger/a.csv", ["ledger/a.csv"]),
        ("app", "i/page.tsx", ["app/i/page.tsx"]),
        ("app/[id]", "./*.tsx", FILES[:1]),
        ("app/[id]", "parts/*.{js,ts}", FILES[1:2]),
    ]
    for number, (folder, pattern, expected) in enumerate(cases):
        kk = client(cwd=root / folder)
        rule = kk.rule.add(f"Rule {number}.", protect=[pattern], applies_to=[pattern])
        claim = kk.ontology.claim.set(
            "a", f"b/c{number}", "No.", kind="constraint", paths=[pattern]
        )
        listed = {each.id: each for each in kk.rules().rules}
        rule, claim = listed[rule.id], listed[claim.id]
        for stored in (rule.protects, rule.applies_to, claim.protects):
            assert [file for file in FILES if matches(tuple(stored), file)] == expected, pattern


def test_a_pattern_that_leads_out_is_refused(kk, root, refused):
    for pattern in ("../x", "a/../../x", f"{root.parent}/other/", "~/x", "", "a\0"):
        refused("invalid_arguments", kk.rule.add, "No.", protect=[pattern])
        claim = {"kind": "constraint", "paths": [pattern]}
        refused("invalid_arguments", kk.ontology.claim.set, "a", "b/c", "No.", **claim)
