"""The process that runs the project's runner, as its own command line would."""

from __future__ import absolute_import

import atexit
import gc
import os
import runpy
import signal
import sys

from .session import Session
from .tracebacks import describe

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .events import Events  # noqa: F401
    from .imports import Project  # noqa: F401

PROGRAMS = {"nose": ["-m", "nose", "--processes=0"], "trial": ["-m", "twisted.trial"]}
#: What `-m` runs in these packages. Their older releases have the function, but no `__main__`.
ENTRY_POINTS = {
    "django": ("django.core.management", "execute_from_command_line"),
    "nose": ("nose", "main"),
    "twisted.trial": ("twisted.scripts.trial", "run"),
}


def run(request, events, project, done, interrupt):
    # type: (dict[str, Any], Events, Project, set[str], int) -> None
    session = Session(request, events, done)
    signal.signal(interrupt, session.interrupt)
    if session.mode == "collect":
        # Collection makes many objects and little garbage, and no test will run that could tell the difference.
        gc.set_threshold(500000)
    problem = None
    try:
        os.chdir(session.cwd)
        os.environ["PWD"] = session.cwd
        _launch(session, request["tests"])
    except SystemExit as stop:
        if stop.code is not None and not isinstance(stop.code, int):
            problem = describe()
            sys.stderr.write("%s\n" % (stop.code,))
    except BaseException:
        problem = describe()
        sys.excepthook(*sys.exc_info())
    session.close(problem)
    project.confirm(events)
    if session.mode != "collect":
        atexit._run_exitfuncs()


def _launch(session, tests):
    # type: (Session, dict[str, Any]) -> None
    runner, program, options, targets = (tests[key] for key in ("runner", "program", "options", "targets"))
    if runner == "pytest":
        from . import pytest_runner

        sys.path.insert(0, session.cwd)
        return pytest_runner.main(session, options, targets)

    from . import frameworks

    frameworks.install(session)
    if runner == "unittest":
        from . import discovery

        sys.path.insert(0, session.cwd)
        return discovery.main(session, program + options + targets)
    if runner == "django":
        from . import django_runner

        program, targets = django_runner.command(session, program, options, targets)
    if runner == "sympy" and session.mode in ("collect", "smoke"):
        # Test files compute as they are imported, which takes minutes with the cache off.
        options = [option for option in options if option not in ("-C", "--no-cache")]
    _run_program(session.cwd, PROGRAMS.get(runner, program) + options + targets)


def _run_program(cwd, argv):
    # type: (str, list[str]) -> None
    if argv[0] == "-m":
        sys.argv = argv[1:]
        sys.path.insert(0, cwd)
        if argv[1] in ENTRY_POINTS:
            module, function = ENTRY_POINTS[argv[1]]
            getattr(__import__(module, fromlist=[function]), function)()
        else:
            runpy.run_module(argv[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = argv
        sys.path.insert(0, os.path.dirname(os.path.realpath(argv[0])))
        runpy.run_path(argv[0], run_name="__main__")
