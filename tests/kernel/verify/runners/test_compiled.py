import os

import pytest

from knowledge_kernel.kernel.verify.runners import repeat_command

pytestmark = pytest.mark.slow
GO_TESTS = """\
package calc
import "testing"
func TestAdd(t *testing.T) {
    t.Run("two and three", func(t *testing.T) { if Add(2, 3) != 5 { t.Error("not \\"five\\"") } })
}
func TestZero(t *testing.T) { print("half a line"); if Add(2, 0) != 2 { t.Fail() } }
func TestLater(t *testing.T) { t.Skip() }
"""
GO_ADD = "package calc\nfunc Add(a, b int) int { return a %s b }\n"
GO = {
    "go.mod": "module example.com/calc/v2\ngo 1.18\n",
    "calc.go": GO_ADD % "-",
    "calc_test.go": GO_TESTS,
    "good/calc.go": GO_ADD % "+",
    "good/calc_test.go": GO_TESTS,
    "broken/calc_test.go": GO_TESTS,
    "untested/calc.go": GO_ADD % "+",
}


def test_go(suite, needs):
    needs("go")
    line = "go test -failfast ./..."
    assert suite.write(GO).run(line) == {
        ".::TestAdd": "failed",
        ".::TestAdd/two_and_three": "failed",
        ".::TestZero": "passed",
        ".::TestLater": "skipped",
        "good::TestAdd": "passed",
        "good::TestAdd/two_and_three": "passed",
        "good::TestZero": "passed",
        "good::TestLater": "skipped",
        "broken": "failed",
    }
    failed = suite.tests[".::TestAdd/two_and_three"]
    assert (failed.name, failed.path) == ("TestAdd", "calc_test.go")
    assert failed.message == 'calc_test.go:4: not "five"'
    assert "undefined: Add" in suite.tests["broken"].message
    assert suite.finished and not suite.outcome.passed
    assert failed.message in suite.outcome.stdout and "TestZero" not in suite.outcome.stdout
    assert set(suite.run(line, only=["good::TestZero"])) == {
        ".::TestZero",
        "good::TestZero",
        "broken",
    }
    assert suite.run(repeat_command(line, suite.tests["good::TestZero"])) == {
        "good::TestZero": "passed"
    }
    assert suite.run("go test ./untested") == {}
    assert suite.run("go vet ./untested") is None
    suite.write({"good/exit.go": 'package calc\nimport "os"\nfunc init() { os.Exit(0) }\n'})
    assert suite.run("go test ./good") == {} and not suite.finished


def test_go_runs_again_what_its_cache_cannot_vouch_for(suite, needs):
    needs("go")
    test = """\
package calc
import ("os/exec"; "testing")
func TestScript(t *testing.T) { if exec.Command("sh", "check.sh").Run() != nil { t.Fail() } }
"""
    suite.write({"go.mod": GO["go.mod"], "script_test.go": test, "check.sh": "true"})
    assert suite.run("go test .") == {".::TestScript": "passed"}
    assert suite.write({"check.sh": "false"}).run("go test .") == {".::TestScript": "failed"}


RUST_ADD = """\
/// ```
/// assert_eq!(calc::math::add(2, 0), 2);
/// ```
pub fn add(a: i32, b: i32) -> i32 { a - b }
#[cfg(test)]
mod tests {
    #[test] fn adds() { assert_eq!(super::add(2, 3), 5); }
    #[test] #[ignore = "later"] fn waits() {}
    #[test] #[should_panic] fn panics() { panic!() }
}
"""
RUST = {
    "Cargo.toml": '[workspace]\nmembers = ["calc"]\nresolver = "2"\n',
    "calc/Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "calc/src/lib.rs": "pub mod math;\n",
    "calc/src/math.rs": RUST_ADD,
    "calc/tests/api.rs": "#[test] fn adds() { assert_eq!(calc::math::add(0, 0), 0); }\n",
}


def test_cargo(suite, needs):
    needs("cargo")
    line, failing = "cargo test -q --offline", "calc/src/lib.rs::math::tests::adds"
    expected = {
        failing: "failed",
        "calc/src/lib.rs::math::tests::waits": "skipped",
        "calc/src/lib.rs::math::tests::panics": "passed",
        "calc/tests/api.rs::adds": "passed",
        "calc::doc::calc/src/math.rs::math::add": "passed",
    }
    assert suite.write(RUST).run(f"{line} -- --nocapture --test-threads 1") == expected
    assert suite.write({"calc/src/math.rs": "\n" + RUST_ADD}).run(line) == expected
    failed = suite.tests[failing]
    assert (failed.name, failed.path) == ("adds", "calc/src/math.rs")
    assert "left: -1" in failed.message and suite.finished
    assert {test.rpartition("::")[2] for test in suite.run(line, only=[failing])} <= {"adds", "add"}
    assert suite.run(repeat_command(line, failed)) == {failing: "failed"}
    suite.write({"calc/src/math.rs": RUST_ADD.replace("a - b", "std::process::exit(0)")}).run(line)
    assert not suite.finished
    assert suite.write({"calc/src/math.rs": "fn ("}).run(line) == {"cargo": "failed"}
    assert "src/math.rs" in suite.tests["cargo"].message


JAVA_TESTS = """\
package shop;
import org.junit.*;
public class CalcTest {
    @Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }
    @Test public void keeps() { Assert.assertEquals(2, Calc.add(2, 0)); }
    @Test @Ignore public void waits() {}
}
"""
CALC = "src/main/java/shop/Calc.java"
JAVA = {
    CALC: "package shop; class Calc { static int add(int a, int b) { return a - b; } }",
    "src/test/java/shop/CalcTest.java": JAVA_TESTS,
    "pom.xml": """\
<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency>
<groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
</dependency></dependencies></project>
""",
    "build.gradle": """\
apply plugin: "java"
dependencies {
    add(configurations.findByName("testImplementation") ? "testImplementation" : "testCompile",
        files("/usr/share/java/junit4.jar", "/usr/share/java/hamcrest.jar"))
}
""",
    "gradlew": '#!/bin/sh\nexec /usr/bin/gradle "$@"\n',
}
STALE = '<testsuite><testcase classname="shop.GoneTest" name="gone"/></testsuite>'


@pytest.mark.parametrize(
    ("program", "line"),
    [
        ("mvn", "mvn -q -o -Dmaven.repo.local=/usr/share/maven-repo test"),
        ("gradle", "./gradlew --offline --no-daemon -g .home test"),
    ],
    ids=["maven", "gradle"],
)
def test_java(suite, needs, program, line):
    needs(program, "/usr/share/maven-repo/org/apache/maven/surefire")
    stale = "target/surefire-reports/TEST-shop.GoneTest.xml"
    os.utime(suite.write(JAVA | {stale: STALE}).root / stale, (1, 1))
    expected = {
        ".::shop.CalcTest::adds": "failed",
        ".::shop.CalcTest::keeps": "passed",
        ".::shop.CalcTest::waits": "skipped",
    }
    assert suite.run(line) == expected and suite.finished
    failed = suite.tests[".::shop.CalcTest::adds"]
    assert (failed.name, failed.path) == ("adds", "src/test/java/shop/CalcTest.java")
    assert "expected:<5> but was:<-1>" in failed.message
    suite.write({CALC: JAVA[CALC].replace("a - b", "a + b")}).run(line)
    # The second time, Gradle finds nothing to do.
    assert suite.run(line) == expected | {failed.id: "passed"}
    assert suite.write({CALC: "class {"}).run(line) == {CALC: "failed"}
