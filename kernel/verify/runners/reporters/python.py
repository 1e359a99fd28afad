"""Reports the results of pytest and unittest. The project's Python loads it as ``sitecustomize``.

That Python may be as old as 3.7, and has none of our packages.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from typing import Any

# Importing pathlib would slow down the start of every Python.
# ruff: noqa: PTH100, PTH108, PTH110, PTH118, PTH119, PTH120, PTH123
HERE = os.path.dirname(os.path.abspath(__file__))
EXCHANGE = os.path.dirname(HERE)
VARIABLES = ("PATH", "PYTHONPATH", "NODE_OPTIONS", "PYTEST_ADDOPTS", "TOX_OVERRIDE", "KK_EXCHANGE")


def is_wanted() -> bool:
    """False inside a run that is being reported, whose tests may start runners of their own."""
    return os.environ.get("KK_EXCHANGE") == EXCHANGE


def hide(*names: str) -> None:
    """Take what start.sh added out of these environment variables."""
    import re

    ours = rf'(--\w+=")?{re.escape(EXCHANGE)}[\w$./]*"?[: ]?|[\w.]+pass_env\+=(KK_|PYT)\w+;?'
    for name in names:
        value = re.sub(ours, "", os.environ.pop(name, ""))
        if value:
            os.environ[name] = value


class Report:
    """One start of a runner. While it is open, the tests see the environment without us."""

    def __init__(self, runner: str) -> None:
        import json

        # Tests may replace any of these with a mock.
        self._encode, self._write, self._pid = json.JSONEncoder().encode, os.write, os.getpid()
        self._path = f"{EXCHANGE}/reports/{runner}.{os.urandom(6).hex()}"
        self._open, self._close, self._getpid = os.open, os.close, os.getpid
        self._environment = {name: os.environ[name] for name in VARIABLES if name in os.environ}
        self._append("")
        self.only: set[str] | None = None
        if os.path.exists(f"{EXCHANGE}/only/{runner}"):
            with open(f"{EXCHANGE}/root") as root, open(f"{EXCHANGE}/only/{runner}") as only:
                folder = root.read()[:-1]
                self.only = {os.path.realpath(f"{folder}/{line[:-1]}") for line in only}
        hide(*VARIABLES)

    def selects(self, file: str) -> bool:
        return self.only is None or os.path.realpath(file) in self.only

    def leaves_out(self, path: Any) -> bool | None:
        """Whether no chosen file is at or below the path. None lets other plug-ins decide."""
        if self.only is None or os.path.basename(str(path)) == "__init__.py":
            return None
        start = os.path.realpath(str(path)) + os.sep
        return None if any(f"{file}{os.sep}".startswith(start) for file in self.only) else True

    def add(self, file: str, titles: list[str], name: str, status: str, message: str = "") -> None:
        row = {"file": file, "titles": titles, "name": name, "status": status, "message": message}
        self._append(self._encode(row) + "\n")

    def close(self, finished: bool = True) -> None:
        self._append(self._encode({"finished": finished}) + "\n")
        os.environ.update(self._environment)

    def discard(self) -> None:
        self.close()
        os.unlink(self._path)

    def _append(self, text: str) -> None:
        # The file is not kept open, since a test may close every descriptor, or fork.
        if self._getpid() == self._pid:
            file = self._open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
            self._write(file, text.encode())
            self._close(file)


def watch_pytest(module: Any) -> None:
    hide("PYTEST_ADDOPTS")
    make_config = module.get_config

    class Plugin:
        report: Any = None
        config: Any = None
        finished = False

        @module.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_load_initial_conftests(self, early_config: Any) -> Generator[None, Any]:
            self.report, self.config = Report("pytest"), early_config
            early_config.add_cleanup(self.close)
            error = (yield).excinfo
            if error and isinstance(error[1], module.ConftestImportFailure):
                self.report.add(str(error[1].path), [], "", "failed", str(error[1]))
                self.finished = True
                self.report.close()

        def close(self) -> None:
            if getattr(self.config.option, "version", 0) or getattr(self.config.option, "help", 0):
                self.report.discard()
            else:
                self.report.close(self.finished)

        @module.hookimpl(tryfirst=True)
        def pytest_configure(self, config: Any) -> None:
            # One failure must not hide what the other tests do.
            if config.option.maxfail and hasattr(config, "invocation_params"):
                # The workers of xdist read the arguments anew.
                given = config.invocation_params
                object.__setattr__(given, "args", (*given.args, "--maxfail=0"))
            config.option.maxfail = 0
            config.option.continue_on_collection_errors = True
            coverage = config.pluginmanager.getplugin("_cov")
            if coverage and self.report.only is not None:
                coverage.options.cov_fail_under = 0
            # The workers of xdist would not know which tests were chosen.
            if self.report.only is not None and getattr(config.option, "dist", "no") != "no":
                config.option.dist, config.option.tx = "no", []

        def pytest_sessionstart(self) -> None:
            self.finished = True

        def pytest_keyboard_interrupt(self) -> None:
            self.finished = False

        def pytest_internalerror(self) -> None:
            self.finished = False

        # Collecting a large suite takes longer than running a few of its files.
        if getattr(sys.modules["_pytest"], "version_tuple", (0,))[0] >= 7:

            def pytest_ignore_collect(self, collection_path: Any) -> bool | None:
                return self.report.leaves_out(collection_path)

        def pytest_collection_modifyitems(self, items: list[Any]) -> None:
            items[:] = [item for item in items if self.report.selects(self.file(item))]

        def pytest_sessionfinish(self, session: Any) -> None:
            # Having none of the chosen tests must not stop the commands that follow.
            if self.report.only is not None and session.exitstatus == 5:
                session.exitstatus = 0

        def pytest_collectreport(self, report: Any) -> None:
            if report.failed:
                self.report.add(self.file(report), [], "", "failed", self.message(report))

        def pytest_runtest_logreport(self, report: Any) -> None:
            status = report.outcome
            if status == "passed" and hasattr(report, "wasxfail"):
                status = "skipped"
            # A subtest that passed says nothing of the test around it.
            counts = report.when == "call" and not hasattr(report, "context")
            if status in ("failed", "skipped") or (status == "passed" and counts):
                title = report.nodeid.partition("::")[2] or os.path.basename(report.nodeid)
                name = title.partition("[")[0].partition("@")[0].rpartition("::")[2]
                self.report.add(self.file(report), [title], name, status, self.message(report))

        def file(self, node: Any) -> str:
            root = getattr(self.config, "rootpath", None) or self.config.rootdir
            return os.path.join(str(root), node.nodeid.partition("::")[0])

        def message(self, report: Any) -> str:
            crash = getattr(report.longrepr, "reprcrash", None)
            if crash:
                # The crash may lie inside unittest, whose frames the traceback leaves out.
                entries = getattr(report.longrepr.reprtraceback, "reprentries", None) or [None]
                place = getattr(entries[-1], "reprfileloc", None) or crash
                return f"{crash.message}\n{place.path}:{place.lineno}"
            return report.longreprtext if report.failed else ""

    def get_config(*args: Any, **options: Any) -> Any:
        config = make_config(*args, **options)
        if is_wanted():
            config.pluginmanager.register(Plugin(), "kk-report")
        return config

    module.get_config = get_config


def watch_unittest(unittest: Any) -> None:
    import traceback

    create_tests, run = unittest.TestProgram.createTests, unittest.TextTestRunner.run
    outcomes = {
        "addSuccess": "passed",
        "addSkip": "skipped",
        "addExpectedFailure": "skipped",
        "addUnexpectedSuccess": "failed",
        "addFailure": "failed",
        "addError": "failed",
        "addSubTest": "failed",
    }

    def file_of(module: str) -> str:
        file = getattr(sys.modules.get(module), "__file__", None)
        files = [f"{folder or '.'}/{module.replace('.', '/')}.py" for folder in sys.path]
        file = file or next(filter(os.path.exists, files), "")
        return os.path.abspath(file) if file else ""

    def describe(test: Any) -> tuple[str, list[str], str]:
        """The test's file, titles and name."""
        test = getattr(test, "test_case", test)
        if type(test).__module__ == "unittest.loader":
            file = file_of(test._testMethodName)
            return file, [] if file else [test._testMethodName], ""
        if not isinstance(test, unittest.TestCase):
            # A failed set-up, such as "setUpClass (tests.test_calc.TestCalc)".
            owner = str(test).partition("(")[2][:-1]
            file = file_of(owner) or file_of(owner.rpartition(".")[0])
            return file, [str(test)], ""
        if hasattr(test, "_dt_test"):
            return test._dt_test.filename or "", [test.id()], test.id()
        name = test.id().rpartition(".")[2]
        return file_of(type(test).__module__), [type(test).__qualname__, name], name

    def record(report: Report, result: Any, method: str) -> None:
        original = getattr(result, method)

        def recording(test: Any, *details: Any) -> Any:
            error, status = details[-1] if details else "", outcomes[method]
            file, titles, name = describe(test)
            if error is not None and (name or status == "failed"):
                failed = error and status == "failed"
                message = result._exc_info_to_string(error, test) if failed else ""
                report.add(file, titles, name, status, message)
            return original(test, *details)

        setattr(result, method, recording)

    def narrow(report: Report, suite: Any) -> bool:
        if not isinstance(suite, unittest.TestSuite):
            return report.selects(describe(suite)[0])
        suite._tests = [test for test in suite._tests if narrow(report, test)]
        return True

    def reported_create_tests(program: Any, *args: Any, **options: Any) -> Any:
        if not is_wanted():
            return create_tests(program, *args, **options)
        # Importing the tests may end the process, so it has a report of its own.
        report = Report("unittest")
        try:
            create_tests(program, *args, **options)
        except Exception:
            report.add("", [], "", "failed", traceback.format_exc())
            report.close()
            raise
        return report.discard()

    def reported_run(runner: Any, test: Any) -> Any:
        if not is_wanted():
            return run(runner, test)
        report, make_result = Report("unittest"), runner._makeResult

        def make_recorded_result() -> Any:
            result = make_result()
            for method in outcomes:
                record(report, result, method)
            return result

        # Python 3.12 fails a run of no tests, which would stop the commands that follow.
        if report.only:
            narrow(report, test)
        runner.failfast, runner._makeResult = False, make_recorded_result
        result = run(runner, test)
        del runner._makeResult
        report.close()
        return result

    unittest.TestProgram.createTests = reported_create_tests
    unittest.TextTestRunner.run = reported_run


class Watcher:
    """An import hook that prepares a runner just after the project has imported it."""

    waiting = {"_pytest.config": watch_pytest, "unittest": watch_unittest}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.waiting:
            return None
        from importlib.machinery import PathFinder

        spec: Any = PathFinder.find_spec(name, path)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            execute = spec.loader.exec_module

            def execute_and_watch(module: Any) -> None:
                execute(module)
                self.waiting[name](module)

            spec.loader.exec_module = execute_and_watch
        return spec


def load_hidden_sitecustomize() -> None:
    """Leave the search path, and load the module of this name that we stood before."""
    sys.path[:] = [folder for folder in sys.path if folder != HERE]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        if error.name != "sitecustomize":
            raise
    finally:
        sys.modules.setdefault("sitecustomize", ours)


if __name__ == "sitecustomize":
    if is_wanted():
        sys.meta_path.insert(0, Watcher())
    load_hidden_sitecustomize()
