"""The plugin that selects pytest's tests and reports their results. It uses only hooks that pytest 2.2 had."""

from __future__ import absolute_import

import os
import re

from .events import text
from .selection import Case
from .tracebacks import clip, describe

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .session import Session  # noqa: F401

#: pytest's exit codes for a run that stopped short.
STOPPED = {2: "pytest was interrupted", 3: "pytest met an internal error", 4: "pytest rejected its arguments"}
#: The exceptions that only pytest's own report explains.
OPAQUE = ("FixtureLookupError", "FuncargLookupError")
OPAQUE_DOCTEST = ("DocTestFailure", "MultipleDoctestFailures", "UnexpectedException")
PATH_PARAMETER = re.compile(r"\[/(?!/)[^*]*/([^/*]*\])$")


class Reporter(object):
    def __init__(self, session):
        # type: (Session) -> None
        self._session = session
        self._items = []  # type: list[Any]
        self._cases = {}  # type: dict[str, Case]
        self._files = {}  # type: dict[str, str]
        self._current = None  # type: Case | None
        self._outcome, self._message, self._raised = "", "", ""
        self._rootdir = session.cwd
        self._crash = ""

    def pytest_sessionstart(self, session):
        # type: (Any) -> None
        self._session.running = True
        config = session.config
        self._rootdir = str(getattr(config, "rootpath", None) or getattr(config, "rootdir", None) or os.getcwd())

    def _case(self, nodeid, item=None):
        # type: (str, Any) -> Case
        """Node ids start at pytest's root folder, which depends on its arguments. Ours start at the working folder."""
        path, separator, rest = text(nodeid).partition("::")
        if path not in self._files:
            self._files[path] = os.path.relpath(os.path.join(self._rootdir, path), self._session.cwd)
        return Case(self._files[path] + separator + rest, self._files[path], item, self._spell)

    def _spell(self, case):
        # type: (Case) -> list[str]
        """How the official log parsers spell a test: they split at spaces, and some rewrite parameters."""
        session, plain = self._session, case.id.replace("::()", "")
        from_root = os.path.relpath(os.path.join(session.cwd, case.file), session.root) + plain[len(case.file) :]
        buttons = plain.replace("MouseButton.LEFT", "1").replace("MouseButton.RIGHT", "3")
        names = [plain, from_root, buttons, " ".join(plain.split()), text(getattr(case.test, "nodeid", ""))]
        names += [name.split()[0] for name in (case.id, plain, buttons)]
        names.append(PATH_PARAMETER.sub(r"[/\1", plain.split()[0]))
        return names + ([plain.split("::")[-1]] if session.runner == "sympy" else [])

    def pytest_collectreport(self, report):
        # type: (Any) -> None
        if report.failed or report.skipped:
            case = self._case(report.nodeid)
            if report.failed:
                self._session.collect_error(case.id, case.file, clip(report.longrepr))
            else:
                self._session.skipped_file(case.id, case.file, _skip_reason(report))

    def pytest_collection_finish(self, session):
        # type: (Any) -> None
        self._items = getattr(session, "items", [])
        chosen = self._session.select([self._case(item.nodeid, item) for item in self._items])
        self._cases = {case.test.nodeid: case for case in chosen}
        self._items[:] = [case.test for case in chosen]
        if hasattr(session, "testscollected") and chosen:
            session.testscollected = len(chosen)

    def pytest_runtest_logstart(self, nodeid):
        # type: (str) -> None
        case = self._cases.get(nodeid) or self._case(nodeid)
        # The same test again is a plugin's retry, which replaces the earlier attempt.
        if self._current is not None and self._current.id != case.id:
            self._report()
        self._current, self._outcome, self._message, self._raised = case, "", "", ""
        self._session.start(case)

    def pytest_runtest_makereport(self, call):
        # type: (Any) -> None
        info = call.excinfo
        is_told = info is not None and info.type.__name__ not in OPAQUE + OPAQUE_DOCTEST + ("Skipped", "SkipTest")
        self._raised = describe(info._excinfo) if is_told else ""

    def pytest_runtest_logreport(self, report):
        # type: (Any) -> None
        if self._current is None:
            self.pytest_runtest_logstart(report.nodeid)
        is_subtest = hasattr(report, "context")
        if self._outcome in ("failed", "errored"):
            pass  # The first failure is the cause.
        elif hasattr(report, "wasxfail") or _is_old_xfail(report):
            self._outcome = "passed"
        elif report.failed:
            self._outcome = "failed" if report.when == "call" else "errored"
            self._message = self._raised or clip(report.longrepr)
        elif report.skipped and not is_subtest:
            self._outcome, self._message = "skipped", _skip_reason(report)
        elif report.passed and report.when == "call" and not is_subtest:
            self._outcome = "passed"
        if report.when == "teardown" and self._outcome:
            self._report()

    def _report(self):
        # type: () -> None
        case, self._current = self._current, None
        if case is not None:
            self._session.result(case, self._outcome or "errored", self._message)
        # pytest has torn fixtures down for the sake of the next test, so that one must not give way to another.
        for dropped in self._session.over_budget(spare=1):
            self._items.remove(dropped.test)

    def pytest_internalerror(self, excrepr):
        # type: (Any) -> None
        self._crash = clip(excrepr)

    def pytest_sessionfinish(self, session, exitstatus):
        # type: (Any, int) -> None
        if self._current is not None and self._outcome:
            self._report()
        halted = "a plugin stopped pytest" if getattr(session, "shouldfail", False) else None
        self._session.summary(self._crash or STOPPED.get(int(exitstatus)) or halted)


def _is_old_xfail(report):
    # type: (Any) -> bool
    """Before 2.3, pytest kept the reason for an expected failure among the keywords."""
    return isinstance(report.keywords.get("xfail"), str)


def _skip_reason(report):
    # type: (Any) -> str
    reason = text(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return reason.replace("Skipped: ", "", 1)[:1000]
