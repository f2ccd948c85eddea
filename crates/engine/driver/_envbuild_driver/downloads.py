"""A build has no network. Python's own error names no address, so the log's last lines do."""

from __future__ import absolute_import

import atexit
import re
import socket
import sys

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def report():
    # type: () -> None
    def getaddrinfo(*arguments, **keywords):
        # type: (Any, Any) -> Any
        try:
            return real(*arguments, **keywords)
        except socket.gaierror:
            for address in _addresses()[:1]:
                atexit.register(sys.stderr.write, "note: a build has no network, and this one asked for %s\n" % address)
            raise

    real, socket.getaddrinfo = socket.getaddrinfo, getaddrinfo


def _addresses():
    # type: () -> list[str]
    """What the callers hold under the names that urllib and requests use, nearest first and without any login."""
    found = []
    frame = sys._getframe()  # type: Any
    while frame:
        for value in map(frame.f_locals.get, ("url", "fullurl")):
            value = value.get_full_url() if hasattr(value, "get_full_url") else value
            if isinstance(value, (str, type(u""))) and "://" in value:
                found.append(re.sub(r"(?<=://)[^/]*@|[?#].*", "", value))
        frame = frame.f_back
    return found
