"""Reads a tree of unittest-style suites, and prunes it to the selected tests."""

from __future__ import absolute_import

import os
import sys
import unittest

from .events import text
from .selection import Case
from .tracebacks import clip, describe, describe_failure

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .session import Session  # noqa: F401

#: The classes by which unittest's loaders stand in for what they could not load.
STAND_INS = ("_FailedTest", "ModuleImportFailure", "LoadTestsFailure", "ModuleSkipped")


class Selection(object):
    """Pruning keeps the tree's shape, on which the fixtures of nose and of custom suites depend."""

    def __init__(self, session, suite):
        # type: (Session, Any) -> None
        self._session = session
        self._files = {}  # type: dict[str, str]
        self._parents = {}  # type: dict[Case, Any]
        found = []  # type: list[Case]
        tree = self._read(suite, found) if _is_suite(suite) else None
        self.cases = session.select(found, [case for case in found if hasattr(case.test, "generator_id")])
        if tree is not None:
            self._prune(tree, set(self.cases))

    def _read(self, suite, found):
        # type: (Any, list[Case]) -> tuple[Any, list[Any]]
        children = []  # type: list[Any]
        for test in suite:
            if _is_suite(test):
                children.append(self._read(test, found))
            elif test is not None and not self._reports_failed_load(test):
                found.append(self.case(test))
                children.append(found[-1])
        return suite, children

    def _prune(self, tree, chosen):
        # type: (tuple[Any, list[Any]], set[Case]) -> bool
        suite, children = tree
        kept = []
        for child in children:
            if isinstance(child, Case) and child in chosen:
                kept.append(child.test)
                self._parents[child] = suite
            elif isinstance(child, tuple) and self._prune(child, chosen):
                kept.append(child[0])
        suite._tests = kept
        if hasattr(suite, "_precache"):
            suite.test_generator = None  # nose would go on to the generator that made the tests.
        return bool(kept)

    def drop(self, case):
        # type: (Case) -> None
        """Takes a test out while its suite may be running, so an empty suite holds its place."""
        suite = self._parents[case]
        tests = suite._precache if hasattr(suite, "_precache") else suite._tests
        for index, test in enumerate(tests):
            if test is case.test or getattr(test, "_originalTest", None) is case.test:
                tests[index] = unittest.TestSuite()

    def case(self, test):
        # type: (Any) -> Case
        id = text(getattr(test, "generator_id", None) or _call(test, "id") or test)
        return Case(id, self._file(id.split("(")[0].rpartition(".")[0]), test, _spell)

    def _file(self, scope):
        # type: (str) -> str
        """The file of the module that a dotted name starts with."""
        if scope not in self._files:
            path = getattr(sys.modules.get(scope), "__file__", None)
            if path:
                self._files[scope] = text(os.path.relpath(os.path.splitext(path)[0] + ".py", self._session.cwd))
            else:
                self._files[scope] = self._file(scope.rpartition(".")[0]) if scope else ""
        return self._files[scope]

    def _reports_failed_load(self, test):
        # type: (Any) -> bool
        failed = _failed_load(test)
        if failed is None:
            return False
        name, is_skip, message = failed
        report = self._session.skipped_file if is_skip else self._session.collect_error
        report(name, name.replace(".", "/") + ".py", message)
        return True


def _is_suite(test):
    # type: (Any) -> bool
    is_iterable = hasattr(test, "__iter__") and not isinstance(test, unittest.TestCase)
    return is_iterable and not hasattr(test, "generator_id") and hasattr(test, "addTest")


def first_id(test):
    # type: (Any) -> str
    if not _is_suite(test):
        return text(_call(test, "id"))
    return next((id for id in map(first_id, test) if id), "")


def _failed_load(test):
    # type: (Any) -> tuple[str, bool, str] | None
    """For a test that stands in for a module: its name, whether it skipped itself, and why it did not load."""
    kind = type(test)
    if kind.__name__ in STAND_INS and kind.__module__.endswith(".loader"):
        name = test._testMethodName
        try:
            getattr(test, name)()
        except Exception as error:
            # The loader quotes the real traceback below a line of its own.
            quoted = text(error).partition("\n")[2] if text(error).startswith("Failed to ") else ""
            return (name, True, text(error)) if is_skip(type(error)) else (name, False, clip(quoted) or describe())
    if kind.__name__ == "ErrorHolder":
        raised = test.error
        if is_skip(raised[0] if isinstance(raised, tuple) else raised.type):
            return test.description, True, text(raised[1] if isinstance(raised, tuple) else raised.value)
        return test.description, False, describe(raised) if isinstance(raised, tuple) else describe_failure(raised)
    inner = getattr(test, "test", test) if kind.__module__ == "nose.case" else test
    if type(inner).__module__ == "nose.failure":
        address = _call(inner, "address") or ()
        name = ".".join(part for part in address[1:] if part) or text(inner)
        if is_skip(inner.exc_class):
            return name, True, text(inner.exc_val)
        return name, False, describe((inner.exc_class, inner.exc_val, inner.tb))
    return None


def is_skip(kind):
    # type: (Any) -> bool
    """By name, because each framework has a class of its own."""
    return any(base.__name__ in ("SkipTest", "DeprecatedTest", "Skipped") for base in getattr(kind, "__mro__", ()))


def _spell(case):
    # type: (Case) -> list[str]
    """How a verbose run prints a test, before and since Python 3.11; or its docstring's first line."""
    if hasattr(case.test, "generator_id"):
        return []
    scope, _, name = case.id.rpartition(".")
    names = [text(_call(case.test, "__str__") or ""), text(_call(case.test, "shortDescription") or "").strip()]
    if "(" not in case.id:
        names += ["%s (%s)" % (name, scope), "%s (%s)" % (name, case.id)]
    return [name[:2000] for name in names]


def _call(test, method):
    # type: (Any, str) -> Any
    try:
        return getattr(test, method)()
    except Exception:
        return None
