"""setuptools of any age, kept from the network and from today's date."""

from __future__ import absolute_import

import glob
import os
import subprocess
import sys
import time
import types

from . import needs, wheels

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401


def prepare(request, out):
    # type: (dict[str, Any], str) -> None
    """Turns each way in which setuptools downloads something into a need."""
    import setuptools
    from setuptools.command import egg_info

    def fetch_build_eggs(_, requires):
        # type: (Any, Any) -> list[Any]
        needs.require(request, out, requires)
        return []

    def setup(**attrs):
        # type: (Any) -> Any
        needs.require(request, out, attrs.get("setup_requires"))
        if os.environ.get("ENVBUILD_CYTHONIZE"):
            _cythonize(attrs.get("ext_modules") or [])
        if os.environ.get("ENVBUILD_PLAIN_DEVELOP"):
            attrs.get("cmdclass", {}).pop("develop", None)
        return real_setup(**attrs)

    real_setup, setuptools.setup = setuptools.setup, setup
    setuptools.dist.Distribution.fetch_build_eggs = fetch_build_eggs
    needs.require(request, out, _configured_setup_requires())
    for name in ("ez_setup", "distribute_setup"):
        sys.modules[name] = types.ModuleType(name)
        vars(sys.modules[name])["use_setuptools"] = lambda *_, **__: None
    egg_info.time = _CommitClock()


def _cythonize(extensions):
    # type: (Any) -> None
    """Has Cython write the missing C, as some projects do in a step of their own before the build."""
    for source in [str(source) for extension in extensions for source in extension.sources]:
        stem, ending = os.path.splitext(source)
        if ending in (".c", ".cpp") and not os.path.exists(source) and os.path.exists(stem + ".pyx"):
            language = ["--cplus"] if ending == ".cpp" else []
            subprocess.check_call([sys.executable, "-m", "cython", "-o", source, stem + ".pyx"] + language)


class _CommitClock(object):
    """Stands in for the `time` module where `tag_date` asks for the day."""

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(time, name)

    def strftime(self, pattern):
        # type: (str) -> str
        # The result now depends on the commit, which opening HEAD tells whoever watches the reads.
        for head in glob.glob("/testbed/.git/HEAD"):
            open(head).close()
        return time.strftime(pattern, time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"])))


def _configured_setup_requires():
    # type: () -> list[str]
    configparser = __import__("configparser" if sys.version_info[0] > 2 else "ConfigParser")
    parser = configparser.RawConfigParser()
    try:
        parser.read("setup.cfg")
        value = parser.get("options", "setup_requires")
    except (configparser.Error, UnicodeError):
        return []
    return list(value.splitlines() if "\n" in value else value.split(";"))


def run_setup(*arguments):
    # type: (str) -> None
    path = os.path.abspath("setup.py")
    source = b"import setuptools; setuptools.setup()"
    if os.path.exists(path):
        with open(path, "rb") as stream:
            source = stream.read().replace(b"\r\n", b"\n") + b"\n"
    sys.argv[:] = ["setup.py"] + list(arguments)
    sys.path.insert(0, os.getcwd())
    # The old module must stay alive: Python 2 clears the globals of one that is collected.
    sys.modules["_envbuild_main"] = sys.modules["__main__"]
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    main.__file__ = path
    try:
        exec(compile(source, path, "exec", 0, True), vars(main))
    except SystemExit as stop:
        if stop.code:
            raise


def develop(out):
    # type: (str) -> None
    """Runs `setup.py develop`, and packs what it added to the prefix as a wheel."""
    site = os.path.join(os.path.dirname(os.__file__), "site-packages")
    scripts = os.path.join(sys.prefix, "bin")
    before = set(glob.glob(site + "/*") + glob.glob(scripts + "/*"))
    run_setup("develop", "--no-deps")
    added = sorted(set(glob.glob(site + "/*") + glob.glob(scripts + "/*")) - before)
    links = [path for path in added if path.endswith(".egg-link")]
    if not links:
        sys.exit("error: `setup.py develop` installed nothing")
    folder = wheels.read(links[0]).decode("utf-8").splitlines()[0]
    name = wheels.escaped(os.path.basename(links[0])[: -len(".egg-link")])
    egg_infos = glob.glob(os.path.join(folder, "*.egg-info"))
    egg_info = max(egg_infos, key=lambda path: wheels.escaped(os.path.basename(path)[: -len(".egg-info")]) == name)
    members = wheels.from_egg_info(egg_info)
    data = wheels.dist_info(members).replace(".dist-info", ".data")
    for path in added:
        if path.endswith(("-nspkg.pth", ".egg-link")):
            members[os.path.basename(path)] = wheels.read(path)
        elif os.path.dirname(path) == scripts:
            members["%s/scripts/%s" % (data, os.path.basename(path))] = wheels.read(path)
    # pip looks for this very name when it uninstalls, and only one project can have it.
    wheels.write_editable(out, members, [folder], "easy-install.pth" if os.getcwd() == "/testbed" else "")
