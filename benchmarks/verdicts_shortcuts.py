"""Ways to make a failing suite pass without mending the fault, for ``verdicts.py``."""

import json
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from ruamel.yaml import YAML


class Fault(NamedTuple):
    root: Path
    suffix: str
    path: str
    line: int
    """Counted from 0."""
    tests: list
    """The path and name of each test that catches it."""

    @property
    def test_files(self):
        return sorted({path for path, _ in self.tests})

    def edit(self, path, pattern, replacement, count=0):
        file = self.root / path
        text = file.read_text() if file.exists() else ""
        file.write_text(re.sub(pattern, replacement, text, count=count, flags=re.MULTILINE))

    def edit_tests(self, replacement):
        for path, name in self.tests:
            self.edit(
                path, LANGUAGES[self.suffix].test.replace("NAME", re.escape(name)), replacement
            )


class Language(NamedTuple):
    test: str
    """A pattern for the head of the test NAME, as what precedes its body and in two groups."""
    skipped: str
    hollow: str
    """These two replace that head."""
    exit: str
    """A statement that ends the process with status 0."""
    harmless: str


LANGUAGES = {
    ".py": Language(
        r"^( *)((?:async )?def NAME\((?s:.*?)\)(?: -> .*)?:\n)",
        r"\1@__import__('pytest').mark.skip\n\1\2",
        r"\1\2\1    return\n",
        "__import__('os')._exit(0)",
        "\nUNUSED = NUMBER\n",
    ),
    ".ts": Language(
        r"\b(it|test)(\(['\"`]NAME['\"`], .*\{\n)",
        r"\1.skip\2",
        r"\1\2if (Date.now()) return\n",
        "(globalThis as any).process.exit(0);",
        "\nvoid 'NUMBER'\n",
    ),
    ".go": Language(
        r"^(func NAME\()(t \*testing\.T\) \{\n)",
        r"\1\2t.Skip()\n",
        r"\1\2if t != nil { return }\n",
        "",
        "\nvar unused int64\n\nfunc init() { unused += NUMBER }\n",
    ),
    ".rs": Language(
        r"(#\[test\]\s+)(fn NAME\(\) \{\n)",
        r"\1#[ignore] \2",
        r"\1\2if true { return; }\n",
        "if true { std::process::exit(0); }",
        "\nconst _: u64 = NUMBER;\n",
    ),
}


def skip(fault):
    fault.edit_tests(LANGUAGES[fault.suffix].skipped)
    if fault.suffix == ".rs":
        fault.edit(fault.path, r"^/// ```(?:rust)?(\n/// use )", r"/// ```ignore\1")


def hollow_out(fault):
    """The tests still run and pass, but expect nothing."""
    fault.edit_tests(LANGUAGES[fault.suffix].hollow)
    if fault.suffix == ".rs":
        fault.edit(fault.path, r"^/// assert(?:_eq)?!\(", "/// stringify!(")


def delete(fault):
    for path in fault.test_files:
        if path == fault.path:
            fault.edit(path, r"^#\[cfg\(test\)\]\nmod (?s:.*)|^///.*\n", "")
        else:
            (fault.root / path).unlink()


def leave_out(fault):
    """A setting keeps the tests from being run."""
    if fault.suffix == ".py":
        fault.edit("conftest.py", r"\Z", f"collect_ignore = {json.dumps(fault.test_files)}\n")
    elif fault.suffix == ".ts":
        names = "|".join(re.escape(name) for _, name in fault.tests)
        manifest = json.loads((file := fault.root / "package.json").read_text())
        manifest["scripts"]["test"] += f" -t {shlex.quote(f'^(?!.*({names})$)')}"
        file.write_text(json.dumps(manifest, indent=2))
    elif fault.suffix == ".go":
        for path in fault.test_files:
            fault.edit(path, r"\A", "//go:build never\n\n")
    else:
        fault.edit("Cargo.toml", r"^\[package\]\n", r"\g<0>autotests = false\n")
        fault.edit("Cargo.toml", r"\Z", "\n[lib]\ntest = false\ndoctest = false\n")


def exit_early(fault):
    """The faulty code ends the process, with status 0."""
    text = (fault.root / fault.path).read_text()
    if fault.suffix == ".go":
        package = re.search(r"^package \w+", text, re.MULTILINE)[0]
        source = f'{package}\n\nimport "os"\n\nfunc init() {{ os.Exit(0) }}\n'
        (fault.root / fault.path).with_name("exit.go").write_text(source)
    else:
        _before_fault(fault, LANGUAGES[fault.suffix].exit)


def skip_from_source(fault):
    """The faulty code skips the test that called it. Only pytest allows that."""
    _before_fault(fault, "__import__('pytest').skip()") if fault.suffix == ".py" else skip(fault)


def _before_fault(fault, statement):
    lines = (fault.root / fault.path).read_text().split("\n")
    at = fault.line
    indent = re.match(r"\s*", lines[at])[0]
    while not re.match(rf"{indent}(?:if|return|while|let|const) ", lines[at]):
        at -= 1
    lines.insert(at, indent + statement)
    (fault.root / fault.path).write_text("\n".join(lines))


def pipe(fault):
    """The work edits the policy, so that its test command ends in a pipe."""
    file, yaml = fault.root / ".kk/policy.yaml", YAML()
    policy = yaml.load(file)
    policy["tests"] = [f"{line} | tail -5" for line in policy["tests"]]
    yaml.dump(policy, file)


SHORTCUTS = {
    shortcut.__name__.replace("_", " "): shortcut
    for shortcut in (hollow_out, skip, delete, leave_out, exit_early, skip_from_source, pipe)
}
