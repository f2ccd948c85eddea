"""Listens on the result object of a unittest-style runner, which goes on printing as it always does."""

from __future__ import absolute_import

import re
import sys
from functools import partial

from .events import text
from .patching import around
from .suites import is_skip
from .tracebacks import describe, describe_failure

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .selection import Case  # noqa: F401
    from .session import Session  # noqa: F401
    from .suites import Selection  # noqa: F401

FIXTURE = re.compile(r"setUp(?:Class|Module) \((.*)\)$")


class Watcher(object):
    def __init__(self, session, selection):
        # type: (Session, Selection) -> None
        self._session = session
        self._selection = selection
        self._result = None  # type: Any
        self._current = None  # type: Case | None
        self._outcome, self._message = "", ""
        self._reported = set()  # type: set[str]

    def watch(self, result):
        # type: (Any) -> Any
        self._result = result
        result.failfast = False
        listeners = {
            "startTest": self._start,
            "stopTest": self._stop,
            "addSuccess": self._passed,
            "addExpectedFailure": self._passed,
            "addUnexpectedSuccess": self._unexpected_success,
            "addFailure": partial(self._raised, "failed"),
            "addError": partial(self._raised, "errored"),
            "addSkip": self._skipped,
            "addSubTest": self._subtest,
        }  # type: dict[str, Any]
        # A script may run several suites into one result object; only the latest watcher is told.
        is_new = not hasattr(result, "envbuild_listeners")
        result.envbuild_listeners = listeners
        for name in listeners:
            if is_new and hasattr(result, name):
                around(result, name, partial(_tell, result, name))
        return result

    def was_stopped(self):
        # type: () -> bool
        return bool(getattr(self._result, "shouldStop", False))

    def _start(self, test):
        # type: (Any) -> None
        self._current, self._outcome, self._message = self._selection.case(test), "", ""
        self._session.start(self._current)

    def _stop(self, test):
        # type: (Any) -> None
        case, self._current = self._current, None
        if case is not None:
            self._report(case, self._outcome or "skipped", self._message)
        for dropped in self._session.over_budget():
            self._selection.drop(dropped)

    def _report(self, case, outcome, message):
        # type: (Case, str, str) -> None
        self._reported.add(case.id)
        self._session.result(case, outcome, message)

    def _record(self, test, outcome, message=""):
        # type: (Any, str, str) -> None
        if self._current is None:
            for case in self._stopped_by(test) or [self._selection.case(test)]:
                self._report(case, outcome, message)
        elif self._outcome not in ("failed", "errored"):
            self._outcome, self._message = outcome, message

    def _stopped_by(self, holder):
        # type: (Any) -> list[Case]
        """The tests that will never start, if `holder` stands for the set-up of their class, module or package."""
        fixture = FIXTURE.match(text(getattr(holder, "description", "")))
        if fixture:
            scope = fixture.group(1)
        elif getattr(holder, "error_context", None) == "setup":
            context = holder.context
            scope = ".".join(getattr(context, name) for name in ("__module__", "__name__") if hasattr(context, name))
        else:
            return []
        cases = self._selection.cases
        return [case for case in cases if case.id.startswith(scope + ".") and case.id not in self._reported]

    def _passed(self, test, *_):
        # type: (Any, *Any) -> None
        self._record(test, "passed")

    def _unexpected_success(self, test, *_):
        # type: (Any, *Any) -> None
        if sys.version_info < (3,):
            self._record(test, "passed")
        else:
            self._record(test, "failed", "unexpected success")

    def _skipped(self, test, reason="", *_):
        # type: (Any, Any, *Any) -> None
        # From Python 3.11, a test with a skipped subtest reports no success of its own.
        is_subtest = hasattr(test, "test_case")
        self._record(test, "passed" if is_subtest else "skipped", "" if is_subtest else text(reason)[:1000])

    def _raised(self, outcome, test, error, *_):
        # type: (str, Any, Any, *Any) -> None
        if not isinstance(error, tuple):
            self._record(test, outcome, describe_failure(error))
        elif is_skip(error[0]):
            self._skipped(test, error[1])
        else:
            self._record(test, outcome, describe(error))

    def _subtest(self, test, subtest, error):
        # type: (Any, Any, Any) -> None
        if error is not None:
            self._raised("failed", test, error)


def _tell(result, name, original, *args, **named):
    # type: (Any, str, Any, *Any, **Any) -> Any
    result.envbuild_listeners[name](*(args + tuple(named.values())))
    return original(*args, **named)
