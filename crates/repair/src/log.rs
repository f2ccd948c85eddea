//! Reads what stands around a place in a log.

use std::sync::LazyLock;

use envbuild_model::text::{self, CHAINED};
use envbuild_model::{PREFIX, TESTBED};
use regex::Regex;

const MAX_LINE_CHARS: usize = 240;
/// No traceback that we read is longer.
const REACH: usize = 16_000;
/// What opens each distinct failure in the log of a probe.
const SECTION: &str = "\n--- ";

static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(text::FRAME));
static IMPORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[> ] *(?:from|import) +([\w.]+)"));
static SECRET: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(://)(?:[^/\s]*@)?([^\s?'"]*)(?:\?[^\s'"]*)?"#));

/// Compiles a built-in pattern. `^` and `$` match at every line; `\w` and `\d` are ASCII, which compiles far faster.
pub(crate) fn pattern(text: &str) -> Regex {
    let text = text.replace(r"\w", "[[:word:]]").replace(r"\d", "[[:digit:]]");
    Regex::new(&format!("(?m){text}")).expect("a built-in pattern is valid")
}

/// Whose code a frame of a traceback runs.
#[derive(Debug, PartialEq)]
pub(crate) enum Frame {
    /// A path from the root.
    Checkout(String),
    /// A dotted module.
    Dependency(String),
    Other,
}

impl Frame {
    fn of(path: &str) -> Self {
        if let Some((_, inside)) = path.rsplit_once("/site-packages/") {
            return Self::Dependency(inside.trim_end_matches(".py").replace('/', "."));
        }
        match path.strip_prefix(TESTBED).and_then(|rest| rest.strip_prefix('/')) {
            Some(inside) => Self::Checkout(inside.to_owned()),
            None if path.starts_with(['/', '<']) || path.contains(PREFIX) || path.ends_with(".pyx") => Self::Other,
            None => Self::Checkout(path.trim_start_matches("./").to_owned()),
        }
    }
}

/// A place in a log.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub log: &'a str,
    pub at: usize,
}

impl<'a> Place<'a> {
    /// The text before its line, and the text from the start of that line on.
    fn halves(self) -> (&'a str, &'a str) {
        let from = self.log.ceil_char_boundary(self.at.saturating_sub(REACH));
        let to = self.log.floor_char_boundary(self.at.saturating_add(REACH));
        let start = self.log[from..self.at].rfind('\n').map_or(from, |end| from + end + 1);
        (&self.log[from..start], &self.log[start..to])
    }

    /// Its line, fit for a record.
    pub fn line(self) -> String {
        printable(self.halves().1.lines().next().unwrap_or_default())
    }

    /// The frames of the traceback that ends here, innermost first.
    pub fn frames(self) -> impl Iterator<Item = Frame> + use<'a> {
        let is_inside = |line: &&str| !line.starts_with("Traceback (") && !line.starts_with(SECTION.trim_start());
        let lines = self.halves().0.lines().rev().take_while(is_inside);
        lines.filter_map(|line| FRAME.captures(line).and_then(|found| first_group(&found)).map(Frame::of))
    }

    /// The source line that the innermost frame quotes.
    pub fn source(self) -> &'a str {
        let mut lines = self.halves().0.lines().rev();
        lines.find(|line| line.contains(char::is_alphabetic)).unwrap_or_default()
    }

    /// The module that the innermost frame was importing.
    pub fn imported(self) -> Option<&'a str> {
        IMPORT.captures(self.source()).and_then(|found| first_group(&found))
    }

    /// Whether the exception here was caught, and another raised after it.
    pub fn was_handled(self) -> bool {
        let next = self.halves().1.lines().skip(1).find(|line| !line.trim().is_empty());
        next.is_some_and(|line| CHAINED.iter().any(|words| line.starts_with(words)))
    }

    /// Whether it lies in the failure that matters most.
    pub fn leads(self) -> bool {
        self.at < leading(self.log).len()
    }
}

/// The failure that matters most, which a probe writes first. Any other log is all one failure.
pub(crate) fn leading(log: &str) -> &str {
    match log.starts_with(SECTION.trim_start()) {
        true => log.split(SECTION).next().unwrap_or(log),
        false => log,
    }
}

/// The first group that took part in a match.
pub(crate) fn first_group<'a>(captures: &regex::Captures<'a>) -> Option<&'a str> {
    captures.iter().skip(1).flatten().next().map(|group| group.as_str())
}

/// One short line, without control characters and without the login and the query of any address.
pub(crate) fn printable(line: &str) -> String {
    let line = SECRET.replace_all(line.strip_prefix("E ").unwrap_or(line).trim(), "$1$2");
    line.chars().filter(|c| !c.is_control()).take(MAX_LINE_CHARS).collect()
}
