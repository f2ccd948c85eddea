"""Picks the way in which this source tree and these tools give a wheel."""

from __future__ import absolute_import

import functools
import importlib
import os
import sys

from . import legacy, needs, wheels

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

# Their editable installs compile on import, so they need the build tools at run time.
REBUILD_ON_IMPORT = ("mesonpy", "scikit_build_core")


def build(request, out):
    # type: (dict[str, Any], str) -> None
    name = request["backend"]
    on_setuptools = not name or name.startswith("setuptools.")
    sys.path[:0] = [os.path.abspath(folder) for folder in request["backend_path"]]
    out = str(out)
    if on_setuptools:
        legacy.prepare(request, out)
        backend = _load(name or "setuptools.build_meta:__legacy__") if _setuptools_is_modern(name) else None
        if backend is None and request["editable"]:
            return legacy.develop(out)
        if backend is None:
            return legacy.run_setup("bdist_wheel", "--dist-dir", out)
    else:
        backend = _load(name)

    # scikit-build leaves what it compiles out of an editable wheel.
    editable = request["editable"] and hasattr(backend, "build_editable") and "scikit-build" not in request["tools"]
    kind = "editable" if editable and not (name or "").startswith(REBUILD_ON_IMPORT) else "wheel"
    settings = request["config_settings"] or None
    # setuptools would run setup.py a second time to say what `legacy.prepare` hears anyway.
    if not on_setuptools and hasattr(backend, "get_requires_for_build_" + kind):
        needs.require(request, out, getattr(backend, "get_requires_for_build_" + kind)(settings))
    wheel = getattr(backend, "build_" + kind)(out, settings)
    if request["editable"] and kind == "wheel":
        wheels.graft(os.path.join(out, os.path.basename(wheel)), request["import_roots"], out)


def _setuptools_is_modern(backend):
    # type: (str | None) -> bool
    """Without a pyproject.toml, pip ran `setup.py develop` for as long as setuptools had it."""
    import setuptools

    return int(setuptools.__version__.split(".")[0]) >= (64 if backend or os.path.exists("pyproject.toml") else 80)


def _load(name):
    # type: (str) -> Any
    module, _, attributes = name.partition(":")
    return functools.reduce(getattr, attributes.split(".") if attributes else [], importlib.import_module(module))
