//! Command lines as words, by the quoting rules of a shell.

/// The words of a command line that no shell will see.
pub fn split_words(line: &str) -> Vec<String> {
    shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(String::from).collect())
}

/// The inverse of [`split_words`].
pub fn join_words(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
