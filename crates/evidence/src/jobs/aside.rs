//! Why a job is not the one that tests on Linux under CPython, as far as its names tell.

use envbuild_model::Minor;

use super::knowledge::{KNOWN, Label};

pub const MAY_FAIL: &str = "may fail";
pub const PRERELEASE: &str = "tests unreleased dependencies";
pub const MINIMUM: &str = "tests minimum versions";
pub const DOWNSTREAM: &str = "tests another project";
pub const NIGHTLY: &str = "nightly";
pub const ON_REQUEST: &str = "is started by hand";
pub const RELEASE: &str = "makes a release";
pub const OWN_SETTINGS: &str = "writes settings of its own";
const STYLE: &str = "checks style or types";
const UNRELEASED_PYTHON: &str = "unreleased Python";
pub const WINDOWS: &str = "runs on Windows";
pub const MACOS: &str = "runs on macOS";
const ARCHITECTURE: &str = "runs on another architecture";
/// Reasons that leave a job's environment a fair one, mildest first.
pub const MILD: [&str; 9] =
    [ON_REQUEST, RELEASE, STYLE, UNRELEASED_PYTHON, MAY_FAIL, NIGHTLY, PRERELEASE, OWN_SETTINGS, ARCHITECTURE];

fn words(name: &str) -> Vec<String> {
    let name = name.to_lowercase();
    let name = ["pre-", "third-", "free-thread", "32-bit"]
        .iter()
        .fold(name, |name, start| name.replace(start, &start.replace('-', "")));
    name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).map(String::from).collect()
}

fn label(labels: &'static [Label], words: &[String]) -> Option<&'static str> {
    labels.iter().find(|label| words.iter().any(|word| label.words.has(word))).map(|label| label.reason.as_str())
}

pub fn speaks_of_tests(name: &str) -> bool {
    words(name).iter().any(|word| KNOWN.testing.has(word) && word != "latest" && !word.starts_with("doc"))
}

/// Judges the name of a workflow, a job or a task.
pub fn by_name(name: &str) -> Option<&'static str> {
    by_sideline(name).or_else(|| label(&KNOWN.chores, &words(name)).filter(|_| !speaks_of_tests(name)))
}

pub fn by_sideline(name: &str) -> Option<&'static str> {
    label(&KNOWN.sidelines, &words(name))
}

/// Judges what tells one cell of a matrix from the others.
pub fn by_variant(name: &str) -> Option<&'static str> {
    by_sideline(name).or_else(|| label(&KNOWN.unreleased, &words(name)))
}

/// Judges the label of a machine, or the name of an image.
pub fn by_machine(label: &str) -> Option<&'static str> {
    words(label).iter().find_map(|word| match word.as_str() {
        "windows" | "win" | "win32" | "win64" | "win2016" | "cygwin" => Some(WINDOWS),
        "macos" | "osx" | "mac" | "darwin" => Some(MACOS),
        "freebsd" | "openbsd" | "netbsd" => Some("runs on BSD"),
        "arm" | "arm64" | "aarch64" | "ppc64le" | "s390x" | "i386" | "i686" | "32bit" => Some(ARCHITECTURE),
        _ => None,
    })
}

/// Reads `3.7`, `3.7.4`, `python3.7`, `py37`, `3.13-dev` or `pypy3`.
pub fn interpreter(text: &str) -> (Option<Minor>, Option<&'static str>) {
    let text = text.trim().to_lowercase();
    if ["pypy", "jython", "graalpy", "pyston", "ironpython"].iter().any(|other| text.contains(other)) {
        return (None, Some("not CPython"));
    }
    if text == "nightly" {
        return (None, Some(NIGHTLY));
    }
    let version = text.trim_start_matches(|c: char| c.is_ascii_alphabetic() || "-@=~^ ".contains(c));
    let (number, suffix) =
        version.split_at(version.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(version.len()));
    let dotted = match number.split_at_checked(1) {
        Some((major, minor)) if !number.contains('.') => format!("{major}.{minor}"),
        _ => number.into(),
    };
    let minor = dotted.parse().ok().filter(|minor| matches!(minor, Minor(2, 0..=7) | Minor(3, 0..=40)));
    let reason = match suffix.trim_start_matches('-').trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "t" | "t-dev" => Some("free-threaded Python"),
        "dev" | "a" | "b" | "rc" | "alpha" | "beta" => Some(UNRELEASED_PYTHON),
        // `3.12.0-alpha - 3.12` is a range, which prefers a release.
        _ => None,
    };
    (minor, minor.and(reason))
}
