"""Django's runner: serial, with no database for a mere collection, and loading only the modules that ids name."""

from __future__ import absolute_import

import os
import re
import unittest

from .events import native
from .locate import files_holding, module_file, module_name
from .patching import around
from .selection import in_folder
from .suites import Selection
from .tracebacks import describe

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .frameworks import Driver  # noqa: F401
    from .session import Session  # noqa: F401

#: `name (module.Class)`, or a dotted name alone.
DOTTED = re.compile(r"(?:\w+ \()?(\w+(?:\.\w+)+)\)?$")
SETTINGS = {"parallel": 1, "failfast": False, "shuffle": False, "interactive": False, "pdb": False}


def command(session, program, options, targets):
    # type: (Session, list[str], list[str], list[str]) -> tuple[list[str], list[str]]
    """The program and the labels to give it."""
    program = program or ["-m", "django"]
    is_admin = program[:2] == ["-m", "django"] or os.path.basename(program[0]) == "manage.py"
    if is_admin and "test" not in program + options:
        program = program + ["test"]
    # Before 1.6, labels were applications rather than modules. A project's own script may take no labels at all.
    is_django = os.path.isfile(os.path.join(session.root, "django/test/runner.py"))
    if session.mode == "ids" and is_django:
        targets = _labels(session, os.path.dirname(os.path.abspath(program[0]))) or targets
    return program, targets


def _labels(session, folder):
    # type: (Session, str) -> list[str]
    """The modules that hold the wanted tests. Empty, and so the whole suite, if none can be placed."""
    files, docstrings = set(), []
    for given in session.wanted.ids:
        path, dotted = native(in_folder(given, session.root, session.cwd)), DOTTED.match(given)
        if os.path.exists(path):
            file = os.path.join(path, "__init__.py") if os.path.isdir(path) else path  # type: str | None
        elif dotted and given.endswith(".py"):
            continue
        else:
            file = module_file(native(dotted.group(1) if dotted else given), folder) if "/" not in given else None
        if file is not None and file.endswith(".py") and os.path.isfile(file):
            files.add(os.path.abspath(file))
        elif not dotted and not os.path.exists(path) and not given.endswith(".py"):
            docstrings.append(given)
    sources = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    for holders in files_holding(docstrings, [file for file in sources if file.endswith(".py")]).values():
        # A docstring may be inherited, so it is looked for elsewhere only when no file that is loaded anyway has it.
        if not files.intersection(holders):
            files.update(holders)
    labels = {module_name(file) for file in files if file.startswith(folder + "/")}
    return sorted(label for label in labels if not any(label.startswith(other + ".") for other in labels))


def hook(driver, module):
    # type: (Driver, Any) -> None
    session = driver.session

    def build_suite(original, *args, **named):
        # type: (Any, *Any, **Any) -> Any
        suite = original(*args, **named)
        # Selecting now also spares the databases that only unselected tests use.
        driver.selection = Selection(session, suite)
        if not driver.selection.cases:
            session.summary()
            raise SystemExit(0)
        return suite

    def run_tests(original, runner, *args, **named):
        # type: (Any, Any, *Any, **Any) -> Any
        if not session.running and "build_suite" not in vars(runner):
            vars(runner).update((name, value) for name, value in SETTINGS.items() if hasattr(runner, name))
            # On the instance, to come after whatever a subclass adds to the suite.
            around(runner, "build_suite", build_suite)
        return original(runner, *args, **named)

    def application_suite(original, application):
        # type: (Any, Any) -> Any
        try:
            return original(application)
        except Exception:
            if session.running:
                raise
            session.collect_error(application.__name__.rpartition(".")[0], "", describe())
            return unittest.TestSuite()

    # Before 1.6, one application whose tests do not import would end the whole run.
    if hasattr(module, "build_suite"):
        around(module, "build_suite", application_suite)
    for name in ("DiscoverRunner", "DjangoTestSuiteRunner"):
        if hasattr(module, name):
            around(getattr(module, name), "run_tests", run_tests)
