"""Exceptions as bounded text, in Python's own format whatever the runner prints."""

from __future__ import absolute_import

import sys
import traceback

from .events import text

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

RUNNERS = ("_envbuild", "_pytest", "pluggy", "unittest", "unittest2", "nose", "runpy")
HEADING = "Traceback (most recent call last):\n"
MAX_PIECE = 2500
FIRST_FRAMES, LAST_FRAMES = 5, 45


def describe(exc_info=None):
    # type: (Any) -> str
    """The given or the current exception, without the runner's frames that led to it."""
    exc_info = exc_info or sys.exc_info()
    kind, value, frames = exc_info
    while type(value).__name__.endswith("ExceptionGroup") and getattr(value, "exceptions", None):
        value = value.exceptions[0]
        kind, frames = type(value), value.__traceback__
    while frames is not None and frames.tb_next is not None and _is_runner(frames.tb_frame):
        frames = frames.tb_next
    try:
        return _join(traceback.format_exception(kind, value, frames))
    except Exception:
        return _join([u"%s: %s" % (getattr(kind, "__name__", kind), text(value))])


def describe_failure(failure):
    # type: (Any) -> str
    """One of Twisted's `Failure` objects, which keeps a list of frames in place of a traceback."""
    frames = ['  File "%s", line %s, in %s\n' % (frame[1], frame[2], frame[0]) for frame in failure.frames]
    return _join([HEADING] + frames + [u"%s: %s" % (getattr(failure.type, "__name__", ""), text(failure.value))])


def clip(message):
    # type: (Any) -> str
    """A runner's own report, keeping both its ends."""
    message = text(message)
    if len(message) <= 5 * MAX_PIECE:
        return message
    return message[:MAX_PIECE] + "\n  [cut]\n  " + message[-4 * MAX_PIECE :]


def _is_runner(frame):
    # type: (Any) -> bool
    return str(frame.f_globals.get("__name__")).split(".")[0] in RUNNERS


def _join(pieces):
    # type: (list[str]) -> str
    pieces = [piece for piece in map(text, pieces) if not (piece.startswith("  File ") and "/_envbuild/" in piece)]
    frames = [index for index, piece in enumerate(pieces) if piece.startswith("  File ")]
    cut = set(frames[FIRST_FRAMES:-LAST_FRAMES])
    # A heading over our own frames alone has nothing left to head.
    cut.update(index for index, piece in enumerate(pieces) if piece.startswith(HEADING) and index + 1 not in frames)
    kept = [piece for index, piece in enumerate(pieces) if index not in cut][-100:]
    return "".join(piece if len(piece) <= MAX_PIECE else piece[:MAX_PIECE] + " [cut]\n" for piece in kept).rstrip()
