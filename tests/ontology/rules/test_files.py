"""Which files are read, and which paths their rules bind."""

import subprocess
import sys

import pytest

from knowledge_kernel.ontology.rules.files import InstructionReader
from knowledge_kernel.workspace.checkout import Checkout

PATHS = ["a.ts", "a.py", "api/a.py", "api/v1/a.py", "api/a.ts", "web/a.tsx", "web/api/a.py"]
API = ["api/a.py", "api/v1/a.py", "api/a.ts"]


@pytest.fixture
def repo(root, repository):
    return repository(root).init()


@pytest.fixture
def read(repo):
    def read(files):
        checkout = Checkout(repo.write(files).root)
        return InstructionReader().of_tree(checkout, checkout.tree())

    return read


def bound(rule):
    return [path for path in PATHS if rule.covers(path)]


@pytest.mark.parametrize(
    ("file", "front_matter", "paths"),
    [
        *((name, "", PATHS) for name in ("AGENTS.md", "CLAUDE.md", "GEMINI.md", ".cursorrules")),
        *((name, "", PATHS) for name in (".claude/CLAUDE.md", ".claude/rules/deep/a.md")),
        *((name, "", PATHS) for name in (".github/copilot-instructions.md", ".windsurfrules")),
        *((name, "", PATHS) for name in (".clinerules", ".clinerules/a.txt", ".cline/rules/a.md")),
        *((f"api/{name}", "", API) for name in ("AGENTS.md", ".claude/CLAUDE.md", ".cursorrules")),
        (
            ".claude/rules/a.md",
            'paths:\n  - "/*.py"  # top\n  - web/*.{ts,tsx}',
            ["a.py", "web/a.tsx"],
        ),
        (".claude/rules/a.md", "paths: api/**/*.py, a.ts", ["a.ts", *API]),
        (".claude/rules/a.md", 'paths: "*.ts"', ["a.ts", "api/a.ts"]),
        (".claude/rules/a.md", 'paths: "v1/**"', ["api/v1/a.py"]),
        (".claude/rules/a.md", 'paths: "./api/**"', API),
        ("api/AGENTS.override.md", "", API),
        (
            ".claude/rules/a.md",
            'paths: [\n "api/**",\n "!api/v1/**"\n]',
            ["api/a.py", "api/a.ts", "web/api/a.py"],
        ),
        ("api/.claude/rules/a.md", "paths:\n- '**/*.py'", ["api/a.py", "api/v1/a.py"]),
        (".cursor/rules/a.mdc", "globs: *.ts, api/**/*.py\nalwaysApply: false", ["a.ts", *API]),
        (".cursor/rules/a.mdc", 'description: A: b\nglobs: ["*.{tsx,jsx}"]', ["web/a.tsx"]),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", PATHS),
        (".cursor/rules/a.mdc", "description: Releases\nglobs:\nalwaysApply: false", []),
        (".cursor/rules/a.mdc", "", []),
        ("api/.cursor/rules/a.mdc", "alwaysApply: true", API),
        ("api/.cursor/rules/a.mdc", "globs: *.ts", ["api/a.ts"]),
        ("api/.cursor/rules/a.mdc", "globs: api/v1/**", ["api/v1/a.py"]),
        (
            ".github/instructions/a.instructions.md",
            'applyTo: "**/*.tsx,*.ts"',
            ["a.ts", "web/a.tsx"],
        ),
        (".github/instructions/a.instructions.md", "applyTo: '**'", PATHS),
        (".github/instructions/a.instructions.md", "applyTo: api/*.py", ["api/a.py"]),
        (".github/instructions/a.instructions.md", "", []),
        (".windsurf/rules/a.md", "trigger: always_on", PATHS),
        (".windsurf/rules/a.md", "trigger: glob\nglobs: *.ts", ["a.ts", "api/a.ts"]),
        (".windsurf/rules/a.md", "trigger: manual\nglobs: *.ts", []),
        (".windsurf/rules/a.md", "trigger: model_decision", []),
        (".clinerules/a.md", 'paths:\n  - "api/**"', API),
    ],
)
def test_a_file_binds_the_paths_that_its_maker_says(read, file, front_matter, paths):
    text = f"---\n{front_matter}\n---\n" * bool(front_matter) + "- Use cents.\n"
    (rule,) = read({file: text}).rules
    assert (rule.text, rule.source, rule.line) == ("Use cents.", file, text.count("\n"))
    assert bound(rule) == paths


def test_a_folder_is_named_as_it_is_spelled(read):
    (rule,) = read({"app/[id]/AGENTS.md": "Use cents."}).rules
    assert [rule.covers(f"app/{name}/a.ts") for name in ("[id]", "i")] == [True, False]


@pytest.mark.parametrize(
    "written", ["app/[id]/page.tsx", '["app/[id]/page.tsx"]', "\n- app/[id]", "app/[id]/**"]
)
def test_a_glob_may_spell_out_a_name_with_brackets(read, written):
    files = {
        ".claude/rules/a.md": f"---\npaths: {written}\n---\nUse cents.",
        "app/[id]/page.tsx": "",
    }
    (rule,) = read(files).rules
    assert rule.covers("app/[id]/page.tsx")
    assert rule.covers("app/i/page.tsx") == ("*" in written)


def test_an_override_takes_the_place_of_the_file_beside_it(read):
    def texts(files):
        return [rule.text for rule in read(files).rules]

    files = {"AGENTS.md": "Top.", "svc/AGENTS.md": "Old.", "svc/AGENTS.override.md": "New."}
    assert texts(files) == ["Top.", "New."]
    assert texts({"svc/AGENTS.override.md": "\n"}) == ["Top.", "Old."]
    assert texts(files | {"svc/CLAUDE.md": "@AGENTS.md"}) == ["Top.", "Old.", "New."]


@pytest.mark.parametrize(
    "text",
    [
        "@AGENTS.md\n\n- {}",
        "@AGENTS.md\n- {}",
        "@AGENTS.md\n{}",
        "{}\n@AGENTS.md",
        "@./AGENTS.md\n@README\n\n1. {}",
        "- @AGENTS.md\n- {}",
    ],
)
def test_an_import_is_no_part_of_the_rule_beside_it(read, text):
    rule = "Use plan mode for billing."
    found = read({"CLAUDE.md": text.format(rule), "AGENTS.md": "Use cents."})
    assert [each.text for each in found.rules] == ["Use cents.", rule]


def test_other_files_and_personal_ones_are_not_read(read):
    names = "README.md docs/gemini.md CLAUDE.local.md .clinerules/workflows/a.md vendor/AGENTS.md"
    files = dict.fromkeys([*names.split(), ".claude/rules/me.local.md"], "Use cents.")
    found = read(files | {".gitignore": "vendor/", "AGENTS.md": "@CLAUDE.local.md"})
    assert (found.rules, found.sources, found.problems) == ((), {"AGENTS.md"}, ())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_however_it_was_saved(root, read, encoding):
    text = "\r\n---\r\nglobs: api/**\r\n---\r\nNever:\r\n\r\n-\xa0Round the café’s prices\r\n"
    (root / ".cursor/rules").mkdir(parents=True)
    (root / ".cursor/rules/a.mdc").write_bytes(text.encode(encoding))
    (rule,) = read({}).rules
    assert (rule.text, rule.line, bound(rule)) == ("Never: Round the café’s prices", 7, API)


def test_an_import_binds_where_its_importer_does(read):
    files = {"api/CLAUDE.md": "@../docs/a.md @../package.json", "package.json": "{}"}
    found = read(files | {"docs/a.md": "Use cents.\n\n@b.md", "docs/b.md": "Test it.\n\n@./a.md"})
    assert [(r.source, bound(r)) for r in found.rules] == [("docs/a.md", API), ("docs/b.md", API)]


def test_a_linked_imported_or_copied_file_counts_once(root, repo, read):
    repo.write({"AGENTS.md": "Use cents.", "GEMINI.md": "Use cents.", "shared/a.md": "Test it."})
    (root / "CLAUDE.md").symlink_to("AGENTS.md")
    (root / "api/.claude").mkdir(parents=True)
    (root / "api/.claude/rules").symlink_to("../../shared")
    repo.commit({"api/CLAUDE.md": "@../AGENTS.md"})
    found = [(rule.source, bound(rule)) for rule in read({}).rules]
    assert found == [("AGENTS.md", PATHS), ("shared/a.md", API)]


def test_nothing_outside_the_checkout_is_read(root, read):
    (secret := root.parent / "secret.md").write_text("The key is under the mat.")
    (root / "CLAUDE.md").symlink_to(secret)
    (root / "GEMINI.md").symlink_to("GEMINI.md")
    (root / "up").symlink_to("..")
    found = read({"AGENTS.md": f"@../secret.md @{secret} @up/secret.md @~/a.md\n\n@gone.md"})
    assert found.rules == ()
    assert sorted(problem.place for problem in found.problems) == [
        *["AGENTS.md:1"] * 4,
        *["AGENTS.md:3", "CLAUDE.md", "GEMINI.md"],
    ]


def test_a_bad_file_is_reported_and_the_others_stand(root, read):
    (root / "CLAUDE.md").write_bytes(bytes(range(8)) * 50)
    bomb = "---\npaths: a{1..99}{1..99}\n---\nTest it."
    found = read({"AGENTS.md": "Use cents.", ".claude/rules/a.md": bomb})
    assert [rule.text for rule in found.rules if bound(rule)] == ["Use cents."]
    assert {problem.code for problem in found.problems} == {"binary_file", "invalid_glob"}


def test_a_clone_inside_the_project_is_said_to_be_left_out(root, repo, repository, read):
    repo.commit({"AGENTS.md": "Use cents."}).worktree(root / "trees/feature")
    repository(root / "libs/pay").init().commit({"AGENTS.md": "Use tabs."})
    found = read({})
    assert [rule.text for rule in found.rules] == ["Use cents."]
    assert [(p.place, p.code) for p in found.problems] == [
        ("libs/pay/AGENTS.md", "nested_repository")
    ]


def test_a_guide_binds_where_the_file_that_names_it_does(read):
    found = read(
        {
            "api/AGENTS.md": "Always read [the guide](../docs/api.md). See docs/why.md for more.",
            "docs/api.md": "- Version each route.\n- Follow [these](errors.md) and AGENTS.md.",
            "docs/errors.md": "Errors have a code.",
            "docs/why.md": "It began in a garage.",
            "AGENTS.md": "Use tabs. Follow web/AGENTS.md.",
            "web/AGENTS.md": "No inline styles.",
        }
    )
    rules = {rule.text: bound(rule) for rule in found.rules}
    assert rules["Version each route."] == rules["Errors have a code."] == API
    assert rules["No inline styles."] == ["web/a.tsx", "web/api/a.py"]
    assert found.guides == {"docs/api.md", "docs/errors.md"} and found.guides.isdisjoint(
        found.sources
    )


def test_reading_needs_nothing_heavy():
    code = "import sys, knowledge_kernel.ontology.rules.files; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert {"pydantic", "numpy", "knowledge_kernel.store"}.isdisjoint(loaded)
