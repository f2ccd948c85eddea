"""Whether the project's modules import, and from the checkout."""

from __future__ import absolute_import

import os
import re
import sys

from .tracebacks import describe

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .events import Events  # noqa: F401

IDENTIFIER = re.compile(r"[A-Za-z_]\w*$")
#: What Python says of a shared library that is no extension module, such as one meant for ctypes.
NOT_A_MODULE = "dynamic module does not define"


class Project(object):
    """The modules that must import. They are located at once, before any runner changes the path."""

    def __init__(self, root, projects):
        # type: (str, list[dict[str, Any]]) -> None
        self._root = os.path.realpath(root)
        # A project with no packaging is imported from its own folder.
        self._path = [os.path.join(root, project["dir"]) for project in projects if not project["build"]]
        self._located = set()  # type: set[str]
        self.modules = []  # type: list[str]
        self.notes = []  # type: list[str]
        for project in projects:
            compiled = []  # type: list[str]
            native = project["build"] and project["build"]["native"]
            for name in project["modules"]:
                places = [place for place in _locate(name, self._path + sys.path) if self._is_inside(place)]
                extensions = [found for place in places for found in _extensions(name, place)] if native else []
                self._located.update([name] + extensions if places else [])
                compiled += extensions
            # Only a note: many extensions are optional, and other backends build outside the packages.
            if native and not compiled and (project["build"]["backend"] or "setuptools").startswith("setuptools"):
                self.notes.append("the project declares compiled code, but its packages hold no extension module")
            self.modules += project["modules"] + [name for name in compiled if name not in project["modules"]]

    def confirm(self, events):
        # type: (Events) -> None
        """In the process that ran the tests, where they are mostly loaded already: reports the modules that import.

        The tests may have broken any of them, so a failure here proves nothing and is left to `check`.
        """
        for name in self.modules:
            if name in self._located and self._problem(name) is None:
                events.emit("import", module=name, error=None)

    def check(self, names, events):
        # type: (list[str], Events) -> None
        """In a fresh process: reports on each module."""
        sys.path[:0] = self._path
        sys.argv = [""]
        for name in names:
            events.emit("import", module=name, error=self._problem(name))

    def _problem(self, name):
        # type: (str) -> str | None
        try:
            __import__(name)
            module = sys.modules[name]
            file = getattr(module, "__file__", None)
            places = [file] if file else list(getattr(module, "__path__", []))
        except BaseException:
            error = describe()
            return None if NOT_A_MODULE in error and "." in name else error
        # A module may put any object in its own place, which then tells nothing.
        if not places or any(self._is_inside(place) for place in places):
            return None
        return "%s imports from %s, not from the checkout" % (name, places[0])

    def _is_inside(self, path):
        # type: (str) -> bool
        path = os.path.realpath(path) + "/"
        return path.startswith(self._root + "/") and not path.startswith(os.path.realpath(sys.prefix) + "/lib/")


def _locate(name, path):
    # type: (str, list[str]) -> list[str]
    """The folders or the file that an import of `name` would use, found without running any of it."""
    top, _, rest = name.partition(".")
    if sys.version_info < (3,):
        import imp

        try:
            places = [imp.find_module(top, path)[1]]
        except ImportError:
            places = []
    else:
        places = _find_spec(top, path)
    places = [os.path.join(place, *rest.split(".")) if rest else place for place in places]
    return [place for place in places if os.path.exists(place)]


def _find_spec(name, path):
    # type: (str, list[str]) -> list[str]
    original, sys.path = sys.path, path
    try:
        for finder in sys.meta_path:
            spec = finder.find_spec(name, None) if hasattr(finder, "find_spec") else None
            if spec is not None:
                folders = [place for place in spec.submodule_search_locations or [] if os.path.isdir(place)]
                origin = spec.origin or ""
                return folders or [os.path.dirname(origin) if origin.endswith("__init__.py") else origin]
    except Exception:
        pass  # The fresh import will meet the same error, and report it.
    finally:
        sys.path = original
    return []


def _extensions(package, folder):
    # type: (str, str) -> list[str]
    """The extension modules under a package's folder that were built for this interpreter."""
    if sys.version_info < (3,):
        suffixes = [".so"]
    else:
        from importlib.machinery import EXTENSION_SUFFIXES as suffixes
    found = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if IDENTIFIER.match(name) and name != "__pycache__"]
        for file in files:
            stem = file.split(".")[0]
            if file[len(stem) :] in suffixes and IDENTIFIER.match(stem):
                found.add(package + os.path.join(parent, stem)[len(folder) :].replace("/", "."))
    return sorted(found)
