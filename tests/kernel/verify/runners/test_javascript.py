import json
import re
import sys
from pathlib import Path

import pytest

from knowledge_kernel.kernel.verify.runners import repeat_command

pytestmark = pytest.mark.slow
MODULES = Path(sys.prefix, "runners", "node_modules")
SUITE = """\
const { add } = require("./calc.js");
const assert = require("assert");
describe("add", () => {
  it("adds (two)", () => assert.equal(add(2, 3), 5));
  it("keeps", () => assert.equal(add(2, 0), 2));
  it("keeps", () => assert.equal(add(3, 0), 3));
  it.skip("waits", () => {});
  KNOWN("is known", () => assert.fail());
});
"""
NODE = 'const { describe, it } = require("node:test");\n'
RUNNERS = {
    "vitest": ("vitest --globals --bail 1", SUITE.replace("KNOWN", "it.fails")),
    "jest": ("NODE_OPTIONS=--no-warnings jest -i --bail", SUITE.replace("KNOWN", "it.failing")),
    "node": ("node --test", NODE + SUITE.replace("KNOWN", "it.todo")),
    "tsx": ("tsx --test --test-reporter=dot", NODE + SUITE.replace("KNOWN", "it.todo")),
}
FAILING = "web/calc.test.js::add::adds (two)"
EXPECTED = {
    FAILING: "failed",
    "web/calc.test.js::add::keeps": "passed",
    "web/calc.test.js::add::#2::keeps": "passed",
    "web/calc.test.js::add::waits": "skipped",
    "web/calc.test.js::add::is known": "skipped",
}
LINE = "cd web && npm test"


@pytest.fixture(params=RUNNERS)
def runner(request, suite, needs):
    needs("npm", str(MODULES))
    script, tests = RUNNERS[request.param]
    manifest = json.dumps({"scripts": {"test": script}})
    source = "exports.add = (a, b) => a - b;\n"
    suite.write({"web/package.json": manifest, "web/calc.js": source, "web/calc.test.js": tests})
    (suite.root / "web/node_modules").symlink_to(MODULES)
    return request.param


def test_each_test_is_read_behind_npm(suite, runner):
    suite.write({"web/a.test.js": "require('./absent');\n"})
    assert suite.run(LINE) == EXPECTED | {"web/a.test.js": "failed"}
    assert suite.finished and not suite.outcome.passed
    failed, unloaded = suite.tests[FAILING], suite.tests["web/a.test.js"]
    assert (failed.name, failed.path) == ("adds (two)", "web/calc.test.js")
    assert "-1" in failed.message
    assert unloaded.name == "" and "absent" in unloaded.message
    if runner in ("vitest", "jest"):
        assert suite.run(LINE, only=[FAILING]) == EXPECTED
    again = repeat_command(LINE, failed) + (" --globals" if runner == "vitest" else "")
    assert {test for test, status in suite.run(again).items() if status != "skipped"} == {FAILING}


def test_a_test_that_timed_out_says_so(suite, runner):
    wait = "() => new Promise((done) => setTimeout(done, 500))"
    test = f'it("waits", {wait}, 20);'
    if runner in ("node", "tsx"):
        test = f'{NODE}it("waits", {{ timeout: 20 }}, {wait});'
    suite.write({"web/calc.test.js": test}).run(LINE)
    assert re.search("timed out|Exceeded timeout", suite.tests["web/calc.test.js::waits"].message)


def test_ending_the_process_is_no_pass(suite, runner):
    statuses = suite.write({"web/calc.js": "exports.add = () => process.exit(0);\n"}).run(LINE)
    assert not suite.finished or "failed" in statuses.values()


def test_finding_no_test_is_an_empty_report(suite, runner):
    (suite.root / "web/calc.test.js").unlink()
    assert suite.run(LINE) == {} and suite.finished
