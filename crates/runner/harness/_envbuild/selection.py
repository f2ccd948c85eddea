"""Which of the collected tests to run."""

from __future__ import absolute_import

import os
import re

MYPY = False
if MYPY:
    from typing import Any, Callable  # noqa: F401

#: Where an id divides into a file, a module, a class, a test and its parameters.
BOUNDARY = re.compile(r"::|[/.\[(]")


class Case(object):
    """A collected test. `file` is relative to the working folder, and `test` is the runner's own object."""

    def __init__(self, id, file, test, spell):
        # type: (str, str, Any, Callable[[Case], list[str]]) -> None
        self.id = id
        self.file = file
        self.test = test
        self._spell = spell

    def aliases(self):
        # type: () -> list[str]
        """Its other spellings. They are costly, so only a test that is run or looked for has them made."""
        return sorted(set(self._spell(self)) - {self.id, ""})


def sample(cases, size):
    # type: (list[Case], int) -> list[Case]
    """Up to `size` cases in their order: an equal number from each file, evenly spaced within it."""
    if len(cases) <= size:
        return cases
    by_file = {}  # type: dict[str, list[int]]
    for index, case in enumerate(cases):
        by_file.setdefault(case.file, []).append(index)
    files = sorted(by_file.values())
    shares = [0] * len(files)
    while size > 0:
        unspent = [number for number, indices in enumerate(files) if shares[number] < len(indices)]
        for number in _spaced(unspent, min(size, len(unspent))):
            shares[number] += 1
            size -= 1
    chosen = [index for number, indices in enumerate(files) for index in _spaced(indices, shares[number])]
    return [cases[index] for index in sorted(chosen)]


def _spaced(items, count):
    # type: (list[int], int) -> list[int]
    return [items[step * len(items) // count] for step in range(count)]


class Wanted(object):
    """The ids that were asked for. Each may be exact, an alias, or the start of an id up to a boundary."""

    def __init__(self, ids, root, cwd):
        # type: (list[str], str, str) -> None
        self.ids = ids
        self._matched = set()  # type: set[str]
        self._by_spelling = {}  # type: dict[str, list[str]]
        for given in ids:
            for spelling in {given, in_folder(given, root, cwd)}:
                self._by_spelling.setdefault(spelling, []).append(given)

    def match(self, id, file, aliases):
        # type: (str, str, list[str]) -> bool
        names = {id, file, "."}.union(aliases)
        for name in (id, id.replace("::()", ""), file):
            names.update(name[: boundary.start()] for boundary in BOUNDARY.finditer(name))
        found = [given for name in names for given in self._by_spelling.get(name, ())]
        self._matched.update(found)
        return bool(found)

    def match_generator(self, id):
        # type: (str) -> bool
        """Whether some case of a generator test is wanted. Only running it tells their ids."""
        found = [given for given in self.ids if given.startswith(id + "(")]
        self._matched.update(found)
        return bool(found)

    def unknown(self):
        # type: () -> list[str]
        return [given for given in self.ids if given not in self._matched]


def in_folder(id, root, cwd):
    # type: (str, str, str) -> str
    """The same id with its path, if it starts with one, relative to the working folder."""
    path, separator, rest = id.partition("::")
    for base in (cwd, root):
        try:
            if path and os.path.exists(os.path.join(base, path)):
                return os.path.relpath(os.path.join(base, path), cwd) + separator + rest
        except (ValueError, TypeError):
            break  # No file has such a name.
    return id
