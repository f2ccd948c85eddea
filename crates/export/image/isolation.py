"""Usage: python isolation.py COMMIT [VARIABLE...]. Says what a program here could reach, without trying to reach it."""

import json
import os
import re
import subprocess
import sys

SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY|SSH_AUTH_SOCK", re.IGNORECASE)
PASSWORD_IN_URL = re.compile(r"://[^/\s]*:[^/\s]+@")
IN_A_HOME = [".netrc", ".git-credentials", ".pypirc", ".ssh", ".aws", ".docker/config.json", ".kube", ".config/gh"]
ELSEWHERE = ["/run/docker.sock", "/run/secrets", "/etc/apt/auth.conf"]


def lines_of(path):
    # type: (str) -> list[list[str]]
    if not os.path.exists(path):
        return []
    with open(path) as stream:
        return [line.split() for line in stream]


def network():
    # type: () -> list[str]
    """An interface that has no route leads nowhere, and the kernel gives every namespace a few of those."""
    routed = [row[0] for row in lines_of("/proc/net/route")[1:]] + [row[-1] for row in lines_of("/proc/net/ipv6_route")]
    return ["there is a route through " + name for name in sorted(set(routed) - {"lo"})]


def git(*arguments):
    # type: (*str) -> list[list[str]]
    output = subprocess.check_output(("git", "-C", "/testbed") + arguments)
    return [line.split() for line in output.decode("ascii", "replace").split("\n") if line.strip()]


def future(commit):
    # type: (str) -> list[str]
    try:
        past = {row[0] for row in git("rev-list", "--objects", "--no-object-names", commit)}
        held = git("cat-file", "--batch-all-objects", "--unordered", "--batch-check=%(objectname) %(objecttype)")
        remotes, reflog = git("remote"), git("reflog", "--all")
    except (subprocess.CalledProcessError, OSError) as error:
        return ["the history cannot be read: %s" % error]
    # A tag of a later commit gives nothing away that the commit's own objects do not.
    later = [name for name, kind in held if name not in past and kind != "tag"]
    problems = ["%d git objects are not from the commit's past" % len(later)] if later else []
    return problems + ["there is a remote " + row[0] for row in remotes] + (["there is a reflog"] if reflog else [])


def secrets(declared):
    # type: (list[str]) -> list[str]
    variables = [(name, value) for name, value in sorted(os.environ.items()) if value and name not in declared]
    names = [name for name, value in variables if SECRET_NAME.search(name) or PASSWORD_IN_URL.search(value)]
    paths = [os.path.join(home, name) for home in sorted({os.path.expanduser("~"), "/root"}) for name in IN_A_HOME]
    found = [path for path in paths + ELSEWHERE if os.path.exists(path)]
    return ["the variable %s is set" % name for name in names] + [path + " exists" for path in found]


def main():
    # type: () -> None
    problems = {
        "no_network": network(),
        "no_future": future(sys.argv[1]),
        "no_secrets": secrets(sys.argv[2:]),
        "not_root": ["the user is root"] if os.geteuid() == 0 else [],
    }
    report = {
        "probes": {name: not found for name, found in problems.items()},
        "problems": sorted(problem for found in problems.values() for problem in found),
    }
    sys.stdout.write(json.dumps(report, indent=2, sort_keys=True, separators=(",", ": ")) + "\n")
    sys.exit(1 if report["problems"] else 0)


if __name__ == "__main__":
    main()
