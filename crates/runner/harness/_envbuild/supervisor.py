"""The process that outlives the tests. It forks the worker, keeps its time and reports how it ended.

Forking saves a second start of the interpreter. Keeping the time from outside leaves SIGALRM and threads to the tests.
"""

from __future__ import absolute_import

import errno
import json
import os
import signal
import sys

from . import distributions, imports
from .events import Events, native

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

INTERRUPT = signal.SIGRTMIN + 7
TICK_SECONDS = 0.5
#: How long an overdue worker is interrupted, again and again, before it is killed.
GRACE_SECONDS = 6
#: How long a worker may be silent once its runner has finished.
EXIT_SECONDS = 10
MAX_RESTARTS = 3


class Progress(object):
    """What the events so far say about the run."""

    def __init__(self, path):
        # type: (str) -> None
        self._path = path
        self._offset = 0
        self.running = None  # type: dict[str, Any] | None
        self.done = set()  # type: set[str]
        self.imported = set()  # type: set[str]
        self.collected = 0
        self.finished = False
        self.failed = False

    def read(self):
        # type: () -> bool
        """Takes in the new events, and says whether there were any."""
        with open(self._path, "rb") as stream:
            stream.seek(self._offset)
            lines = stream.read().split(b"\n")[:-1]
        for line in lines:
            self._offset += len(line) + 1
            try:
                self._take(json.loads(line.decode("ascii")))
            except (ValueError, KeyError, TypeError):
                continue
        return bool(lines)

    def _take(self, event):
        # type: (dict[str, Any]) -> None
        kind = event["event"]
        if kind == "start":
            self.running = event
        elif kind == "result":
            self.running = None
            self.done.add(event["id"])
        elif kind == "collected":
            self.collected += event["tests"]
        elif kind == "import":
            self.imported.add(event["module"])
        self.finished |= kind == "finished"
        self.failed |= kind in ("collect_error", "unknown", "unfinished")
        self.failed |= event.get("outcome") in ("failed", "errored")


class Supervisor(object):
    def __init__(self, request, events):
        # type: (dict[str, Any], Events) -> None
        self.request = request
        self.events = events
        self.progress = Progress(events.path)
        self.killed = False

    def run_tests(self, project):
        # type: (imports.Project) -> None
        """Runs the worker; again, for the remaining tests, after each test that only a kill could stop."""
        from . import worker

        limits, progress = self.request["limits"], self.progress
        for _ in range(1 + MAX_RESTARTS):
            ending = self.fork(lambda events: worker.run(self.request, events, project, progress.done, INTERRUPT))
            if progress.finished:
                return
            if not self.killed or progress.running is None:
                break
            message = "Timeout: killed after %d seconds" % limits["test_seconds"]
            fields = {key: progress.running[key] for key in ("id", "aliases")}
            self.events.emit("result", outcome="failed", seconds=limits["test_seconds"], message=message, **fields)
            progress.read()
        self.events.emit("unfinished", reason="the runner %s and gave no summary" % ending)

    def check_imports(self, project):
        # type: (imports.Project) -> None
        """Imports, in a fresh process, whatever the worker did not vouch for."""
        self.progress.finished, self.progress.running = False, None
        pending = [name for name in project.modules if name not in self.progress.imported]
        if pending:
            ending = self.fork(lambda events: project.check(pending, events))
            for name in pending:
                if name not in self.progress.imported:
                    self.events.emit("import", module=name, error="python %s while importing %s" % (ending, name))

    def fork(self, work):
        # type: (Callable[[Events], None]) -> str
        """Does `work` in a child, and says how that ended."""
        child = os.fork()
        if child == 0:
            _become(work, self.events.path)
        status = self._wait(child)
        self.progress.read()
        if self.killed:
            return "was killed at its time limit"
        if os.WIFSIGNALED(status):
            return "died of %s" % _signal_name(os.WTERMSIG(status))
        return "exited with code %d" % os.WEXITSTATUS(status)

    def _wait(self, child):
        # type: (int) -> int
        self.killed, self._heard = False, self.events.clock()
        signal.signal(signal.SIGALRM, lambda *_: self._tick(child))
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, TICK_SECONDS)
        try:
            while True:
                try:
                    # Any child: as a container's first process, this one inherits the orphans.
                    pid, status = os.wait()
                except OSError as error:
                    if error.errno != errno.EINTR:
                        raise
                    continue
                if pid == child:
                    return status
        finally:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.signal(signal.SIGINT, on_interrupt)

    def _tick(self, child):
        # type: (int) -> None
        now, limits = self.events.clock(), self.request["limits"]
        if self.progress.read():
            self._heard = now
        limit = limits["test_seconds" if self.progress.running else "silent_seconds"]
        overdue = now - self._heard - (EXIT_SECONDS if self.progress.finished else limit)
        if overdue > 0:
            self.killed = overdue > GRACE_SECONDS
            try:
                os.kill(child, signal.SIGKILL if self.killed else INTERRUPT)
            except OSError:
                return  # It has just ended.
        signal.setitimer(signal.ITIMER_REAL, GRACE_SECONDS / 3.0 if overdue > 0 else TICK_SECONDS)


def _become(work, events_path):
    # type: (Callable[[Events], None], str) -> None
    """Ends without tearing the interpreter down, which is slow after a heavy import and waits for stray threads."""
    leave, streams, code = os._exit, [sys.stdout, sys.stderr], 1
    try:
        work(Events(events_path))
        code = 0
    except BaseException:
        sys.excepthook(*sys.exc_info())
    finally:
        for stream in streams + [sys.stdout, sys.stderr]:
            try:
                stream.flush()
            except Exception:
                continue
        leave(code)


def _signal_name(number):
    # type: (int) -> str
    names = [name for name in dir(signal) if name.startswith("SIG") and name.isalnum()]
    return min([name for name in names if getattr(signal, name) == number] or ["signal %d" % number])


def main(request_path, events_path):
    # type: (str, str) -> None
    with open(request_path, "rb") as stream:
        request = native(json.loads(stream.read().decode("utf-8")))
    events = Events(events_path)
    project = imports.Project(request["root"], request["projects"] if request["inspect"] else [])
    if request["inspect"]:
        events.emit("interpreter", version="%d.%d.%d" % sys.version_info[:3], prefix=sys.prefix)
        events.emit_all("distribution", distributions.installed(request["root"]))
    events.emit("modules", names=project.modules)
    events.emit_all("note", [{"text": note} for note in project.notes])
    if request["services"]:
        from . import services

        for problem in services.start(request["services"]):
            sys.stderr.write("warning: %s\n" % problem)
            events.emit("note", text=problem)

    supervisor = Supervisor(request, events)
    supervisor.run_tests(project)
    progress = supervisor.progress
    passed = progress.finished and progress.collected > 0 and not progress.failed
    supervisor.check_imports(project)
    os._exit(0 if passed else 1)
