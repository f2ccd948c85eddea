//! Text that may be known only in part, and small operations on it.

use envbuild_model::Name;
use envbuild_model::evidence::Job;
pub use envbuild_model::words::matches;

pub use crate::argv::{join_words, split_words};

/// Stands for a value that only a run could tell: a secret, the output of a program.
pub const UNKNOWN: &str = "\u{e000}";
/// Stands for a variable that no file sets. Conditions take it as empty; a word that holds it is not trusted.
pub const UNSET: &str = "\u{e001}";
/// A longer value counts as unknown, which stops text that doubles itself.
const MAX_VALUE: usize = 32 * 1024;
pub fn is_resolved(text: &str) -> bool {
    !text.contains(['\u{e000}', '\u{e001}'])
}

/// The text as a condition sees it.
pub fn known(text: &str) -> Option<String> {
    (!text.contains(UNKNOWN)).then(|| text.replace(UNSET, ""))
}

/// `pandas$VERSION` is plain `pandas` in a cell that sets no version.
pub fn without_unset_version(word: &str) -> &str {
    word.strip_suffix(UNSET).filter(|name| name.parse::<Name>().is_ok()).unwrap_or(word)
}

/// Whether the text holds no credentials, other than those of a server that the job itself starts.
pub fn is_shareable(text: &str, job: &Job) -> bool {
    let is_local = |rest: &str| {
        let host = rest.split([':', '/']).next();
        ["localhost", "127.0.0.1"].iter().any(|loopback| rest.starts_with(loopback))
            || job.services.iter().any(|service| service.value.host() == host)
    };
    envbuild_model::text::without_credentials(text) == text || text.split('@').skip(1).all(is_local)
}

pub fn bounded(text: String) -> String {
    if text.len() > MAX_VALUE { UNKNOWN.into() } else { text }
}

/// Replaces each `open`…`close` by what `value` makes of the text between; where that is `None` the text stays.
pub fn interpolate(text: &str, open: &str, close: &str, mut value: impl FnMut(&str) -> Option<String>) -> String {
    let (mut done, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(open) {
        let Some((inner, after)) = after.split_once(close) else { break };
        done += before;
        done += &value(inner.trim()).unwrap_or_else(|| format!("{open}{inner}{close}"));
        rest = after;
        if done.len() > text.len() + MAX_VALUE {
            return UNKNOWN.into();
        }
    }
    done + rest
}

/// Where the bracket that opens the text is closed.
pub fn closing(text: &str, open: char, close: char) -> Option<usize> {
    let mut depth = 0;
    text.find(|c| {
        depth += i32::from(c == open) - i32::from(c == close);
        depth == 0
    })
}

/// Splits at the separators that stand outside any bracket.
pub fn split_outside(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |c| {
        depth += i32::from(matches!(c, '{' | '(')) - i32::from(matches!(c, '}' | ')'));
        c == separator && depth <= 0
    };
    text.split(is_separator).collect()
}

/// The parts of a list written with commas or blanks.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ', '\n', '\t']).filter(|item| !item.is_empty())
}

pub fn is_identifier(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
}
