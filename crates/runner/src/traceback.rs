//! Finds the exceptions in a traceback, Python's or pytest's, apart from the source lines that it quotes.

use std::sync::LazyLock;

use envbuild_model::text::{self, CHAINED};
use regex::Regex;

const MAX_MESSAGE_BYTES: usize = 16_000;
const MAX_HEADLINE_CHARS: usize = 240;

static FRAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(text::FRAME).expect("a valid pattern"));

/// One exception, and the frame that raised it.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Raised<'a> {
    /// Its class and message, as in `KeyError: 'x'`.
    pub lines: Vec<&'a str>,
    pub file: &'a str,
    pub source: &'a str,
}

impl Raised<'_> {
    /// The name of its class, without the module.
    pub fn class(&self) -> &str {
        let qualified = self.lines.first().and_then(|line| line.split([':', ' ']).next()).unwrap_or_default();
        match qualified.rsplit('.').next().unwrap_or_default() {
            "assert" => "AssertionError",
            class => class,
        }
    }

    pub fn text(&self) -> String {
        self.lines.join("\n")
    }
}

/// The chain of exceptions in a message, the final one last. Text that is no traceback is one exception.
pub(crate) fn chain(message: &str) -> Vec<Raised<'_>> {
    let lines: Vec<&str> = message.lines().collect();
    let parts = lines.split(|line| CHAINED.iter().any(|start| line.starts_with(start)));
    parts.map(raised).filter(|raised| !raised.lines.is_empty()).collect()
}

fn raised<'a>(lines: &[&'a str]) -> Raised<'a> {
    let is_native = lines.iter().find(|line| !line.is_empty()).is_some_and(|line| line.starts_with("Traceback ("));
    let is_marked = !is_native && lines.iter().any(|line| line.starts_with("E "));
    let mut raised = Raised::default();
    for (index, line) in lines.iter().enumerate() {
        if let Some(frame) = FRAME.captures(line).and_then(|found| found.get(1).or(found.get(2))) {
            raised.file = frame.as_str();
            raised.source = lines.get(index + 1).copied().unwrap_or_default();
        } else if is_marked && line.starts_with("E ") {
            let marked = lines[index..].iter().map_while(|line| line.strip_prefix('E'));
            // A syntax error quotes its source, indented, before it names its class.
            let indent = marked.clone().filter(|line| !line.trim().is_empty()).map(indentation).min();
            raised.lines = marked.skip_while(|line| Some(indentation(line)) != indent).map(str::trim).collect();
            return raised;
        } else if !is_marked && !raised.file.is_empty() && !line.is_empty() && indentation(line) == 0 {
            raised.lines = lines[index..].to_vec();
            return raised;
        }
    }
    raised.lines = lines.iter().copied().skip_while(|line| line.trim().is_empty()).collect();
    raised
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// One line that says what went wrong: the start of the final exception.
pub fn headline(message: &str) -> String {
    let lines = chain(message).pop().unwrap_or_default().lines;
    let mut lines = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty());
    let first = lines.next().unwrap_or_default();
    let rest = if first.ends_with(':') { lines.next().unwrap_or_default() } else { "" };
    let line = format!("{first} {rest}");
    line.trim_end().chars().filter(|c| !c.is_control()).take(MAX_HEADLINE_CHARS).collect()
}

/// The line of a program's output that most likely says why it stopped.
pub(crate) fn last_words(log: &str) -> String {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let opens_traceback =
        |line: &&str| line.starts_with("Traceback (") || line.contains("Error while loading conftest");
    match lines.iter().rposition(opens_traceback) {
        Some(start) => headline(&lines[start..].join("\n")),
        None => {
            let complaint = lines.iter().rfind(|line| line.to_lowercase().contains("error:"));
            headline(complaint.or(lines.last()).unwrap_or(&"it printed nothing"))
        }
    }
}

/// Bounds a message, keeping its tail.
pub(crate) fn clip(message: &str) -> String {
    match message.ceil_char_boundary(message.len().saturating_sub(MAX_MESSAGE_BYTES)) {
        0 => message.to_owned(),
        cut => format!("[{cut} earlier bytes cut]\n{}", &message[cut..]),
    }
}
