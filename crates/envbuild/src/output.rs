//! Standard output is for data, and standard error for everything else.

use std::io::{ErrorKind, Write};

use envbuild_model::record::Status;
use envbuild_model::{Context, Error, Fault, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::flags::Global;

/// What a command came to that ended in an error.
#[derive(Serialize, JsonSchema)]
pub struct Stop<'a> {
    status: Status,
    reason: &'a str,
    /// The next step.
    hint: Option<&'a str>,
}

/// Prints `value` as JSON under `--json`, and else as `text` renders it.
pub fn print<T: Serialize + ?Sized>(global: &Global, value: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
    let text = match global.json {
        true => serde_json::to_string_pretty(value).doing(|| "write JSON")?,
        false => printable(&text(value)),
    };
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.doing(|| "write to standard output"),
    }
}

/// Tells the user something, on standard error.
pub fn say(line: &str) {
    let _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// Reports an error, and gives its exit code.
pub fn fail(global: &Global, error: &Error) -> u8 {
    say(&format!("error: {error}"));
    if global.json && error.fault != Fault::Input {
        let status = if error.fault == Fault::Build { Status::Failed } else { Status::Error };
        let _ = print(global, &Stop { status, reason: &error.cause, hint: error.hint.as_deref() }, |_| String::new());
    }
    error.exit_code()
}

/// A repository's text without the characters that would steer a terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "")
}

/// The first line of a text, cut to `width` characters.
pub fn brief(text: &str, width: usize) -> String {
    let line = text.lines().next().unwrap_or_default();
    match line.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.to_owned(),
    }
}
