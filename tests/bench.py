#!/usr/bin/env python3
"""Times envbuild beside two scripts, from nothing to collected tests, on the clones that it is given.

A is the recipe of the official images: conda create, pip install, collect.
B is a hand-tuned script: micromamba once an interpreter, then uv venv, uv pip install, collect.
Under an interpreter that uv does not know, B links a copy of it and takes pip.
Both are told envbuild's answers. They run a project's build on this machine, so give only clones that you trust.
Needs micromamba, git and unshare.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable

Json = dict[str, Any]
BEFORE_UV = ("2.7", "3.4", "3.5")


def run(*argv: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None, check: bool = True) -> str:
    done = subprocess.run(argv, cwd=cwd, env={**os.environ, **(env or {})}, capture_output=True, text=True)
    if check and done.returncode:
        raise RuntimeError(f"{' '.join(map(str, argv[:4]))} failed:\n{done.stdout[-1500:]}{done.stderr[-1500:]}")
    return done.stdout


@dataclass
class Answer:
    """What envbuild found for one commit."""

    record: Json
    setup: Json

    @property
    def python(self) -> str:
        return str(self.record["python"]["chosen"])

    def pins(self) -> list[str]:
        packages = self.record["packages"].items()
        return [f"{name}=={version}" for name, version in packages if name not in self.record["projects"]]

    def editables(self) -> list[str]:
        return [
            word for project in self.setup["projects"] if "build" in project for word in ("-e", project["dir"] or ".")
        ]


@dataclass
class Script:
    """A contestant other than envbuild, with caches that start empty."""

    tools: Path
    folder: Path
    repo: str
    caches: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        names = ("CONDA_PKGS_DIRS", "MAMBA_ROOT_PREFIX", "PIP_CACHE_DIR", "UV_CACHE_DIR")
        self.caches = {name: str(self.folder / name.lower()) for name in names}
        self.caches.update(UV_SYSTEM_CERTS="1", CONDA_ADD_PIP_AS_PYTHON_DEPENDENCY="true")

    def official(self, answer: Answer) -> None:
        tree, prefix = self.checkout(answer)
        channel = ("--override-channels", "-c", "conda-forge")
        run(self.tools / "conda", "create", "-qy", "-p", prefix, *channel, f"python={answer.python}", env=self.caches)
        self.pip(answer, tree, prefix)
        self.collect(answer, tree, prefix)

    def tuned(self, answer: Answer) -> None:
        tree, prefix = self.checkout(answer)
        python, uv = self.folder / answer.python, self.tools / "uv"
        if not python.exists():
            wanted = (f"python={answer.python}", "pip")
            run("micromamba", "create", "-qy", "-p", python, "-c", "conda-forge", *wanted, env=self.caches)
        if answer.python in BEFORE_UV:
            run("cp", "-al", python, prefix)
            self.pip(answer, tree, prefix, "--no-compile", "--no-deps")
        else:
            run(uv, "venv", "-q", "-p", python / "bin/python", prefix, env=self.caches)
            install = (uv, "pip", "install", "-q", "--no-sources", "-p", prefix)
            run(*install, *answer.pins(), *answer.editables(), cwd=tree, env=self.caches)
        self.collect(answer, tree, prefix)

    def pip(self, answer: Answer, tree: Path, prefix: Path, *options: str) -> None:
        for wanted in (answer.pins(), answer.editables()):
            run(prefix / "bin/python", "-m", "pip", "install", *options, *wanted, cwd=tree, env=self.caches)

    def checkout(self, answer: Answer) -> tuple[Path, Path]:
        place = self.folder / "commits" / answer.record["commit"]
        run("git", "clone", "-q", "--shared", "--no-checkout", self.repo, place / "tree")
        run("git", "checkout", "-q", answer.record["commit"], cwd=place / "tree")
        return place / "tree", place / "env"

    def collect(self, answer: Answer, tree: Path, prefix: Path) -> None:
        tests = answer.setup["tests"]
        if tests["runner"] != "pytest":
            raise RuntimeError("the scripts collect with pytest alone")
        pytest = (f"{prefix}/bin/python", "-m", "pytest", "--collectonly", "-q", *tests["options"], *tests["targets"])
        output = run("unshare", "-rn", *pytest, cwd=tree / tests["dir"], env=answer.setup["variables"], check=False)
        if "::" not in output and "<Function" not in output and ".py: " not in output:
            raise RuntimeError(f"the script collected nothing:\n{output[-1500:]}")


def timed(work: Callable[[Any], object], items: list[Any]) -> list[float]:
    """Seconds for each item, or none at all if one fails."""
    seconds = []
    for item in items:
        start = time.perf_counter()
        try:
            work(item)
        except RuntimeError as error:
            print(error, file=sys.stderr)
            return []
        seconds.append(round(time.perf_counter() - start, 3))
    return seconds


def commits_of(repo: str, revision: str, count: int, years: float) -> list[str]:
    """The first commit and `count` next ones: consecutive, or evenly spread over `years`."""
    lines = run("git", "-C", repo, "log", "--first-parent", "--format=%H %ct", revision).splitlines()
    history = [(line[:40], int(line[41:])) for line in lines]
    if not years:
        return [commit for commit, _ in reversed(history[: count + 1])]
    dates = [history[0][1] - years * 365.25 * 86400 * step / count for step in range(count, -1, -1)]
    return list(dict.fromkeys(min(history, key=lambda entry: abs(entry[1] - date))[0] for date in dates))


def with_base(envbuild: str, store: Path, backend: str) -> None:
    """Leaves the base and envbuild's own tools in a store, as the scripts have theirs, by way of an empty project."""
    repo = store.with_suffix(".seed")
    repo.mkdir(parents=True)
    (repo / "seed.py").write_text("")
    for words in (["init", "-q"], ["add", "."], ["-c", "user.name=x", "-c", "user.email=x@x", "commit", "-qm", "x"]):
        run("git", *words, cwd=repo)
    run(envbuild, repo, "--store", store, "--backend", backend, "--python", "3.4", "--as-of", "2016-06-01", check=False)


def measure(options: argparse.Namespace, tools: Path, folder: Path, subject: str) -> dict[str, list[float]]:
    repo, _, revision = subject.partition("@")
    repo = os.path.abspath(repo)
    commits = commits_of(repo, revision or "HEAD", options.commits, options.years)
    records: dict[str, Json] = {}
    seconds = {}
    for backend in options.backends:
        flags = ("--no-spec", "--json", "--store", str(folder / backend), "--backend", backend)
        with_base(options.envbuild, folder / backend, backend)

        def build(commit: str, flags: tuple[str, ...] = flags) -> None:
            records[commit] = json.loads(run(options.envbuild, repo, commit, "--probe", "collect", *flags))

        seconds[backend] = timed(build, commits)
    locks = {commit: folder / backend / "records" / record["id"] / "lock.toml" for commit, record in records.items()}
    answers = [Answer(record, tomllib.loads(locks[commit].read_text())["setup"]) for commit, record in records.items()]
    if "B" in options.scripts:
        seconds["B"] = timed(Script(tools, folder / "b", repo).tuned, answers)
    if "A" in options.scripts:
        seconds["A"] = timed(Script(tools, folder / "a", repo).official, answers[: 1 + options.official])
    return seconds


def report(results: dict[str, dict[str, list[float]]], scripts: list[str], backends: list[str]) -> None:
    cases: dict[str, Callable[[list[float]], float]] = {
        "first": lambda s: s[0],
        "next": lambda s: statistics.mean(s[1:]),
    }
    names = [*scripts, *backends]
    print("| Project | Commit | " + " | ".join(names) + " |\n" + "| --- " * (2 + len(names)) + "|")
    for subject, seconds in results.items():
        for case, of in cases.items():
            cells = [f"{of(seconds[name]):.2f}" if len(seconds[name]) > 1 else "failed" for name in names]
            print(f"| {subject} | {case} | " + " | ".join(cells) + " |")
    for backend in backends:
        for case, of in cases.items():
            for script in scripts:
                pairs = [(seconds[script], seconds[backend]) for seconds in results.values()]
                ratios = [of(theirs) / of(ours) for theirs, ours in pairs if min(len(theirs), len(ours)) > 1]
                if ratios:
                    mean = statistics.geometric_mean(ratios)
                    print(f"{backend}, {case}: {mean:.1f}x {script} over {len(ratios)} projects")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("subjects", nargs="+", metavar="CLONE[@REVISION]")
    parser.add_argument("--envbuild", default="target/release/envbuild")
    parser.add_argument("--commits", type=int, default=20, help="how many next commits (20)")
    parser.add_argument("--official", type=int, default=2, help="how many of them A does too (2)")
    parser.add_argument("--years", type=float, default=0, help="spread the commits over this many years")
    parser.add_argument("--scripts", nargs="*", choices=["A", "B"], default=["A", "B"])
    parser.add_argument("--backends", nargs="+", default=["sandbox", "docker"])
    options = parser.parse_args()
    options.envbuild = os.path.abspath(options.envbuild)
    with tempfile.TemporaryDirectory() as scratch:
        tools, folder = Path(scratch, "tools"), Path(scratch, "work")
        run("micromamba", "create", "-qy", "-p", tools, "-c", "conda-forge", "conda", "uv")
        results = {}
        for subject in options.subjects:
            results[subject] = measure(options, tools / "bin", folder, subject)
            print(subject, json.dumps(results[subject]), file=sys.stderr)
            shutil.rmtree(folder)
        report(results, options.scripts, options.backends)


if __name__ == "__main__":
    main()
