//! Patterns, and the lists of names that the tables hold.

use std::collections::BTreeSet;

use serde::Deserialize;

/// A longer pattern is plain text, which bounds the cost of a match.
const MAX_PATTERN: usize = 256;

/// Names that stand between white space. Any of them may be a pattern, as [`matches()`] reads it.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "String")]
pub struct Words {
    exact: BTreeSet<String>,
    patterns: Vec<String>,
}

impl From<String> for Words {
    fn from(text: String) -> Self {
        let (patterns, exact): (Vec<_>, Vec<_>) =
            text.split_whitespace().map(str::to_owned).partition(|word| word.contains(['*', '?']));
        Self { exact: exact.into_iter().collect(), patterns }
    }
}

impl Words {
    pub fn has(&self, name: &str) -> bool {
        self.exact.contains(name) || self.patterns.iter().any(|pattern| matches(pattern, name))
    }

    /// The names that are no patterns.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.exact.iter().map(String::as_str)
    }
}

/// Whether the text fits a pattern in which `*` is any text and `?` any character.
pub fn matches(pattern: &str, text: &str) -> bool {
    if pattern.len() > MAX_PATTERN {
        return pattern == text;
    }
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    let (mut p, mut t, mut star) = (0, 0, None);
    while t < text.len() {
        match (pattern.get(p), star) {
            (Some(b'*'), _) => (p, star) = (p + 1, Some((p + 1, t))),
            (Some(&c), _) if c == b'?' || c == text[t] => (p, t) = (p + 1, t + 1),
            (_, Some((after, from))) => (p, t, star) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[p..].iter().all(|&c| c == b'*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stars_stand_for_anything() {
        assert!(matches("test_*.p?", "test_a.py") && matches("*a*b*", "xaxbx") && matches("*", ""));
        assert!(!matches("a*a", "a") && !matches("*a*b*", "ba"));
    }
}
