"""Editable wheels, for builds that cannot make their own."""

from __future__ import absolute_import

import os
import re
import zipfile


def read(path):
    # type: (str) -> bytes
    with open(path, "rb") as stream:
        return stream.read()


def escaped(text):
    # type: (str) -> str
    return re.sub(r"[^A-Za-z0-9]+", "_", text).lower()


def dist_info(members):
    # type: (dict[str, bytes]) -> str
    return next(name.split("/")[0] for name in members if re.match(r"[^/]+\.dist-info/METADATA$", name))


def from_egg_info(folder):
    # type: (str) -> dict[str, bytes]
    """The members of a `.dist-info` folder that says what an `.egg-info` folder says."""
    text = read(os.path.join(folder, "PKG-INFO")).decode("utf-8", "replace")
    name, version = (re.findall(r"(?m)^%s: *(.*\S)" % field, text)[0] for field in ("Name", "Version"))
    lines = ["Metadata-Version: 2.1", "Name: " + name, "Version: " + version]
    lines += re.findall(r"(?m)^(?:Summary|Requires-Python): .*", text)
    requires = os.path.join(folder, "requires.txt")
    markers = []  # type: list[str]
    for line in read(requires).decode("utf-8").splitlines() if os.path.exists(requires) else []:
        line = line.split(" #")[0].strip()
        if line.startswith("["):
            extra, _, marker = line[1:-1].partition(":")
            markers = ["(%s)" % marker] * bool(marker) + ['extra == "%s"' % extra] * bool(extra)
            lines += ["Provides-Extra: " + extra] * bool(extra)
        elif line and not line.startswith("#"):
            line, _, own = line.partition(";")
            both = " and ".join(["(%s)" % own] * bool(own) + markers)
            lines.append("Requires-Dist: " + line + (" ; " + both if both else ""))
    info = "%s-%s.dist-info/" % (escaped(name), re.sub(r"[^\w.+!]+", "_", version))
    members = {info + "METADATA": "\n".join(lines + [""]).encode("utf-8")}
    members[info + "WHEEL"] = b"Wheel-Version: 1.0\nGenerator: envbuild\nRoot-Is-Purelib: true\nTag: py2.py3-none-any\n"
    for kept in ("entry_points.txt", "top_level.txt", "namespace_packages.txt", "pbr.json"):
        if os.path.exists(os.path.join(folder, kept)):
            members[info + kept] = read(os.path.join(folder, kept))
    return members


def graft(wheel, roots, out):
    # type: (str, list[str], str) -> None
    """Makes an ordinary wheel editable: what the build made goes beside the sources, which go on the path."""
    members = {}
    with zipfile.ZipFile(wheel) as archive:
        tops = {name.split("/")[0] for name in archive.namelist()}
        used = [root for root in roots if any(os.path.exists(os.path.join(root, top)) for top in tops)]
        for name in archive.namelist():
            top = name.split("/")[0]
            homes = [root for root in used if os.path.exists(os.path.join(root, top))]
            # Extensions find the wheel's shared libraries by a relative path.
            homes += (used or roots) if top.endswith((".libs", ".so")) else []
            if not homes:
                members[name] = archive.read(name)
            elif not os.path.lexists(os.path.join(homes[0], name)):
                os.chmod(archive.extract(name, homes[0]), 0o755)
    os.remove(wheel)
    write_editable(out, members, roots)


def write_editable(out, members, folders, pth=""):
    # type: (str, dict[str, bytes], list[str], str) -> None
    stem = dist_info(members)[: -len(".dist-info")]
    members[pth or "__editable__.%s.pth" % stem] = "".join(folder + "\n" for folder in folders).encode("utf-8")
    with zipfile.ZipFile(os.path.join(out, stem + "-py2.py3-none-any.whl"), "w") as archive:
        for name in sorted(members):
            archive.writestr(name, members[name])
