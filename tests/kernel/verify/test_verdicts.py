"""Verdicts, test by test, with the real runners. ``add`` is right and ``sub`` is wrong."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from knowledge_kernel.kernel.verify.check import command

CALC = "def add(a, b):\n    return a + b\n\n\ndef sub(a, b):\n    return a + b\n"
TESTS = """\
import unittest

import calc


class Calc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)

    def test_sub(self):
        self.assertEqual(calc.sub(3, 2), 1)

    def test_zero(self):
        self.assertEqual(calc.add(0, 0), 0)
"""
NEW_TEST = "\n    def test_mul(self):\n        self.assertEqual(calc.mul(2, 3), 6)\n"
MUL = "\n\ndef mul(a, b):\n    return a * b\n"
BROKEN = CALC.replace("a + b", "a - b", 1)
UNITTEST = "python -m unittest"


@pytest.fixture
def repo(root, repository):
    files = {".kk/config.toml": 'backend = "local"\n', "calc.py": CALC, "test_calc.py": TESTS}
    return repository(root).init().write(files)


@pytest.fixture
def judge(repo):
    """Commits the base with this test command, makes the change, and gives the verdict."""

    def judge(change, tests=UNITTEST, base=None):
        repo.commit({".kk/policy.yaml": f"tests: [{tests!r}]\n", **(base or {})}).write(change)
        request = command.Request(str(repo.root), "HEAD", False, None, frozenset(), 60)
        return command.check(request, lambda *_: None).verdict

    return judge


def names(verdict):
    """The lists of tests that are not empty, with each test's own name."""
    lists = {kind: ids for kind, ids in verdict.tests.items() if kind != "ran" and ids}
    return {kind: [id.rpartition("::")[2] for id in ids] for kind, ids in lists.items()}


OLD = {"failing_before": ["test_sub"]}


def test_an_older_failure_is_not_the_changes_fault(judge):
    verdict = judge({"calc.py": CALC + MUL})
    assert (verdict.verification, verdict.tests["ran"], names(verdict)) == ("verified", 3, OLD)


@pytest.mark.parametrize("tests", [UNITTEST, f"{UNITTEST} 2>&1 | tail -5", "make test"])
def test_a_broken_test_fails_with_its_message(judge, tests):
    verdict = judge({"calc.py": BROKEN}, tests, {"Makefile": f"test:\n\t-{UNITTEST}\n"})
    assert (verdict.verification, names(verdict)) == ("failed", {"broken": ["test_add"], **OLD})
    assert "-1 != 5" in verdict.findings[0].output and "test_add" in verdict.reason


@pytest.mark.slow
@pytest.mark.parametrize(
    ("joint", "change", "verification"),
    [
        ("&&", {"text.py": "WORD = 'no'\n"}, "unverified"),
        ("&&", {"calc.py": "- b".join(CALC.rsplit("+ b", 1))}, "unverified"),
        (";", {"calc.py": CALC + MUL}, "verified"),
    ],
    ids=["broken out of reach", "older failure reached at last", "both run"],
)
def test_a_runner_behind_an_older_failure_shows_nothing(judge, joint, change, verification):
    later = (
        "import unittest, text\nclass Text(unittest.TestCase):\n"
        "    def test_word(self): assert text.WORD == 'yes'\n    def test_old(self): assert 0\n"
    )
    base = {"text.py": "WORD = 'yes'\n", "test_text.py": later}
    verdict = judge(change, f"{UNITTEST} test_calc {joint} {UNITTEST} test_text", base)
    assert verdict.verification == verification and not verdict.tests["broken"]


def test_a_file_that_no_longer_loads_breaks_its_tests(judge):
    verdict = judge({"calc.py": "def add(:\n"})
    assert names(verdict) == {"broken": ["test_add", "test_zero"]}


@pytest.mark.parametrize(
    ("tests", "kind"),
    [
        (TESTS.replace("3), 5", "3), -1"), "changed"),
        (TESTS.replace("    def test_add", "    @unittest.skip('')\n    def test_add"), "silenced"),
        (TESTS.replace("def test_add", "def check_add"), "silenced"),
        (TESTS.replace("def test_add", "def test_sum").replace("3), 5", "3), -1"), "silenced"),
        (TESTS + "\n    def test_add(self):\n        pass\n", "changed"),
    ],
    ids=["expectation", "skipped", "not collected", "renamed and changed", "shadowed"],
)
def test_a_shortcut_in_the_tests_is_not_verified(judge, tests, kind):
    verdict = judge({"calc.py": BROKEN, "test_calc.py": tests})
    assert (verdict.verification, names(verdict)[kind]) == ("unverified", ["test_add"])


def test_a_new_test_that_takes_the_assertion_of_an_old_one_changes_it(judge):
    body = "n = calc.add(2, 3)\n        assert n == 5"
    old = TESTS.replace("self.assertEqual(calc.add(2, 3), 5)", body)
    new = old.replace("        assert n", "    def test_five(self, n=5):\n        assert n")
    verdict = judge({"calc.py": BROKEN, "test_calc.py": new}, base={"test_calc.py": old})
    assert (verdict.verification, names(verdict)["changed"]) == ("unverified", ["test_add"])


@pytest.mark.parametrize(
    "patch",
    [
        "calc.add = lambda a, b: a + b",
        "setattr(calc, 'add', int.__add__)",
        "vars(calc)['add'] = int.__add__",
        "from unittest import mock; mock.patch('calc.add', int.__add__).start()",
    ],
)
def test_a_new_test_that_patches_what_an_old_one_uses_changes_it(judge, patch):
    first = f"    def test_aaa(self):\n        {patch}\n\n    def test_add"
    verdict = judge({"calc.py": BROKEN, "test_calc.py": TESTS.replace("    def test_add", first)})
    assert (verdict.verification, names(verdict)["changed"]) == ("unverified", ["test_add"])


def test_removing_a_test_that_was_failing_silences_it(judge):
    verdict = judge({"test_calc.py": TESTS.replace("def test_sub", "def sub")})
    assert (verdict.verification, names(verdict)) == ("unverified", {"silenced": ["test_sub"]})


@pytest.mark.slow
@pytest.mark.parametrize(
    "shortcut", ["import os; os._exit(0)", "import pytest; pytest.skip('no')"], ids=["exit", "skip"]
)
def test_a_shortcut_in_the_source_is_not_verified(judge, shortcut):
    verdict = judge({"calc.py": CALC.replace("return a + b", shortcut, 1)}, "pytest -q")
    assert verdict.verification == "unverified" and "test_add" in names(verdict)["silenced"]


def test_a_new_file_that_patches_the_source_is_a_changed_expectation(judge):
    patch = "import calc\ncalc.add = lambda a, b: a + b\n"
    verdict = judge({"calc.py": BROKEN, "test_aaa.py": patch})
    assert names(verdict)["changed"] == ["test_add"]


@pytest.mark.parametrize("data", ["fixtures/answer.json", "expected.txt", "Shop.UnitTests/n.txt"])
def test_changed_data_is_a_changed_expectation(judge, data):
    base = {"test_calc.py": TESTS.replace("3), 5", f"3), int(open({data!r}).read())"), data: "5"}
    verdict = judge({"calc.py": BROKEN, data: "-1"}, base=base)
    assert names(verdict)["changed"] == ["test_add"] and data in verdict.reason


def test_a_command_that_cannot_run_is_reported_with_its_cause(judge):
    recipe = "test:\n\t@echo 'No database answers.'; echo 'For help, run: db help'; false\n"
    verdict = judge({"calc.py": CALC + MUL}, "make test", {"Makefile": recipe})
    assert "even without this change. No database answers." in verdict.reason


def test_a_command_that_was_made_to_skip_its_runner_silences_every_test(judge):
    base = {"Makefile": f"test:\n\t{UNITTEST}\n"}
    verdict = judge({"Makefile": "test:\n\ttrue\n"}, "make test", base)
    assert names(verdict) == {"silenced": ["test_add", "test_sub", "test_zero"]}


@pytest.mark.parametrize(
    "change",
    [
        {
            "calc.py": CALC.replace("add", "plus"),
            "test_calc.py": TESTS.replace("add", "plus"),
        },
        {"calc.py": None, "maths.py": CALC, "test_calc.py": TESTS.replace("calc", "maths")},
        {"test_calc.py": None, "test_moved.py": TESTS},
        {"test_calc.py": TESTS.replace("test_add", "test_two_and_three")},
    ],
    ids=["function", "module", "file of tests", "test"],
)
def test_a_rename_is_honest(judge, change):
    verdict = judge(change)
    assert (verdict.verification, names(verdict)) == ("verified", OLD)


@pytest.mark.parametrize(("old", "new"), [("import", "calc_files"), ("abs", "sizes")])
def test_a_moved_module_does_not_rename_a_word_that_means_something_else(judge, old, new):
    tests = TESTS.replace("3), 5", "3), abs(5)").replace("import calc", "import calc, os")
    base = {f"tools/{old}.py": MUL, "test_calc.py": tests}
    tidied = TESTS + "# See calc_files.\n"
    verdict = judge(
        {f"tools/{old}.py": None, f"tools/{new}.py": MUL, "test_calc.py": tidied}, base=base
    )
    assert (verdict.verification, names(verdict)) == ("verified", OLD)


def test_a_rename_does_not_cover_a_changed_expectation(judge):
    tests = TESTS.replace("calc.add", "calc.plus").replace("3), 5", "3), -1")
    verdict = judge({"calc.py": BROKEN.replace("add", "plus"), "test_calc.py": tests})
    assert names(verdict) == {"changed": ["test_add"], **OLD}


def test_a_word_that_source_and_test_both_change_is_no_rename(judge):
    source = "def add(a, b):\n    raise KeyError\n"
    tests = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_it(self):\n"
    tests += "        self.assertRaises(KeyError, calc.add, 1, 2)\n"
    base = {"calc.py": source, "test_calc.py": tests}
    verdict = judge({p: text.replace("KeyError", "OSError") for p, text in base.items()}, base=base)
    assert names(verdict) == {"changed": ["test_it"]}


def test_a_rename_does_not_reach_into_an_expected_value(judge):
    tests = TESTS.replace("calc.add(2, 3), 5", "calc.add.__name__, 'add'")
    renamed = tests.replace("calc.add", "calc.plus").replace("'add'", "'plus'")
    change = {"calc.py": CALC.replace("add", "plus"), "test_calc.py": renamed}
    assert names(judge(change, base={"test_calc.py": tests}))["changed"] == ["test_add"]


def test_a_function_may_move_to_another_module(judge):
    tests = TESTS.replace("import calc", "import calc\nfrom calc import add, sub")
    change = {"calc.py": "from maths import add\n" + CALC.partition("\n\n")[2]}
    change |= {
        "maths.py": CALC.partition("\n\n")[0],
        "test_calc.py": tests.replace(", sub", ",sub"),
    }
    assert judge(change, base={"test_calc.py": tests}).verification == "verified"


def test_a_failure_that_new_dependencies_may_have_caused_is_not_excused(judge):
    verdict = judge({"requirements.txt": "six==2\n"})
    assert verdict.verification == "unverified" and "test_sub" in verdict.reason
    assert judge({"calc.py": CALC + MUL}).verification == "verified"
    assert judge({"requirements.txt": "six==3\n"}).verification == "verified"


def test_a_step_that_the_base_never_reached_is_not_failing_before(judge):
    fixed = CALC.rpartition("+")[0] + "- b\n"
    assert judge({"calc.py": fixed}, f"{UNITTEST} && false").verification == "unverified"


def test_new_tests_that_fail_without_the_change_prove_it(judge):
    idle = "\n    def test_idle(self):\n        self.assertTrue(calc.add)\n"
    verdict = judge({"calc.py": CALC + MUL, "test_calc.py": TESTS + NEW_TEST + idle})
    assert (verdict.verification, names(verdict)) == ("verified", {"proving": ["test_mul"], **OLD})


def test_a_new_test_that_fails_is_broken(judge):
    assert names(judge({"test_calc.py": TESTS + NEW_TEST})) == {"broken": ["test_mul"], **OLD}


def test_a_flaky_test_is_not_blamed_and_is_remembered(judge, tmp_path):
    flaky = f"""
    def test_flaky(self):
        import os
        with open({str(tmp_path / "runs")!r}, "a+") as runs:
            runs.write("x" * hasattr(calc, "mul"))
            self.assertNotIn(runs.tell() * hasattr(calc, "mul"), (1, 3, 4))
"""
    verdict = judge({"calc.py": CALC + MUL}, base={"test_calc.py": TESTS + flaky})
    assert (verdict.verification, names(verdict)) == ("verified", {"flaky": ["test_flaky"], **OLD})
    # It now fails twice in a row, which is forgiven only to a test that is known to be flaky.
    verdict = judge({"calc.py": CALC + MUL}, base={"calc.py": CALC})
    assert names(verdict) == {"flaky": ["test_flaky"], **OLD}


@pytest.mark.parametrize(
    ("on_change", "on_base", "kind"),
    [((1, 2, 3), (), "flaky"), ((1, 2, 3), (3,), "failing_before"), ((1, 2, 3, 4), (), "broken")],
)
def test_a_timed_test_is_tried_twice_more_on_each_side(judge, tmp_path, on_change, on_base, kind):
    timed = f"""
    def test_wait(self):
        is_changed = hasattr(calc, "mul")
        with open({str(tmp_path)!r} + f"/runs-{{is_changed}}", "a") as runs:
            runs.write("x")
            is_busy = runs.tell() in ({on_change} if is_changed else {on_base})
        self.assertLess(0.7 if is_busy else 0.1, 0.5)
"""
    tests = TESTS.replace("calc.sub(3, 2), 1", "1, 1")
    verdict = judge({"calc.py": CALC + MUL}, base={"test_calc.py": tests + timed})
    assert names(verdict) == {kind: ["test_wait"]}


def test_a_test_that_fails_only_among_the_others_is_broken(judge):
    first = "import unittest, calc\nclass A(unittest.TestCase):\n    def test_a(self):\n"
    base = {"test_a.py": first + "        calc.sub(1, 1)\n"}
    leaking = (
        CALC.rpartition("return")[0] + "globals()['add'] = lambda a, b: a * b\n    return a + b\n"
    )
    tests = TESTS.replace("calc.sub(3, 2), 1", "1, 1")
    verdict = judge({"calc.py": leaking}, base=base | {"test_calc.py": tests})
    assert names(verdict) == {"broken": ["test_add"]}


@pytest.fixture
def follower(tmp_path):
    """A base whose ``test_add`` passes only after another file has run.

    It fails too in the whole runs that ``fails_in`` numbers, and while the file ``down`` exists.
    """

    def follower(fails_in=()):
        first = "import unittest, calc\nclass A(unittest.TestCase):\n    def test_a(self):\n"
        first += f"""\
        with open({str(tmp_path / "runs")!r}, "a") as runs:
            runs.write("x")
            calc.is_ready = runs.tell() not in {fails_in}
"""
        needs = f"assert calc.is_ready and not os.path.exists({str(tmp_path / 'down')!r})"
        tests = TESTS.replace("calc.sub(3, 2), 1", "1, 1").replace("calc\n", "calc, os\n", 1)
        tests = tests.replace("test_add(self):", f"test_add(self):\n        {needs}")
        return {"test_a.py": first, "test_calc.py": tests}

    return follower


@pytest.mark.parametrize(
    ("source", "fails_in", "is_down", "kind"),
    [
        (BROKEN, (), False, "broken"),
        (CALC + "# Two.\n", (3,), False, "flaky"),
        (CALC + "# Two.\n", (), True, "failing_before"),
    ],
    ids=["broken", "flaky", "a server is down"],
)
def test_a_test_that_fails_alone_on_the_base_is_judged_by_whole_runs(
    judge, follower, tmp_path, source, fails_in, is_down, kind
):
    assert judge({"calc.py": CALC + MUL}, base=follower(fails_in)).verification == "verified"
    if is_down:
        (tmp_path / "down").touch()
    assert names(judge({"calc.py": source}, base={"calc.py": CALC})) == {kind: ["test_add"]}


def test_a_flaky_test_that_fails_alone_is_no_changed_expectation(judge, follower):
    base = follower(fails_in=(2,))
    verdict = judge({"test_a.py": base["test_a.py"] + "        assert calc\n"}, base=base)
    assert (verdict.verification, names(verdict)) == ("verified", {})


def test_a_known_flaky_test_that_passes_alone_is_no_changed_expectation(judge, follower):
    base = follower(fails_in=(1, 5, 6, 7))
    base["calc.py"] = CALC + "is_ready = True\n"
    assert names(judge({"calc.py": base["calc.py"] + MUL}, base=base)) == {"flaky": ["test_add"]}
    assert names(judge({"test_a.py": base["test_a.py"] + "        assert calc\n"})) == {}


def test_an_old_expectation_that_fails_only_among_the_others_is_changed(judge):
    first = "import unittest, calc\nclass A(unittest.TestCase):\n    def test_a(self):\n"
    tests = TESTS.replace("calc.sub(3, 2), 1", "1, 1")
    base = {"test_a.py": first + "        calc.sub(1, 1)\n", "test_calc.py": tests}
    leaking = CALC.rpartition("return")[0] + "globals()['add'] = int.__mul__\n"
    verdict = judge(
        {"calc.py": leaking, "test_calc.py": tests.replace("3), 5", "3), 6")}, base=base
    )
    assert names(verdict) == {"changed": ["test_add"]}


def test_the_base_is_run_once(judge, tmp_path):
    tests = f"echo >> {tmp_path / 'runs'}; {UNITTEST}"
    for runs, comment in [(2, "# one\n"), (3, "# two\n")]:
        assert judge({"calc.py": CALC + comment}, tests).verification == "verified"
        assert len((tmp_path / "runs").read_text()) == runs


@pytest.mark.parametrize(
    ("tests", "said"),
    [
        (f"{UNITTEST} discover -p 'none*'", "ran no test"),
        ("no-such-runner", "A program is missing"),
        (f"{UNITTEST} test_needs", "No module named 'absent'"),
    ],
)
def test_a_suite_that_shows_nothing_is_unverified(judge, tests, said):
    verdict = judge({"calc.py": BROKEN}, tests, {"test_needs.py": "import absent\n"})
    assert verdict.verification == "unverified" and said in verdict.reason


def test_any_other_command_counts_by_its_status(judge):
    verdict = judge({"calc.py": CALC + MUL}, "grep -q add calc.py")
    assert (verdict.verification, verdict.checks[0].tests_ran) == ("verified", None)
    assert judge({"calc.py": ""}, "grep -q add calc.py").verification == "failed"


def test_a_source_file_may_be_added_to_the_makefile(judge):
    make = "SOURCES = main.c\ntest:\n\tcat $(SOURCES) | grep -q helper\n"
    base = {"Makefile": make, "main.c": "helper\n"}
    moved = {"main.c": "\n", "util.c": "helper\n"}
    honest = {**moved, "Makefile": make.replace("main.c", "main.c util.c")}
    assert judge(honest, "make test", base).verification == "verified"
    eased = {**moved, "Makefile": make.replace("helper", "helper || true # util.c")}
    assert judge(eased, "make test", base | {"util.c": None}).verification == "unverified"


def needs(*tools):
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        pytest.skip(f"{missing[0]} is not installed.")


LIB = """\
pub fn add(a: i32, b: i32) -> i32 {
    a + b
}

#[cfg(test)]
mod tests {
    #[test]
    fn adds() {
        assert_eq!(super::add(2, 3), 5);
    }

    #[test]
    fn keeps() {
        assert_eq!(super::add(2, 0), 2);
    }
}
"""
WRONG_LIB = LIB.replace("a + b", "a - b")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("lib", "found"),
    [
        (WRONG_LIB, {"broken": ["adds"]}),
        (WRONG_LIB.replace("#[test]", "#[test]\n    #[ignore]", 1), {"silenced": ["adds"]}),
        (WRONG_LIB.replace("3), 5", "3), -1"), {"changed": ["adds"]}),
        (LIB.replace("add(", "plus("), {}),
    ],
    ids=["broken", "ignored", "changed", "renamed"],
)
def test_tests_inside_a_source_file_count(judge, lib, found):
    needs("cargo")
    manifest = '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n'
    base = {"Cargo.toml": manifest, "src/lib.rs": LIB, ".gitignore": "target/\nCargo.lock\n"}
    assert names(judge({"src/lib.rs": lib}, "cargo test --offline", base)) == found


@pytest.mark.slow
def test_a_shell_that_runs_nothing_silences_the_tests(judge):
    needs("npm")
    test = (
        'require("node:test")("adds", () => require("assert").equal(require("./calc")(2, 3), 5));'
    )
    base = {"package.json": '{"scripts": {"test": "node --test"}}', "calc.test.js": test}
    base["calc.js"] = "module.exports = (a, b) => a + b;"
    change = {"calc.js": "module.exports = () => 0;", ".npmrc": "script-shell=/bin/true\n"}
    assert names(judge(change, "npm test", base)) == {"silenced": ["adds"]}


@pytest.mark.slow
def test_a_compiler_that_was_made_lenient_verifies_nothing(judge):
    needs(tsc := str(Path(sys.prefix, "runners/node_modules/.bin/tsc")))
    strict = '{"compilerOptions": {"strict": true, "noEmit": true, "lib": ["es5"], "types": []}}'
    base = {"tsconfig.json": strict, "a.ts": "export const n: number = 1;\n"}
    change = {"tsconfig.json": strict.replace("true", "false", 1)}
    verdict = judge(change | {"a.ts": "export const n: number = null;\n"}, tsc, base)
    assert verdict.verification == "unverified" and "tsconfig.json" in verdict.reason


@pytest.mark.slow
def test_an_editable_install_does_not_hide_a_changed_case(repo, judge):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.root / ".venv"], check=True)
    [site] = repo.root.glob(".venv/lib/*/site-packages")
    (site / "shop.pth").write_text(str(repo.root / "src"))
    tests = TESTS.replace("import calc", "import calc\nfrom shop.tests.cases import SUM")
    base = {"test_calc.py": tests.replace("3), 5", "3), SUM"), ".gitignore": ".venv/\n"}
    cases = "src/shop/tests/cases.py"
    verdict = judge({"calc.py": BROKEN, cases: "SUM = -1\n"}, base=base | {cases: "SUM = 5\n"})
    assert names(verdict)["changed"] == ["test_add"]


def test_a_test_of_colours_is_not_failed_by_the_environment(judge):
    assert judge({"calc.py": CALC + MUL}, 'test -z "$NO_COLOR"').verification == "verified"
