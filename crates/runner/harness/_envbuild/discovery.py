"""Runs unittest as `python -m unittest` does, but over any mix of folders, files and dotted names."""

from __future__ import absolute_import

import os
import sys

from .locate import import_root, module_name
from .tracebacks import describe

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .session import Session  # noqa: F401

VALUED = {
    "-s": "start",
    "--start-directory": "start",
    "-p": "pattern",
    "--pattern": "pattern",
    "-t": "top",
    "--top-level-directory": "top",
    "-k": "keyword",
    "-m": "module",
}


def main(session, args):
    # type: (Session, list[str]) -> None
    values, flags, targets = _parse(args)
    unittest = __import__(values.get("module", "unittest"))
    sys.argv = ["python -m unittest"] + args
    if targets[:1] == ["discover"]:
        values.update(zip(("start", "pattern", "top"), targets[1:]))
        values.setdefault("start", ".")
        targets = []
    if not targets:
        values.setdefault("start", ".")

    def loader():
        # type: () -> Any
        """A new one each time, since a loader remembers its first top-level folder."""
        made = unittest.TestLoader()
        if "keyword" in values:
            made.testNamePatterns = ["*%s*" % values["keyword"]]
        return made

    suite = unittest.TestSuite()
    for target in targets or [values["start"]]:
        try:
            if targets:
                suite.addTest(_load(loader, target, values))
            else:
                suite.addTest(loader().discover(target, values.get("pattern", "test*.py"), values.get("top")))
        except Exception:
            session.collect_error(target, target, describe())
    settings = {"verbosity": 2 if flags & {"-v", "--verbose"} else 1, "buffer": bool(flags & {"-b", "--buffer"})}
    unittest.TextTestRunner(**settings).run(suite)


def _parse(args):
    # type: (list[str]) -> tuple[dict[str, str], set[str], list[str]]
    values, flags, targets = {}, set(), []
    words = iter(args)
    for word in words:
        option, equals, value = word.partition("=")
        if option in VALUED:
            values[VALUED[option]] = value if equals else next(words, "")
        elif word.startswith("-"):
            flags.add(word)
        else:
            targets.append(word)
    return values, flags, targets


def _load(loader, target, values):
    # type: (Any, str, dict[str, str]) -> Any
    if os.path.isfile(target) and target.endswith(".py"):
        if import_root(target) not in sys.path:
            sys.path.insert(0, import_root(target))
        return loader().loadTestsFromName(module_name(target))
    if not os.path.isdir(target):
        named = loader().loadTestsFromName(target)
        folders = list(getattr(sys.modules.get(target), "__path__", []))
        if not folders or hasattr(sys.modules[target], "load_tests"):
            return named
        # A package may gather its modules' tests itself. Whichever way finds more is the whole suite.
        return max([named, _discover(loader, folders[0], values)], key=lambda suite: suite.countTestCases())
    found = _discover(loader, target, values)
    if found.countTestCases() == 0 and os.path.isfile(os.path.join(target, "__init__.py")):
        return loader().loadTestsFromName(module_name(os.path.join(target, "__init__.py")))
    return found


def _discover(loader, folder, values):
    # type: (Any, str, dict[str, str]) -> Any
    top = values.get("top") or import_root(os.path.join(folder, "__init__.py"))
    for pattern in [values["pattern"]] if "pattern" in values else ["test*.py", "*test*.py"]:
        suite = loader().discover(folder, pattern, top)
        if suite.countTestCases():
            break
    if "pattern" in values or "test" not in os.path.basename(os.path.normpath(folder)):
        return suite
    # `setup.py test` loads every module of a package of tests, whatever its name.
    names = [name for _, _, files in os.walk(folder) for name in files if name.endswith(".py") and name[0] != "_"]
    if any("test" in name for name in names) or not names:
        return suite
    return max([suite, loader().discover(folder, "*[!_].py", top)], key=lambda found: found.countTestCases())
