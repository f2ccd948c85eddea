//! Test runs, written inline.

use envbuild_model::outcome::{TestResult, TestRun};

/// One result a line: its outcome, its id, and each alias after a bar.
pub fn run(lines: &str) -> TestRun {
    let result = |line: &str| {
        let (outcome, names) = line.trim().split_once(' ')?;
        let mut names = names.split('|').map(|name| name.trim().to_owned());
        let outcome = serde_json::from_value(outcome.into()).unwrap();
        Some(TestResult { id: names.next()?, aliases: names.collect(), outcome, seconds: 0.0, message: String::new() })
    };
    TestRun { results: lines.lines().filter_map(result).collect(), ..TestRun::default() }
}

pub fn names(words: &str) -> Vec<String> {
    words.split_whitespace().map(str::to_owned).collect()
}
