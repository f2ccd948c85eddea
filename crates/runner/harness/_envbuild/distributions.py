"""The installed distributions, read from their files: pkg_resources and importlib.metadata are slow or absent."""

from __future__ import absolute_import

import os
import sys

from .events import text

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def installed(root):
    # type: (str) -> list[dict[str, Any]]
    """Every distribution in the order of the path. Those installed from the checkout at `root` are `local`."""
    standard = os.path.dirname(os.__file__)
    found = []
    for folder in sys.path:
        # Python 2 describes itself and wsgiref as distributions.
        if folder not in (standard, os.path.join(standard, "lib-dynload")):
            found += [_distribution(path, root) for path in _metadata_paths(folder)]
    return [distribution for distribution in found if distribution["name"]]


def _metadata_paths(folder, follow=True):
    # type: (str, bool) -> list[str]
    if folder.endswith(".egg"):
        return [os.path.join(folder, "EGG-INFO")]
    paths = []
    for name in sorted(os.listdir(folder)) if os.path.isdir(folder) else []:
        path = os.path.join(folder, name)
        if name.endswith((".dist-info", ".egg-info")):
            paths.append(path)
        elif name.endswith(".egg-link") and follow:
            target = _read(path).split("\n")[0].strip()
            paths += _metadata_paths(os.path.normpath(os.path.join(folder, target)), follow=False)
    return paths


def _distribution(path, root):
    # type: (str, str) -> dict[str, Any]
    metadata = _read(path + "/METADATA") or _read(path + "/PKG-INFO") or _read(path)
    fields = {"name": [], "version": [], "requires-dist": []}  # type: dict[str, list[str]]
    for line in metadata.split("\n\n", 1)[0].split("\n"):
        key, _, value = line.partition(":")
        if key.lower() in fields:
            fields[key.lower()].append(value.strip())
    origin = _read(path + "/direct_url.json")
    in_checkout = path.startswith(root + "/") and "/site-packages/" not in path
    return {
        "name": "".join(fields["name"][:1]),
        "version": "".join(fields["version"][:1]),
        "requires": fields["requires-dist"] or _egg_requirements(_read(path + "/requires.txt")),
        "local": in_checkout or any('"file://%s%s' % (root, end) in origin for end in '"/'),
    }


def _egg_requirements(requires):
    # type: (str) -> list[str]
    """The lines of `requires.txt` that belong to no extra. A section is `[extra]`, `[:marker]` or both."""
    requirements, extra, marker = [], "", ""
    for line in requires.split("\n"):
        line = line.strip()
        if line.startswith("["):
            extra, _, marker = line[1:-1].partition(":")
        elif line and not extra and not line.startswith("#"):
            requirements.append("%s; %s" % (line, marker) if marker else line)
    return requirements


def _read(path):
    # type: (str) -> str
    """The text of a file, which may lie in a zipped egg; empty if there is none."""
    archive, inside, member = path.partition(".egg/")
    try:
        if inside and os.path.isfile(archive + ".egg"):
            import zipimport

            data = zipimport.zipimporter(archive + ".egg").get_data(member)
        else:
            with open(path, "rb") as stream:
                data = stream.read()
    except (EnvironmentError, ImportError):
        return ""
    return text(data).replace("\r\n", "\n")
