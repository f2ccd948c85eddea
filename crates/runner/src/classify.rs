//! Tells a fault of the environment from a test's own.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use crate::traceback::{Raised, chain};

/// Why a test failed, or a file did not collect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Import,
    Fixture,
    Program,
    Library,
    Abi,
    /// A warning from outside the checkout, turned into an error.
    Warning,
    Service,
    Network,
    Certificate,
    /// The test's own assertion, or any other exception.
    Plain,
}

impl Kind {
    /// Whether one such failure is enough to fail the `runs` probe.
    pub fn is_environment(self) -> bool {
        !matches!(self, Self::Network | Self::Certificate | Self::Plain)
    }
}

impl Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Import => "a failed import",
            Self::Fixture => "a missing fixture or plugin",
            Self::Program => "a missing program",
            Self::Library => "a missing shared library",
            Self::Abi => "a binary incompatibility",
            Self::Warning => "a dependency's warning turned into an error",
            Self::Service => "a service that does not answer",
            Self::Network => "no internet",
            Self::Certificate => "an expired certificate",
            Self::Plain => "the test's own failure",
        })
    }
}

#[derive(Deserialize)]
struct Table {
    row: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    kind: Kind,
    #[serde(deserialize_with = "pattern")]
    pattern: Regex,
    #[serde(default)]
    anywhere: bool,
    #[serde(default)]
    raised_in: String,
    #[cfg(test)]
    example: String,
}

fn pattern<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Regex, D::Error> {
    Regex::new(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../data/failures.toml")).expect("a valid table of failures"));

/// The kind of the failure whose traceback is `message`.
pub fn classify(message: &str) -> Kind {
    let chain = chain(message);
    let Some(last) = chain.last() else { return Kind::Plain };
    // An assertion may quote any error at all, as what it expected or what it got.
    let is_assertion = matches!(last.class(), "AssertionError" | "FailTest") || last.text().contains("DID NOT ");
    let matches = |row: &Row, raised: &Raised| {
        raised.file.contains(&row.raised_in) && row.pattern.is_match(raised.text().trim_end())
    };
    let row = TABLE.row.iter().find(|row| match row.anywhere {
        true => chain.iter().any(|raised| matches(row, raised)),
        false => !is_assertion && matches(row, last),
    });
    match row {
        Some(row) => row.kind,
        None if is_foreign_warning(last) => Kind::Warning,
        None => Kind::Plain,
    }
}

fn is_foreign_warning(raised: &Raised) -> bool {
    let class = raised.class();
    // These report the project's own leaks and arithmetic, whoever raises them.
    let about_the_project = ["Resource", "Runtime", "Unraisable", "UnhandledThread"];
    if !class.ends_with("Warning") || about_the_project.iter().any(|word| class.contains(word)) {
        return false;
    }
    if raised.file.contains("/site-packages/") || raised.file.contains("/lib/python") {
        return true;
    }
    // Compiled code has no frame: its warning shows at a line of the checkout that does not itself warn.
    let source = raised.source.to_lowercase();
    let warns_itself =
        ["warn", "stacklevel", "raise "].iter().any(|word| source.contains(word)) || source.trim() == ")";
    !raised.file.is_empty() && !warns_itself && (class.contains("Deprecat") || class == "FutureWarning")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::headline;

    const DEPENDENCY: &str = "/env/lib/python3.9/site-packages/dep/core.py";

    fn traceback(file: &str, source: &str, exception: &str) -> String {
        format!("Traceback (most recent call last):\n  File \"{file}\", line 3, in f\n    {source}\n{exception}\n")
    }

    #[test]
    fn every_row_decides_its_example() {
        for row in &TABLE.row {
            assert_eq!(classify(&row.example), row.kind, "{}", row.example);
        }
    }

    #[test]
    fn mentioning_an_error_is_not_raising_it() {
        let embedded = traceback("x.py", "import y", "ImportError: No module named y");
        for (source, exception) in [
            ("with raises(ImportError):", "Failed: DID NOT RAISE <class 'ImportError'>"),
            ("self.assertRaises(ImportError, f)", "AssertionError: ImportError not raised"),
            ("assert 'Network is unreachable' in text", "AssertionError"),
            ("assert ok, output", &format!("AssertionError: the output was\n{embedded}")),
            ("check(text)", "AssertionError: 'sh: x: command not found' != ''"),
            ("open('data.txt')", "FileNotFoundError: [Errno 2] No such file or directory: 'data.txt'"),
            ("client.connect()", "ConnectionRefusedError: [Errno 111] Connection refused"),
            ("f()", "KeyError: 'ImportError'"),
        ] {
            assert_eq!(classify(&traceback("/testbed/test_a.py", source, exception)), Kind::Plain, "{exception}");
        }
    }

    #[test]
    fn only_the_network_shows_through_a_chain() {
        let chained = |first: &str| {
            let (first, last) = (traceback(DEPENDENCY, "f()", first), traceback(DEPENDENCY, "g()", "ValueError: no"));
            classify(&format!("{first}\nDuring handling of the above exception, another exception occurred:\n\n{last}"))
        };
        assert_eq!(chained("OSError: [Errno 101] Network is unreachable"), Kind::Network);
        assert_eq!(chained("ImportError: No module named speedups"), Kind::Plain);
    }

    #[test]
    fn a_warning_is_the_environments_only_when_it_comes_from_outside() {
        let kind = |file, source, exception| classify(&traceback(file, source, exception));
        assert_eq!(kind(DEPENDENCY, "warnings.warn(text)", "dep.DepDeprecationWarning: old"), Kind::Warning);
        assert_eq!(kind("/testbed/a.py", "array.tostring()", "DeprecationWarning: old"), Kind::Warning);
        assert_eq!(kind("/testbed/a.py", "warnings.warn(text)", "DeprecationWarning: old"), Kind::Plain);
        assert_eq!(kind(DEPENDENCY, "warnings.warn(text)", "pytest.PytestUnraisableExceptionWarning: x"), Kind::Plain);
    }

    #[test]
    fn pytests_own_format_is_read() {
        let message = "ImportError while importing test module '/testbed/test_a.py'.\nTraceback:\n\
            test_a.py:1: in <module>\n    import yaml\nE   ModuleNotFoundError: No module named 'yaml'";
        assert_eq!(classify(message), Kind::Import);
        assert_eq!(headline(message), "ModuleNotFoundError: No module named 'yaml'");
        let syntax = format!(
            "test_a.py:1: in <module>\n    import dep\nE     File \"{DEPENDENCY}\", line 2\nE       print x\n\
             E             ^\nE   SyntaxError: invalid syntax"
        );
        assert_eq!((classify(&syntax), headline(&syntax)), (Kind::Import, "SyntaxError: invalid syntax".into()));
    }
}
