"""Reading each kind of report that a runner leaves."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from .results import RawReport, Report, Status, TestResult, merged, numbered

# The line with which shim.sh ends the report of a program that it saw exit.
_EXIT = re.compile(r"^kk:exit (\d+)$", re.MULTILINE)
_COLOUR = re.compile(r"\x1b(?:\[[\d;]*m|\(B)")


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """The lines that are JSON objects. A runner that was killed may have written half of one."""
    for line in text.split("\n"):
        if line.startswith("{"):
            with suppress(ValueError):
                yield json.loads(line)


def _has_failed(raw: RawReport) -> bool:
    return any(status != "0" for status in _EXIT.findall(raw.text))


def read_lines(raw: RawReport) -> Report:
    """The JSON lines of our own plug-ins: one for each result, and one at the end."""
    results: list[TestResult] = []
    finished = died = False
    for row in _objects(raw.text):
        if "finished" in row:
            finished = row["finished"]
        elif "died" in row:
            died = True
        else:
            path, message = raw.relative(row.get("file")), _COLOUR.sub("", row.get("message", ""))
            parts = [path or "", *row["titles"]]
            results.append(raw.result(parts, row["name"], path, row["status"], message))
    return Report(results, finished and not died)


def read_titled_lines(raw: RawReport) -> Report:
    """The same for JavaScript, where nothing keeps two tests from having one title."""
    report = read_lines(raw)
    return report._replace(results=numbered(report.results))


def read_pytest(raw: RawReport) -> Report:
    """Our plug-in's lines, or pytest's JUnit XML where a command kept the plug-in from loading."""
    return read_junit(raw) if raw.text.startswith("kk:") else read_lines(raw)


def read_junit(raw: RawReport) -> Report:
    """One file of JUnit XML after a line that says where it lay, or the log of a build."""
    from junitparser import JUnitXml, JUnitXmlError

    header, _, xml = raw.text.partition("\n")
    if not header.startswith("kk:xml "):
        return _read_build_log(raw)
    place = header.removeprefix("kk:xml ")
    folder = raw.relative(re.split(r"/(?:target|build)/(?!.*/(?:target|build)/)", place)[0]) or "."
    results: list[TestResult] = []
    try:
        suites: Any = JUnitXml.fromstring(xml.encode())  # pyright: ignore[reportUnknownMemberType]
    except (SyntaxError, JUnitXmlError):
        return Report([], finished=False)
    for case in (case for suite in suites for case in suite):
        status: Status = "skipped" if case.is_skipped else "passed" if case.is_passed else "failed"
        message = "\n".join(entry.text or entry.message or "" for entry in case.result)
        owner, title = case.classname or "", case.name or ""
        if raw.runner == "pytest":
            parts, name, path = _pytest_case(raw, folder, owner, title)
        else:
            title = title.removesuffix("()")
            parts, name = [folder, owner, title], re.split(r"[\[({]", title)[0].strip() or title
            path = _java_file(raw, folder, owner)
        if name or status == "failed":
            results.append(raw.result(parts, name, path, status, message))
    return Report(numbered(results), finished=True)


def _pytest_case(
    raw: RawReport, folder: str, owner: str, title: str
) -> tuple[list[str], str, str | None]:
    """``owner`` is the file's dotted path and then its classes. A file that failed has none."""
    names = (owner or title).split(".")
    rest, name = ([title], title.partition("[")[0]) if owner else ([], "")
    for length in range(len(names), 0, -1):
        for start in (folder, "."):
            path = posixpath.normpath(f"{start}/{'/'.join(names[:length])}.py")
            if (raw.root / path).is_file():
                return [path, *names[length:], *rest], name, path
    return [folder, *names, *rest], name, None


def _java_file(raw: RawReport, module: str, owner: str) -> str | None:
    stem = owner.partition("$")[0].replace(".", "/")
    for language, suffix in (("java", "java"), ("kotlin", "kt"), ("groovy", "groovy")):
        path = posixpath.normpath(f"{module}/src/test/{language}/{stem}.{suffix}")
        with suppress(OSError):
            if (raw.root / path).is_file():
                return path
    return None


def _read_build_log(raw: RawReport) -> Report:
    """The tests are in reports of their own. The log shows what kept them from running."""
    text = _COLOUR.sub("", raw.text)
    errors = re.findall(r"^(?:\[ERROR\] |e: )?(/.+?\.(?:java|kt)):(?:\[?\d+).*", text, re.MULTILINE)
    results: list[TestResult] = []
    if _has_failed(raw) and re.search("Compilation (?:failure|failed|error)", text):
        for file in dict.fromkeys(errors or [""]):
            path = raw.relative(file)
            message = "\n".join(line for line in text.split("\n") if file in line)
            results.append(raw.result([path or ""], "", path, "failed", message))
    crashed = re.search("forked VM terminated|'Gradle Test Executor \\d+' finished with", text)
    return Report(results, _EXIT.search(text) is not None and not crashed)


_GO_STATUS: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_GO_FRAME = re.compile(r"\s*(?:=== [A-Z]+ |--- [A-Z]+: )")


def read_go(raw: RawReport) -> Report:
    """The events of ``go test -json``, with the modules and test functions that the shim noted."""
    modules = {m[1]: m[2] for m in re.finditer(r"^kk:module (\S+) (.*)", raw.text, re.MULTILINE)}
    files: dict[tuple[str, str], str] = {}
    for file, name in re.findall(r"^(/.*_test\.go):func (\w+)", raw.text, re.MULTILINE):
        if path := raw.relative(file):
            files[posixpath.dirname(path) or ".", name] = path

    def folder_of(package: str) -> str:
        holding = [module for module in modules if f"{package}/".startswith(f"{module}/")]
        if module := max(holding, key=len, default=None):
            return raw.relative(modules[module] + package.removeprefix(module)) or package
        return package

    output: dict[tuple[str, str], list[str]] = defaultdict(list)
    statuses: dict[tuple[str, str], Status | None] = {}
    for event in _objects(raw.text):
        key = (event.get("Package", ""), event.get("Test", ""))
        if event["Action"] in ("output", "build-output"):
            output[key].extend([] if _GO_FRAME.match(event["Output"]) else [event["Output"]])
        elif event["Action"] in ("run", *_GO_STATUS) and statuses.get(key) != "failed":
            statuses[key] = _GO_STATUS.get(event["Action"])
    # Before Go 1.24, a package that does not compile is reported outside the JSON.
    for package in re.findall(r"^FAIL\s+(\S+) \[\w+ failed\]", raw.text, re.MULTILINE):
        statuses[package, ""] = "failed"

    results: list[TestResult] = []
    finished = _EXIT.search(raw.text) is not None
    for (package, test), status in statuses.items():
        if test and not test.startswith("Benchmark"):
            folder, name = folder_of(package), test.partition("/")[0]
            path, message = files.get((folder, name)), "".join(output[package, test])
            # Before Go 1.20, a test that prints half a line hides its result from the JSON.
            if said := re.search(rf"--- (PASS|FAIL|SKIP): {re.escape(test)} \(", message):
                status = status or _GO_STATUS[said[1].lower()]
            finished &= status is not None
            # A test that never ended was running when its process died or timed out.
            results.append(raw.result([folder, test], name, path, status or "failed", message))
    explained = {result.id.partition("::")[0] for result in results if result.status == "failed"}
    errors = "".join(output["", ""]) + raw.text.partition("\nkk:stderr\n")[2]
    errors = _EXIT.sub("", errors)
    for (package, test), status in statuses.items():
        if not test and status == "failed" and folder_of(package) not in explained:
            message = errors + "".join(output[package, ""])
            results.append(raw.result([folder_of(package)], "", None, "failed", message))
        elif not test and status == "passed":
            finished &= "PASS\n" in output[package, ""]
    if _has_failed(raw) and not statuses:
        results.append(raw.result([], "", None, "failed", errors))
    return Report(results, finished)


_CARGO_TARGET = re.compile(r"^ +(?:Running .*\((.+)\)|Doc-tests (\S+))$", re.MULTILINE)
_CARGO_TEST = re.compile(
    r"^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ignored|FAILED|ok|)",
    re.MULTILINE,
)
_CARGO_DOCTEST = re.compile(r"(.+?) - (?:(.*) )?\(line (\d+)\)")


def read_cargo(raw: RawReport) -> Report:
    """What ``cargo test`` prints, since Rust's test harness has no stable JSON."""
    text = _COLOUR.sub("", raw.text)
    building, *sections = _CARGO_TARGET.split(text)
    sources = {
        posixpath.basename(row["executable"]): row["target"]["src_path"]
        for row in _objects(building)
        if row.get("executable")
    }
    results: list[TestResult] = []
    finished = _EXIT.search(text) is not None
    for program, crate, output in zip(sections[::3], sections[1::3], sections[2::3], strict=True):
        if re.search(r"^running \d+ tests?$", output, re.MULTILINE):
            finished &= "\ntest result: " in output
        if crate:
            results += _doctests(raw, crate, output)
        else:
            target = raw.relative(sources.get(posixpath.basename(program))) or ""
            for test, status, message in _cargo_tests(output):
                *modules, name = test.split("::")
                path = _rust_file(raw, target, modules) if target else None
                results.append(raw.result([target, test], name, path, status, message))
    if _has_failed(raw) and not sections:
        message = "\n".join(line for line in building.split("\n") if line[:1] != "{")
        message = _EXIT.sub("", message[max(message.find("error"), 0) :])
        results.append(raw.result([], "", None, "failed", message))
    return Report(merged(results), finished)


def _cargo_tests(output: str) -> Iterator[tuple[str, Status, str]]:
    # With --nocapture a test's own output may stand where its status belongs.
    listed = re.findall(r"^failures:\n((?: {4}.*\n)+)", output, re.MULTILINE)
    failed = {line.strip() for line in "".join(listed).split("\n")}
    printed = re.split(r"^(?:---- (.+) stdout ----|failures:)$", output, flags=re.MULTILINE)
    messages = dict(zip(printed[1::2], printed[2::2], strict=True))
    for test, word in _CARGO_TEST.findall(output):
        if word == "FAILED" or test in failed:
            yield test, "failed", messages.get(test, "")
        elif word or "\ntest result: " in output:
            yield test, "skipped" if word == "ignored" else "passed", ""


def _doctests(raw: RawReport, crate: str, output: str) -> list[TestResult]:
    """Their line numbers only give their order, since any edit above them changes those."""
    found: list[tuple[int, TestResult]] = []
    for test, status, message in _cargo_tests(output):
        if match := _CARGO_DOCTEST.fullmatch(test):
            file, item = posixpath.normpath(match[1]), match[2] or crate
            path = file if (raw.root / file).is_file() else None
            name = item.rpartition("::")[2]
            result = raw.result([crate, "doc", file, item], name, path, status, message)
            found.append((int(match[3]), result))
    return numbered(result for _, result in sorted(found, key=lambda pair: pair[0]))


def _rust_file(raw: RawReport, target: str, modules: list[str]) -> str:
    """The file of the innermost of these modules that has one."""
    path, folder = target, posixpath.dirname(target)
    for module in modules:
        folder = posixpath.join(folder, module.removeprefix("r#"))
        candidates = (f"{folder}.rs", f"{folder}/mod.rs")
        path = next((file for file in candidates if (raw.root / file).is_file()), path)
    return path
