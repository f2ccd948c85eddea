"""The stream of events, one JSON object a line."""

from __future__ import absolute_import

import json
import os
import time

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def text(value):
    # type: (Any) -> str
    """Any value as text that JSON in UTF-8 can hold: no stray bytes, no lone surrogates."""
    if not isinstance(value, bytes):
        try:
            value = (u"%s" % (value,)).encode("utf-8", "backslashreplace")
        except Exception:
            value = object.__repr__(value).encode("ascii")
    return value.decode("utf-8", "replace")


def native(value):
    # type: (Any) -> Any
    """Parsed JSON with the interpreter's own `str` throughout, as `sys.argv` and `sys.path` need on Python 2."""
    if isinstance(value, list):
        return [native(item) for item in value]
    if isinstance(value, dict):
        return {native(key): native(item) for key, item in value.items()}
    if isinstance(value, type(u"")) and not isinstance(value, str):
        return value.encode("utf-8")
    return value


class Events(object):
    """Appends events from one process. It holds no descriptor that a test could close or inherit."""

    def __init__(self, path):
        # type: (str) -> None
        self.path = path
        self._pid = os.getpid()
        # Tests mock the clock, the file system and JSON. These references are out of their reach.
        self.clock = time.time
        self._calls = os.getpid, os.open, os.write, os.close, json.JSONEncoder().encode
        self._flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT

    def emit(self, event, **fields):
        # type: (str, **Any) -> None
        self.emit_all(event, [fields])

    def emit_all(self, event, many):
        # type: (str, list[dict[str, Any]]) -> None
        getpid, open_, write, close, encode = self._calls
        if getpid() != self._pid:
            return  # A test forked, and its child ran on into the runner.
        lines = "".join(encode(dict(fields, event=event)) + "\n" for fields in many)
        descriptor = open_(self.path, self._flags, 0o644)
        try:
            write(descriptor, lines.encode("ascii"))
        finally:
            close(descriptor)
