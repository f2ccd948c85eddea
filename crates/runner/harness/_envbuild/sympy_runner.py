"""sympy's own runner. It finds a file's tests only as it runs them, so it is driven twice: to collect, then to run."""

from __future__ import absolute_import

import os
import random
from functools import partial

from .events import text
from .locate import files_holding
from .patching import around
from .selection import Case, in_folder
from .tracebacks import describe

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .session import Session  # noqa: F401

OUTCOMES = {
    "test_pass": "passed",
    "test_xfail": "passed",
    "test_xpass": "passed",
    "test_skip": "skipped",
    "test_fail": "failed",
    "test_exception": "errored",
}


class Timeout(Exception):
    """This runner survives only an `Exception`."""


def hook(session, module):
    # type: (Session, Any) -> None
    if not hasattr(module, "SymPyTests"):
        return
    # The runner takes False to mean that it must do the work in this process.
    module.run_in_subprocess_with_hash_randomization = lambda *args, **named: False

    def test(original, runner, *args, **named):
        # type: (Any, Any, *Any, **Any) -> Any
        if session.running:
            return original(runner, *args, **named)
        return Run(session, runner).drive(lambda: original(runner, *args, **named))

    around(module.SymPyTests, "test", test)


class Run(object):
    def __init__(self, session, runner):
        # type: (Session, Any) -> None
        self._session = session
        self._runner = runner
        self._attribute = "_testfiles" if hasattr(runner, "_testfiles") else "_tests"
        self._file = ""
        self._found = []  # type: list[Case]
        self._chosen = {}  # type: dict[str, Case]
        self._current = None  # type: Case | None

    def drive(self, run):
        # type: (Any) -> Any
        session, runner = self._session, self._runner
        session.running, session.timeout = True, Timeout
        around(runner, "test_file", self._enter)
        files, matches, reporter = self._narrow(getattr(runner, self._attribute)), runner.matches, runner._reporter

        setattr(runner, self._attribute, files)
        runner.matches, runner._reporter = partial(self._collect, matches), Collecting(self._import_error)
        run()
        self._chosen = {case.id: case for case in session.select(self._found)}

        needed = {case.file for case in self._chosen.values()}
        setattr(runner, self._attribute, [file for file in files if self._relative(file) in needed])
        runner.matches, runner._reporter = lambda function: self._case(function).id in self._chosen, reporter
        around(reporter, "entering_test", self._start)
        for name, outcome in OUTCOMES.items():
            around(reporter, name, partial(self._finish, outcome))
        random.seed(0)
        passed = run()
        session.summary()
        return passed

    def _narrow(self, files):
        # type: (list[str]) -> list[str]
        """For ids, the files that may hold them. The official spelling of a test is its bare name."""
        session = self._session
        if session.mode != "ids":
            return files
        given = [in_folder(name, session.root, session.cwd).partition("::")[0] for name in session.wanted.ids]
        names = ["def %s(" % name for name in given if not os.path.exists(name)]
        named = {file for holders in files_holding(names, files).values() for file in holders}
        paths = tuple(os.path.abspath(path) + "/" for path in given)
        return [file for file in files if file in named or (os.path.abspath(file) + "/").startswith(paths)]

    def _relative(self, file):
        # type: (str) -> str
        return text(os.path.relpath(file, self._session.cwd))

    def _enter(self, original, file, *args, **named):
        # type: (Any, str, *Any, **Any) -> Any
        self._file = self._relative(file)
        try:
            return original(file, *args, **named)
        except Exception:
            self._session.collect_error(self._file, self._file, describe())

    def _import_error(self, file, exc_info):
        # type: (str, Any) -> None
        if exc_info[0].__name__ == "Skipped":
            self._session.skipped_file(self._file, self._file, exc_info[1])
        else:
            self._session.collect_error(self._file, self._file, describe(exc_info))

    def _case(self, function):
        # type: (Any) -> Case
        name = text(function.__name__)
        return Case("%s::%s" % (self._file, name), self._file, None, lambda case: [name])

    def _collect(self, matches, function):
        # type: (Any, Any) -> bool
        if matches(function):
            self._found.append(self._case(function))
        return False

    def _start(self, original, function):
        # type: (Any, Any) -> Any
        self._current = self._case(function)
        self._session.start(self._current)
        return original(function)

    def _finish(self, outcome, original, *args, **named):
        # type: (str, Any, *Any, **Any) -> Any
        case, self._current = self._current, None
        if case is not None:
            detail = args[0] if args and args[0] is not None and outcome != "passed" else ""
            self._session.result(case, outcome, describe(detail) if isinstance(detail, tuple) else text(detail))
            # The runner has already listed this file's tests, so it is spared.
            spare = sum(other.file == case.file for other in self._chosen.values())
            for dropped in self._session.over_budget(spare):
                self._chosen.pop(dropped.id, None)
        return original(*args, **named)


class Collecting(object):
    """A reporter that prints nothing, and hears only of files that do not import."""

    def __init__(self, import_error):
        # type: (Any) -> None
        self.import_error = import_error

    def __getattr__(self, name):
        # type: (str) -> Any
        return lambda *args, **named: True
