"""Finds the files behind names without importing them, so that a few ids need not load a whole suite."""

from __future__ import absolute_import

import os

from .events import text


def import_root(file):
    # type: (str) -> str
    """The nearest folder above a file that is not a package."""
    folder = os.path.dirname(os.path.abspath(file))
    while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != "/":
        folder = os.path.dirname(folder)
    return folder


def module_name(file):
    # type: (str) -> str
    parts = os.path.splitext(os.path.relpath(file, import_root(file)))[0].split("/")
    return ".".join(parts[:-1] if parts[-1] == "__init__" else parts)


def module_file(dotted, folder):
    # type: (str, str) -> str | None
    """The file of the longest start of a dotted name that is a module under `folder`."""
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        base = os.path.join(folder, *parts[:length])
        for file in (base + ".py", base + "/__init__.py"):
            if os.path.isfile(file):
                return file
    return None


def files_holding(snippets, files):
    # type: (list[str], list[str]) -> dict[str, list[str]]
    """For each snippet, the files whose text holds it."""
    found = {snippet: [] for snippet in snippets}  # type: dict[str, list[str]]
    for file in files if snippets else []:
        try:
            with open(file, "rb") as stream:
                source = text(stream.read())
        except EnvironmentError:
            continue
        for snippet in found:
            if snippet in source:
                found[snippet].append(file)
    return found
