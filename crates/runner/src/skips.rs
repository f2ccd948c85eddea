//! Skipped tests: their reasons, and how much of the suite skips for want of what the project's CI installed.

use std::collections::{BTreeMap, HashSet};

use envbuild_model::Name;
use envbuild_model::outcome::{Outcome, TestRun};

/// What a distribution's name often has around the name of its module.
const PREFIXES: [&str; 4] = ["python-", "pytest-", "py-", "py"];
const SUFFIXES: [&str; 4] = ["-python", "-binary", "-py", "py"];
/// The modules that suites often skip for, and that no affix leads to.
const MODULES: [(&str, &str); 7] = [
    ("beautifulsoup4", "bs4"),
    ("opencv-python", "cv2"),
    ("opencv-python-headless", "cv2"),
    ("pillow", "pil"),
    ("pyyaml", "yaml"),
    ("scikit-image", "skimage"),
    ("scikit-learn", "sklearn"),
];
/// pytest's reason for skipping a coroutine. It names no distribution, but no CI runs such a suite without one.
const NO_ASYNC_PLUGIN: &str = "no async plugin installed";
/// Words by which a reason says that an import failed, even of something that is installed.
const IMPORT_FAILED: [&str; 3] = ["could not import", "no module named", "not installed"];

/// How many tests, or whole files, skipped for each reason.
pub(crate) fn by_reason(run: &TestRun) -> BTreeMap<String, usize> {
    let mut reasons = BTreeMap::new();
    for reason in skipped_tests(run).chain(run.skipped_files.values()) {
        let line = reason.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or("no reason given");
        *reasons.entry(line.chars().take(200).collect()).or_default() += 1;
    }
    reasons
}

fn skipped_tests(run: &TestRun) -> impl Iterator<Item = &String> {
    run.results.iter().filter(|result| result.outcome == Outcome::Skipped).map(|result| &result.message)
}

/// Recognises the reasons that name something that the project's CI installed.
pub(crate) struct Wanted {
    absent: HashSet<String>,
    present: HashSet<String>,
}

impl Wanted {
    pub fn new(ci_installed: &[Name], installed: &BTreeMap<Name, String>) -> Self {
        let words = |present: bool| {
            ci_installed.iter().filter(|name| installed.contains_key(name) == present).flat_map(spellings).collect()
        };
        Self { absent: words(false), present: words(true) }
    }

    pub fn is_named_by(&self, reason: &str) -> bool {
        let reason = reason.to_lowercase().replace('_', "-");
        let import_failed = IMPORT_FAILED.iter().any(|words| reason.contains(words));
        let mut words = reason.split(|c: char| !c.is_alphanumeric() && c != '-');
        reason.contains(NO_ASYNC_PLUGIN)
            || words.any(|word| if self.present.contains(word) { import_failed } else { self.absent.contains(word) })
    }

    /// The share of the suite that skips for such a reason. A file that skips whole weighs as much as the mean file.
    pub fn share(&self, run: &TestRun) -> f64 {
        let tests = skipped_tests(run).filter(|reason| self.is_named_by(reason)).count();
        let files = run.skipped_files.values().filter(|reason| self.is_named_by(reason)).count();
        let (of_tests, collected_files) = (tests as f64 / run.results.len().max(1) as f64, run.files.max(1) as f64);
        (of_tests * collected_files + files as f64) / (collected_files + run.skipped_files.len() as f64)
    }
}

fn spellings(name: &Name) -> Vec<String> {
    let name = name.as_str();
    let prefixed = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix));
    let suffixed = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
    // Shorter stems are ordinary words: `test` of pytest, `num` of numpy.
    let stems = [prefixed, suffixed].into_iter().flatten().filter(|stem| stem.len() > 4);
    let module = MODULES.iter().find(|(distribution, _)| *distribution == name).map(|(_, module)| *module);
    stems.chain(module).chain([name]).map(str::to_owned).collect()
}
