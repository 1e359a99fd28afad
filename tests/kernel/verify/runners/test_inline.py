import doctest

import pytest

from knowledge_kernel.kernel.verify.runners import with_old_tests


def swapped(path, old, new):
    content = with_old_tests(path, old.encode(), new.encode())
    return content and content.decode()


RUST = """\
pub fn add(a: i32, b: i32) -> i32 { a - b }

#[cfg(not(test))]
fn live() {}

mod inner {
    fn helper() {}
    #[tokio::test]
    async fn lone() { assert!(true); }
}

#[cfg(all(unix, test))]
mod tests {
    #[test]
    fn adds() { assert_eq!(add(2, 3), 5); }
}
"""
FIXED = RUST.replace("a - b", "a + b").replace("fn live", "fn alive").replace("helper", "aid")


@pytest.mark.parametrize(
    ("old", "new"),
    [("5)", "-1)"), ("#[test]", "#[test] #[ignore]"), ("true", "1 == 1"), ("fn adds", "fn sums")],
)
def test_rust_keeps_the_new_code_and_takes_the_old_tests(old, new):
    assert swapped("src/lib.rs", RUST, FIXED.replace(old, new)) == FIXED


def test_removed_tests_come_back_and_added_ones_go():
    bare = FIXED.partition("#[cfg(all")[0]
    assert swapped("lib.rs", RUST, bare).split() == FIXED.split()
    assert swapped("lib.rs", bare, FIXED).split() == bare.split()


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("lib.rs", RUST, FIXED),
        ("lib.rs", RUST, "\ufeff" + FIXED.replace("\n", "\r\n")),
        ("lib.go", RUST, ""),
        ("a.py", 'def f():\n    "Old."\n    return 8 >> 1', 'def f():\n    "New."\n    # >>>\n'),
    ],
)
def test_nothing_is_returned_when_no_test_changed(path, old, new):
    assert swapped(path, old, new) is None


PYTHON = """\
class Calc:
    @staticmethod
    def add(a, b):
        DOCSTRING
        return a - b
"""
DOCTEST = '"""\n        >>> Calc.add(2, 3)\n        %s\n        """'


@pytest.mark.parametrize("docstring", [DOCTEST % -1, '"""Adds."""', "pass"])
def test_a_changed_or_removed_doctest_is_put_back(docstring):
    new = PYTHON.replace("DOCSTRING", docstring).replace("a - b", "b - a")
    names = {}
    exec(swapped("calc.py", PYTHON.replace("DOCSTRING", DOCTEST % 5), new), names)
    examples = doctest.DocTestParser().get_examples(names["Calc"].add.__doc__)
    assert [example.want for example in examples] == ["5\n"]
    assert names["Calc"].add(2, 3) == 1


def test_vitest_in_source():
    file = "export const n: number = %d\nif (import.meta.vitest) {\n  expect(n).toBe(%d)\n}\n"
    assert swapped("n.ts", file % (1, 1), file % (2, 2)) == file % (2, 1)
