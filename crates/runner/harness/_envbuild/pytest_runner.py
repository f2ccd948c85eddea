"""Starts pytest, 2.2 or later, and overrides the settings that would cut, reorder or split a run."""

from __future__ import absolute_import

import os
import sys

from .events import native
from .pytest_plugin import Reporter
from .selection import in_folder

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

    from .session import Session  # noqa: F401

#: Values for pytest's options and its plugins', wherever they exist.
OVERRIDES = {
    "continue_on_collection_errors": True,
    "maxfail": 0,
    "exitfirst": False,
    "stepwise": False,
    "lf": False,
    "failedfirst": False,
    "newfirst": False,
    "usepdb": False,
    # pytest-xdist
    "dist": "no",
    "distload": False,
    "numprocesses": 0,
    "tx": [],
    # pytest-randomly, pytest-random-order, pytest-random
    "randomly_reorganize": False,
    "random_order_enabled": False,
    "random_order_bucket": "none",
    "random": False,
    # pytest-cov: tracing is slow, and a threshold means nothing for a part of the suite.
    "cov_source": [],
}  # type: dict[str, Any]


def main(session, options, targets):
    # type: (Session, list[str], list[str]) -> None
    if session.mode == "ids":
        paths = _paths_for_ids(session)
        if paths == []:
            return session.summary()
        targets = paths or targets
    import pytest

    sys.argv = [os.path.join(sys.prefix, "bin", "pytest")] + options + targets
    pytest.main(sys.argv[1:], plugins=plugins(session, pytest))


def _paths_for_ids(session):
    # type: (Session) -> list[str] | None
    """The files and folders that hold the wanted tests, or `None` if only the whole suite can tell.

    Whole files, because pytest runs nothing at all when one id on its command line is unknown.
    """
    paths = []  # type: list[str]
    for given in session.wanted.ids:
        path, separator, _ = in_folder(given, session.root, session.cwd).partition("::")
        path = native(path)
        if not (separator or path.endswith(".py") or os.path.isdir(path)):
            return None
        if os.path.exists(path) and path not in paths:
            paths.append(path)
    return [path for path in paths if not any(path.startswith(other + "/") for other in paths)]


def plugins(session, pytest):
    # type: (Session, Any) -> list[object]
    def marked(**how):
        # type: (**bool) -> Callable[[Any], Any]
        if hasattr(pytest, "hookimpl"):
            return pytest.hookimpl(**how)
        return pytest.mark.tryfirst

    def configure(self, config):
        # type: (object, Any) -> None
        _override(config.option)
        # Set here, because the option's spelling has changed and its name has not.
        config.option.collectonly = session.mode == "collect"
        if session.mode == "collect":
            config.option.verbose = -2  # A count for each file, in place of every id.
        if session.mode != "ids" or getattr(config.option, "tbstyle", "") in ("no", "line"):
            config.option.tbstyle = "short"
        if getattr(config.option, "randomly_seed", None) in ("default", "last"):
            config.option.randomly_seed = 1

    def load_initial_conftests(self, early_config):
        # type: (object, Any) -> Any
        _override(early_config.known_args_namespace)
        yield

    # A project's own hook may end the process.
    marked(tryfirst=True)(vars(Reporter)["pytest_sessionfinish"])
    hooks = {"pytest_configure": marked(tryfirst=True)(configure)}
    if hasattr(pytest, "hookimpl"):
        # pytest-cov starts here, before anything is configured. An older pytest rejects hooks that it does not know.
        hooks["pytest_load_initial_conftests"] = marked(hookwrapper=True)(load_initial_conftests)
    return [type("Settings", (object,), hooks)(), Reporter(session)]


def _override(options):
    # type: (Any) -> None
    for name, value in OVERRIDES.items():
        if hasattr(options, name):
            setattr(options, name, value)


def hook(session, pytest):
    # type: (Session, Any) -> None
    """Joins the run that a project's own script starts."""
    original = pytest.main

    def main(args=None, plugins_given=None, **named):
        # type: (Any, Any, **Any) -> Any
        given = list(plugins_given or named.get("plugins") or [])
        return original(args, given if session.running else given + plugins(session, pytest))

    pytest.main = main
    pytest.cmdline.main = staticmethod(main) if isinstance(pytest.cmdline, type) else main
    if hasattr(pytest, "console_main"):
        pytest.console_main = main
