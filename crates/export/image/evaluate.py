"""Grades the checkout as it stands. Reads a task in base64, and prints a line in pytest's form for each of its tests.

Everything else, the tests' own output included, goes to standard error.
"""

import base64
import json
import os
import pwd
import subprocess
import sys
import tempfile

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

WORDS = {"passed": "PASSED", "skipped": "SKIPPED", "errored": "ERROR"}
PACKAGING = (b"setup.py", b"setup.cfg", b"pyproject.toml")


def load(name):
    # type: (str) -> Any
    with open(os.path.join("/etc/envbuild", name), "rb") as stream:
        return json.loads(stream.read().decode("utf-8"))


def leave_root():
    # type: () -> None
    """The environment was proved as this user: permission tests fail as root, and databases refuse it."""
    if os.geteuid() == 0:
        user = pwd.getpwnam("tester")
        subprocess.check_call(["chown", "-hR", "--from=0", "tester:", "/testbed"])
        os.setgroups([])
        os.setgid(user.pw_gid)
        os.setuid(user.pw_uid)
        os.environ.update(HOME=user.pw_dir, USER=user.pw_name, LOGNAME=user.pw_name)


def git(arguments, given=b"", **variables):
    # type: (list[str], bytes, **str) -> list[bytes]
    pipe = subprocess.PIPE
    process = subprocess.Popen(["git"] + arguments, stdin=pipe, stdout=pipe, env=dict(os.environ, **variables))
    output = process.communicate(given)[0]
    if process.returncode:
        sys.exit("error: git %s failed" % arguments[0])
    return output.split(b"\0")[:-1]


def reinstall(projects, commit):
    # type: (list[dict[str, Any]], str) -> None
    """An editable install follows every change but one to its packaging or to what it compiles."""
    changed = git(["diff", "--name-only", "-z", commit])
    for project in [project for project in projects if project["build"]]:
        compiled = project["build"]["native"] and any(not path.endswith(b".py") for path in changed)
        if compiled or any(os.path.basename(path) in PACKAGING for path in changed):
            variables = dict(os.environ, **project["build"]["variables"])
            if project["build"]["sees_wants"]:
                variables["PIP_NO_BUILD_ISOLATION"] = "0"  # pip reads this one the other way round.
            argv = [sys.executable, "-m", "pip", "install", "--no-deps", "-e", "./" + project["dir"]]
            subprocess.call(argv, stdout=sys.stderr, env=variables)


def put_tests(patch, commit, scratch):
    # type: (bytes, str, str) -> list[str]
    """Makes the patch's files, and no others, what it makes of them at the commit. Returns those that hold tests."""
    if not patch.strip():
        return []
    index = os.path.join(scratch, "index")
    git(["read-tree", commit], GIT_INDEX_FILE=index)
    git(["apply", "--cached", "-"], patch, GIT_INDEX_FILE=index)
    listing = ["diff", "--cached", "--no-renames", "--name-only", "-z", commit]
    for path in filter(os.path.lexists, git(listing + ["--diff-filter=D"], GIT_INDEX_FILE=index)):
        os.remove(path)
    written = git(listing + ["--diff-filter=d"], GIT_INDEX_FILE=index)
    git(["checkout-index", "-f", "-z", "--stdin"], b"".join(path + b"\0" for path in written), GIT_INDEX_FILE=index)
    paths = [path.decode("utf-8", "replace") for path in written]
    names = [(path, os.path.basename(path)) for path in paths if path.endswith(".py")]
    return [path for path, name in names if "test" in name and name != "conftest.py"]


def run(request, ids, scratch):
    # type: (dict[str, Any], list[str], str) -> dict[str, str]
    """The outcome under every spelling. Of tests that share one, a failure counts before a pass or a skip."""
    if not ids:
        return {}
    folder = tempfile.mkdtemp(dir=scratch)
    asked, events = os.path.join(folder, "request.json"), os.path.join(folder, "events.jsonl")
    with open(asked, "w") as stream:
        json.dump(dict(request, ids=ids), stream)
    open(events, "w").close()
    with open(os.devnull) as nothing:
        subprocess.call([sys.executable, "/opt/envbuild/probe.py", asked, events], stdin=nothing, stdout=sys.stderr)
    with open(events) as stream:
        seen = [json.loads(line) for line in stream if line.endswith("\n")]
    if any(event["event"] == "unfinished" for event in seen):
        return {}
    results = [event for event in seen if event["event"] == "result"]
    results.sort(key=lambda result: {"skipped": 0, "passed": 1}.get(result["outcome"], 2))
    return {name: result["outcome"] for result in results for name in [result["id"]] + result["aliases"]}


def main():
    # type: () -> None
    task = json.loads(base64.b64decode(sys.stdin.read()).decode("utf-8"))
    request, commit = load("request.json"), load("sentinel.json")["commit"]
    leave_root()
    scratch = tempfile.mkdtemp()
    reinstall(request["projects"], commit)
    files = put_tests(task["test_patch"].encode("utf-8"), commit, scratch)
    # Whole files first, as the official scripts run them. Then whichever listed tests stand elsewhere.
    outcomes = run(request, files, scratch)
    missing = [test for test in task["tests"] if test not in outcomes]
    for name, outcome in run(request, missing, scratch).items():
        outcomes.setdefault(name, outcome)
    for test in task["tests"]:
        line = u"%s %s\n" % (WORDS.get(outcomes.get(test, ""), "FAILED"), " ".join(test.split()))
        os.write(1, line.encode("utf-8"))


if __name__ == "__main__":
    main()
