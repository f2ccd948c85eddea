"""Which files of the checkout a build opens, in any of its processes. Its result holds wherever those are equal."""

from __future__ import absolute_import

import json
import os
import select
import struct
import sys

IN_OPEN = 0x20
IN_Q_OVERFLOW = 0x4000
IN_ISDIR = 0x40000000
EVENT = struct.Struct("iIII")


def watch(root, report):
    # type: (str, str) -> None
    """Returns in a child. The parent waits for it, and writes `report` only if it saw every file being opened."""
    import ctypes

    libc = ctypes.CDLL(None)
    events = libc.inotify_init1(os.O_NONBLOCK)
    folders = {}
    for folder, subfolders, _ in os.walk(root):
        if os.path.basename(folder) == ".git":
            del subfolders[:]
        name = folder if isinstance(folder, bytes) else folder.encode("utf-8", "surrogateescape")
        folders[libc.inotify_add_watch(events, name, IN_OPEN)] = name[len(root) + 1 :]
    if -1 in folders:
        return
    ended, alive = os.pipe()
    child = os.fork()
    if child == 0:
        os.close(events)
        return
    os.close(alive)

    opened = set()
    whole, finished, status = True, 0, 0
    while True:
        ready = select.select([events] if finished else [events, ended], [], [], 0 if finished else 0.2)[0]
        if events in ready:
            data = os.read(events, 1 << 16)
            offset = 0
            while offset < len(data):
                folder_id, mask, _, size = EVENT.unpack_from(data, offset)
                offset += EVENT.size + size
                whole = whole and not mask & IN_Q_OVERFLOW
                if mask & IN_OPEN and not mask & IN_ISDIR:
                    opened.add(os.path.join(folders[folder_id], data[offset - size : offset].rstrip(b"\0")))
        elif finished:
            break
        else:
            finished, status = os.waitpid(child, 0 if ready else os.WNOHANG)
    if whole:
        with open(report, "w") as stream:
            json.dump([path.decode("utf-8", "replace") for path in opened], stream)
    sys.stdout.flush()
    os._exit(128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status))
