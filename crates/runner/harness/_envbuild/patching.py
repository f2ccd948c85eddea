"""Hooks into a runner without importing it, since only the project knows which one it uses, and when."""

from __future__ import absolute_import

import functools
import sys

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401


def around(owner, name, wrapper):
    # type: (Any, str, Callable[..., Any]) -> None
    """Replaces a function or method by `wrapper`, which gets the original before the arguments."""
    original = getattr(owner, name)

    @functools.wraps(original, assigned=("__doc__",))
    def replacement(*args, **named):
        # type: (*Any, **Any) -> Any
        return wrapper(original, *args, **named)

    replacement.__name__ = name
    setattr(owner, name, replacement)


class AfterImport(object):
    """An import hook that hands each of some modules to a function, as soon as it has been imported."""

    def __init__(self, hooks):
        # type: (dict[str, Callable[[Any], None]]) -> None
        self._hooks = hooks
        for name in [name for name in hooks if sys.modules.get(name)]:
            hooks.pop(name)(sys.modules[name])
        sys.meta_path.insert(0, self)

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        if name not in self._hooks:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            around(spec.loader, "exec_module", self._execute)
            return spec
        return None

    def _execute(self, execute, module):
        # type: (Callable[[Any], None], Any) -> None
        execute(module)
        if module.__name__ in self._hooks:
            self._hooks.pop(module.__name__)(module)

    if sys.version_info < (3,):

        def find_module(self, name, path=None):
            # type: (str, Any) -> Any
            return self if name in self._hooks else None

        def load_module(self, name):
            # type: (str) -> Any
            hook = self._hooks.pop(name)
            __import__(name)
            hook(sys.modules[name])
            return sys.modules[name]
