"""Which rules an edit, a command or a prompt may break, and what is no rule at all."""

import pytest

from knowledge_kernel.ontology.rules.acts import Act, concerns
from knowledge_kernel.ontology.rules.clauses import is_description, restates
from knowledge_kernel.ontology.rules.guides import guides_named
from knowledge_kernel.ontology.rules.rule import Rule
from knowledge_kernel.ontology.rules.wording import read_wording

EXAMPLES = "Close what you open.\n```go\n// WRONG\npool.Take(n)\n// RIGHT\npool.With(n, f)\n```"


@pytest.mark.parametrize(
    ("rule", "path", "breaking", "harmless"),
    [
        (
            "No, we never use unittest.mock here",
            "a.py",
            "from unittest import mock",
            "import unittest",
        ),
        ("Never use `print`; use the logger.", "a.py", "print(total)", "# print the total"),
        ("No print statements", "a.py", "print(total)", "blueprint(total)"),
        ("Use httpx instead of requests.", "a.py", "import requests", "import httpx"),
        ("Prefer `pathlib` over `os.path`.", "a.py", "os.path.join(a, b)", "pathlib.Path(a)"),
        ("Never: Call `eval()` or use `exec()`", "a.py", "exec(code)", "execute(code)"),
        ("`pickle` is forbidden.", "a.py", "pickle.loads(data)", "json.loads(data)"),
        ("Banned libraries: lodash, moment", "a.ts", "import m from 'moment'", "// one moment"),
        ("No `console.*` in the server", "a.ts", "console.warn(x)", "const console = 1"),
        ("Use `===`, not `==`.", "a.js", "if (a == b) {", "if (a === b) {"),
        ("Never write `SELECT *`.", "a.sql", "SELECT * FROM t", "SELECT id FROM t"),
        ("Write `X | None`, not `Optional`.", "a.py", "a: Optional[int]", "# Optional, as it is"),
        ("Use `now(UTC)`, never `now()`.", "a.py", "at = now()", "at = now(UTC)"),
        ("Never log tokens or passwords.", "a.py", "logger.info(password)", "check(password)"),
        ("Never use floats for money.", "a.py", "price = float(text)", "price = int(text)"),
        ("You used `mock`. We never use it.", "a.py", "import mock", "import json"),
        ("We never use moment.js here.", "a.ts", "import m from 'moment'", "import d from 'dayjs'"),
        ("No `Impl` suffix.", "a.go", "type cartImpl struct {", "type cart struct {"),
        ("Never use `any` in TypeScript.", "a.ts", "let x: any", "let x: unknown"),
        ("Avoid `any`.", "a.ts", "function f(x: any) {", "if (any(items)) {"),
        ("Keep imports at the top of the file.", "a.py", "    import json", "import json"),
        ("Catch specific exceptions.", "a.py", "except Exception:", "except KeyError:"),
        (
            "Never import `expect` from vitest.",
            "a.ts",
            "import { expect } from 'vitest'",
            "expect(1)",
        ),
        ("Create `HttpPool` objects only at start-up.", "a.py", "p = HttpPool()", "p: HttpPool"),
        ("Always call `t.Parallel()` in tests.", "a.go", "func TestA(t *T) {", "func sum() {"),
        (EXAMPLES, "a.go", "c := pool.Take(2)", "pool.With(2, f)"),
        ("Write Acme Cloud, not `AcmeCloud`.", "a.md", "AcmeCloud is fast.", "Acme Cloud is fast."),
        ("`print()` is fine, but never `input()`.", "a.py", "input()", "print(1)"),
        ("Never call `logger.error`.", "a.py", "self.logger.error(x)", "logger.info(error)"),
        ("Never use `os.path`.", "a.py", "from os import path", "os.chdir(path)"),
        ("Always pass a timeout to http.get", "a.py", "http.get(a)", "http.get(a,\n timeout=3)"),
        ("Use `errors.As` with a guarded return.", "a.go", None, "errors.As(err, &e)"),
        ("Never pass a body to http.get", "a.py", None, "http.get(a)"),
        ("Never call `http.get` without a timeout", "a.py", "http.get(a)", "http.get(timeout=1)"),
        ("Always call sh.run with check=True", "a.py", "sh.run(a)", "sh.run(a, check=True)"),
        ("Use `encoding=` with `open()`.", "a.py", "open(a)\nopen(encoding=b)", "open(encoding=b)"),
        ("We cache it to avoid `load()` calls.", "a.py", None, "load()"),
    ],
)
def test_an_edit_is_matched_by_what_it_writes(rule, path, breaking, harmless):
    assert not breaking or concerns(rule, Act.edit(path, breaking))
    assert not concerns(rule, Act.edit(path, harmless))


@pytest.mark.parametrize(
    ("rule", "banned"),
    [
        ("Never edit generated files.", "api/generated/client.ts"),
        ("Never edit the files in generated/ by hand", "generated/a.ts"),
        ("Do not touch `vendor/`.", "vendor/left/pad.ts"),
        ("`api/schema.ts` is built by a script, so do not edit it.", "api/schema.ts"),
        ("Name tests `.test.ts`, not `.spec.ts`.", "api/cart.spec.ts"),
    ],
)
def test_an_edit_is_matched_by_its_path(rule, banned):
    assert concerns(rule, Act.edit(banned, ""))
    assert not concerns(rule, Act.edit("api/generate.ts", ""))


@pytest.mark.parametrize(
    ("rule", "breaking", "harmless"),
    [
        ("always use pnpm, not npm", "cd web && npm i", "pnpm install"),
        ("Use `uv`, never `pip install`.", "python -m pip install six", "uv add six"),
        ("We only use pnpm here.", "npm install", "pip install six"),
        ("don't push to main", "git -C shop push origin main", "git log main"),
        ("Never force-push.", "git push --force", "git commit -m 'never force-push'"),
        ("Never commit with `--no-verify`.", "git commit --no-verify", "git status"),
        ("Run `make lint` before committing.", "git commit -m x", "make lint"),
        ("Run tests with `uv run pytest`.", "pytest -q", "uv run pytest -q"),
        ("`pytest` needs the database up.", "python -m pytest", "grep pytest Makefile"),
        ("Avoid `make test` between edits.", "make test", "make build"),
        ("Never run `rm -rf`.", "sudo rm -rf build", "ls -rf"),
        ("Use `rg`, never `grep`.", "grep -r total .", "rg total"),
        ("Never use `find` on the share; find a better way.", "find /mnt", "cat find.txt"),
    ],
)
def test_a_command_is_matched_by_what_it_runs(rule, breaking, harmless):
    assert concerns(rule, Act.command(breaking))
    assert not concerns(rule, Act.command(harmless))


def test_a_rule_may_quote_a_space():
    assert not concerns("Use ` ` between words.", Act.command("npm install"))


@pytest.mark.parametrize(
    ("rule", "prompt"),
    [
        ("Commit messages are in the imperative.", "commit this"),
        ("Run `make lint` before committing.", "ok, commit and push"),
        ("A pull request needs a changeset.", "open a PR"),
        ("Run the tests with `-x`.", "run the tests"),
        ("Refunds are rounded down.", "Round refunds to the nearest cent"),
    ],
)
def test_a_prompt_is_matched_by_its_deed_or_its_subject(rule, prompt):
    assert concerns(rule, Act.prompt(prompt))
    assert not concerns(rule, Act.prompt("yes, go on"))
    assert not concerns("Never log user content (prompts, commit messages).", Act.prompt(prompt))


def stated(markdown):
    wording = read_wording(markdown)
    [(line, text)] = wording.rules
    return Rule("id", text, "AGENTS.md", line, lead=wording.leads.get(line, 0))


@pytest.mark.parametrize(
    ("markdown", "describes"),
    [
        ("This repository contains the shop's API.", True),
        ("The project uses `pytest` and `ruff`.", True),
        ("- `billing/` - invoices and refunds", True),
        ("## Architecture\n\nOrders flow through a queue.", True),
        ("| Folder | Job |\n| - | - |\n| api | Routes |", True),
        ("## Architecture\n\nHandlers must not open a connection.", False),
        ("- `api/schema.ts` - generated, do not edit", False),
        ("Every route has a contract test.", False),
        ("Money is kept in whole cents.", False),
        ("Niemals auf main pushen.", False),
    ],
)
def test_a_description_is_not_a_rule(markdown, describes):
    assert is_description(stated(markdown)) == describes


@pytest.mark.parametrize(
    ("other", "is_restated"),
    [
        ("## Python\n\n- **NEVER** call `print()` in handlers, as it blocks.", True),
        ("Never call `input()` in handlers.", False),
        ("Use `print()` in handlers.", False),
    ],
)
def test_a_restatement_forbids_the_same_code(other, is_restated):
    assert restates(stated("Do not use `print` in handlers."), stated(other)) == is_restated


def test_the_opposite_is_no_restatement():
    assert restates(stated("Indent with tabs."), stated("Always indent using tabs."))
    assert not restates(stated("Use tabs, not spaces."), stated("Use spaces, not tabs."))


@pytest.mark.parametrize(
    ("item", "is_guide"),
    [
        ("Always read [the guide](docs/a.md) before you write code.", True),
        ("Follow `docs/a.md`.", True),
        ("See docs/a.md for the coding conventions.", True),
        ("Our style rules are in [docs/a.md](docs/a.md#top).", True),
        ("docs/a.md must be followed.", True),
        ("Check these when working in an area: **[Tests](docs/a.md)**: for tests", True),
        ("See [the design](docs/a.md) for details.", False),
        ("Read docs/a.md for the background.", False),
        ("Do not follow docs/a.md.", False),
        ("Update docs/a.md when you add a command.", False),
        ("Follow https://example.com/docs/a.md.", False),
    ],
)
def test_a_guide_is_one_that_agents_are_told_to_follow(item, is_guide):
    assert list(guides_named(item)) == ["docs/a.md"] * is_guide
