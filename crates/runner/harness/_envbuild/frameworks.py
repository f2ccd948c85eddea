"""Hooks under unittest, nose, trial, Django, sympy and pytest, so that any program which ends in one is observed."""

from __future__ import absolute_import

import itertools
import sys
from functools import partial

from .patching import AfterImport, around
from .results import Watcher
from .suites import Selection, first_id
from .tracebacks import describe

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from .session import Session  # noqa: F401

UNITTESTS = ("unittest", "unittest2", "django.utils.unittest")


def install(session):
    # type: (Session) -> None
    driver = Driver(session)
    hooks = {
        "nose.core": driver.hook_nose,
        "nose.loader": driver.hook_nose_loader,
        "nose.plugins.cover": _without_coverage,
        "nose.suite": _with_path_as_loaded,
        "twisted.trial.runner": driver.hook_trial,
        "pytest": _in_module("pytest_runner", session),
        "django.test.runner": _in_module("django_runner", driver),
        "django.test.simple": _in_module("django_runner", driver),
    }  # type: dict[str, Callable[[Any], None]]
    for package in UNITTESTS:
        hooks[package + ".suite"] = driver.hook_suite
        hooks[package + ".loader"] = driver.hook_loader
    for package in ("sympy.utilities", "sympy.testing"):
        hooks[package + ".runtests"] = _in_module("sympy_runner", session)
    AfterImport(hooks)


def _in_module(name, argument):
    # type: (str, object) -> Callable[[Any], None]
    """The `hook` of one of our modules, which is loaded only if it is needed."""
    return lambda module: __import__("_envbuild." + name, fromlist=["hook"]).hook(argument, module)


def _without_coverage(module):
    # type: (Any) -> None
    """A configured threshold would end any run of less than the whole suite before its summary."""
    module.Coverage.configure = lambda *_: None


def _with_path_as_loaded(module):
    # type: (Any) -> None
    """nose runs a folder's tests while it has that folder on the path to load them. Here all are loaded first."""

    def make(original, suite, *args, **named):
        # type: (Any, Any, *Any, **Any) -> None
        original(suite, *args, **named)
        suite.path_as_loaded = list(sys.path)

    def run(original, suite, result):
        # type: (Any, Any, Any) -> Any
        gone = [entry for entry in suite.path_as_loaded if entry not in sys.path]
        sys.path[:0] = gone
        try:
            return original(suite, result)
        finally:
            sys.path[:] = [entry for entry in sys.path if entry not in gone]

    around(module.ContextSuite, "__init__", make)
    around(module.ContextSuite, "run", run)


class Driver(object):
    """Takes over the outermost run of a unittest-style suite."""

    def __init__(self, session):
        # type: (Session) -> None
        self.session = session
        #: Set by a runner that must select before it runs.
        self.selection = None  # type: Selection | None

    def _drive(self, suite, run):
        # type: (Any, Callable[[Watcher], Any]) -> Any
        self.session.running = True
        selection, self.selection = self.selection or Selection(self.session, suite), None
        watcher = Watcher(self.session, selection)
        outcome = run(watcher)
        self.session.summary("the runner stopped before its last test" if watcher.was_stopped() else None)
        return outcome

    def hook_suite(self, module):
        # type: (Any) -> None
        def run(original, suite, result, *args, **named):
            # type: (Any, Any, Any, *Any, **Any) -> Any
            if self.session.running:
                return original(suite, result, *args, **named)
            return self._drive(suite, lambda watcher: original(suite, watcher.watch(result), *args, **named))

        around(module.TestSuite, "run", run)

    def hook_loader(self, module):
        # type: (Any) -> None
        """A named module that does not import would end the whole run, on Python 2 under a misleading error."""

        def load(original, loader, name, *args, **named):
            # type: (Any, Any, str, *Any, **Any) -> Any
            try:
                return original(loader, name, *args, **named)
            except Exception as error:
                if self.session.running:
                    raise
                if type(error).__name__ == "SkipTest":
                    self.session.skipped_file(name, "", error)
                else:
                    message = describe()
                    hidden = _import_error(name) if isinstance(error, AttributeError) else None
                    self.session.collect_error(name, "", hidden or message)
                return loader.suiteClass([])

        around(module.TestLoader, "loadTestsFromName", load)
        if sys.version_info < (3,):
            around(module.TestLoader, "discover", self._discover_in_order)

    def _discover_in_order(self, original, *args, **named):
        # type: (Any, *Any, **Any) -> Any
        """Python 2 takes files in the file system's order, which would make the sample differ between machines."""
        suite = original(*args, **named)
        if not self.session.running:
            suite._tests.sort(key=first_id)
        return suite

    def _run_with_own_result(self, original, runner, suite):
        # type: (Any, Any, Any) -> Any
        """For nose and trial, whose suites do not run as unittest's do."""
        if self.session.running:
            return original(runner, suite)

        def run(watcher):
            # type: (Watcher) -> Any
            kind = type(runner)
            make = kind._makeResult
            kind._makeResult = lambda self: watcher.watch(make(self)) if self is runner else make(self)
            return original(runner, suite)

        if hasattr(runner, "config"):
            runner.config.stopOnError = False
        runner._exitFirst = False
        return self._drive(suite, run)

    def hook_trial(self, module):
        # type: (Any) -> None
        around(module.TrialRunner, "run", self._run_with_own_result)

    def hook_nose(self, module):
        # type: (Any) -> None
        around(module.TextTestRunner, "run", self._run_with_own_result)

    def hook_nose_loader(self, module):
        # type: (Any) -> None
        """A generator may need its module's fixtures, so it counts as one test and is expanded only as it runs."""

        def load(is_method, original, loader, generator, owner):
            # type: (bool, Any, Any, Any, Any) -> Any
            suite = original(loader, generator, owner)
            scope = [owner.__module__, owner.__name__] if is_method else [owner.__name__]
            suite.generator_id = ".".join(scope + [getattr(generator, "compat_func_name", generator.__name__)])
            if self.session.mode == "smoke" and getattr(suite, "test_generator", None) is not None:
                suite.test_generator = itertools.islice(suite.test_generator, 1)
            return suite

        around(module.TestLoader, "loadTestsFromGenerator", partial(load, False))
        around(module.TestLoader, "loadTestsFromGeneratorMethod", partial(load, True))


def _import_error(name):
    # type: (str) -> str | None
    try:
        if name not in sys.modules:
            __import__(name)
    except Exception:
        return describe()
    return None
