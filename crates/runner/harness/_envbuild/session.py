"""What every runner's hooks report to: it selects the tests, paces a sample and emits the events."""

from __future__ import absolute_import

import os
import sys

from .events import text
from .selection import Wanted, sample

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

    from .events import Events  # noqa: F401
    from .selection import Case  # noqa: F401

#: Names under these resolve nowhere, or only on this machine.
LOCAL_ENDINGS = ("example", "internal", "invalid", "local", "localdomain", "localhost", "test")


class Timeout(BaseException):
    """Interrupts a hung test. It is no `Exception`, so that a retry loop does not swallow it."""


class Session(object):
    def __init__(self, request, events, done):
        # type: (dict[str, Any], Events, set[str]) -> None
        """`done` holds the tests that an earlier worker finished before it was killed."""
        self.mode = request["mode"]  # type: str
        self.runner = request["tests"]["runner"]  # type: str
        self.root = request["root"]  # type: str
        self.cwd = os.path.normpath(os.path.join(self.root, request["tests"]["dir"]))
        self.wanted = Wanted([text(given) for given in request["ids"]], self.root, self.cwd)
        #: Whether a runner is under way. Any that starts meanwhile belongs to a test.
        self.running = False
        self.timeout = Timeout  # type: type[BaseException]
        self._events = events
        self._limits = request["limits"]
        self._done = done
        self._room = self._limits["sample"]
        self._upcoming = []  # type: list[Case]
        self._planned = 0
        self._began = None  # type: float | None
        self._test_began = None  # type: float | None
        self._errors = []  # type: list[dict[str, str]]
        self._summarised = False
        self._problem = None  # type: str | None
        self._is_trial = request.get("trial", False)
        self._has_errors = False
        self._looked_up = None  # type: str | None

    def collect_error(self, id, file, message):
        # type: (str, str, str) -> None
        error = {"id": text(id), "message": message}
        if self.mode == "ids" and not self.wanted.match(text(id), text(file), []):
            self._errors.append(error)  # It matters only if it may hide a wanted test.
        else:
            self._has_errors = True
            self._collection_event("collect_error", **error)

    def skipped_file(self, id, file, reason):
        # type: (str, str, Any) -> None
        holds_wanted = any(given.startswith(text(id)) for given in self.wanted.ids)
        if self.mode != "ids" or self.wanted.match(text(id), text(file), []) or holds_wanted:
            self._collection_event("skipped_file", id=text(id), reason=text(reason)[:1000])

    def select(self, cases, generators=()):
        # type: (list[Case], Any) -> list[Case]
        """Counts the collected cases, and returns those to run, in their order."""
        self._collection_event("collected", tests=len(cases), files=len({case.file for case in cases}))
        if self.mode == "collect" or self._is_trial and self._has_errors:
            return []
        if self.mode == "ids":
            named = {case for case in generators if self.wanted.match_generator(case.id)}
            cases = [case for case in cases if self.wanted.match(case.id, case.file, case.aliases()) or case in named]
        if self.mode == "smoke":
            cases = sample(cases, self._room)
            self._room -= len(cases)
        cases = [case for case in cases if case.id not in self._done]
        if self.mode == "smoke":
            self._upcoming, self._planned = list(cases), len(cases)
        return cases

    def _collection_event(self, event, **fields):
        # type: (str, **Any) -> None
        if not self._done:
            self._events.emit(event, **fields)

    def start(self, case):
        # type: (Case) -> None
        if self._began is None and hasattr(sys, "addaudithook"):
            sys.addaudithook(self._audit)
        self._looked_up = None
        self._events.emit("start", id=case.id, aliases=case.aliases())
        self._test_began = self._events.clock()
        self._began = self._began or self._test_began

    def _audit(self, event, arguments):
        # type: (str, tuple[Any, ...]) -> None
        """Sees a test reach for the internet, even where the code that it tests swallows the error."""
        if event in ("socket.getaddrinfo", "socket.gethostbyname") and isinstance(arguments[0], str):
            name, _, ending = arguments[0].rstrip(".").rpartition(".")
            if name and ending.isalpha() and ending not in LOCAL_ENDINGS:
                self._looked_up = arguments[0]

    def result(self, case, outcome, message=""):
        # type: (Case, str, str) -> None
        began, self._test_began = self._test_began, None
        seconds = round(max(0.0, self._events.clock() - began), 4) if began else 0.0
        fields = {"outcome": outcome, "seconds": seconds, "message": text(message)}
        if self._looked_up and outcome in ("failed", "errored"):
            self._events.emit("looked_up", id=case.id)
        self._events.emit("result", id=case.id, aliases=case.aliases(), **fields)
        ids = [upcoming.id for upcoming in self._upcoming]
        if case.id in ids:
            del self._upcoming[: ids.index(case.id) + 1]

    def over_budget(self, spare=0):
        # type: (int) -> list[Case]
        """The cases that the runner must now leave out; until the budget is spent, none of the next `spare`.

        Half the budget is free, and the other half is earned test by test. A slow sample is thus thinned all
        along its length, and still reaches the last files.
        """
        if not self._upcoming or self._began is None:
            return []
        spent = (self._events.clock() - self._began) / self._limits["sample_seconds"]
        if spent >= 1:
            late = slice(None)
        else:
            behind = int((2 * spent - 1) * self._planned) - (self._planned - len(self._upcoming))
            late = slice(spare, spare + max(0, behind))
        dropped = self._upcoming[late]
        del self._upcoming[late]
        if dropped:
            self._events.emit("over_budget", tests=len(dropped))
        return dropped

    def interrupt(self, *_):
        # type: (*Any) -> None
        """Handles the supervisor's signal."""
        limit = self._limits["test_seconds" if self._test_began else "silent_seconds"]
        raise self.timeout("interrupted after %d seconds" % limit)

    def summary(self, problem=None):
        # type: (str | None) -> None
        """A runner came to its end; with a `problem`, it stopped short."""
        self._summarised, self.running = True, False
        self._problem = self._problem or problem

    def close(self, problem):
        # type: (str | None) -> None
        """The program has ended; with a `problem`, by an exception."""
        unknown = self.wanted.unknown()
        if unknown:
            self._events.emit_all("collect_error", self._errors)
            self._events.emit_all("unknown", [{"id": given} for given in unknown])
        if self.running or not self._summarised:
            self._problem = problem or "the runner ended without a summary"
        if self._problem:
            self._events.emit("unfinished", reason=self._problem)
        self._events.emit("finished")
