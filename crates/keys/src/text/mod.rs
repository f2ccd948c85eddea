//! Keys as people save them.

mod conda;
mod json;
mod pip;
#[cfg(test)]
mod tests;

use envbuild_model::{Error, Name, Result, Version};

use crate::knowledge::TABLE;
use crate::{Distribution, Installer, Key};

const HINT: &str = "give the output of `envbuild mine`, `pip freeze`, `pip list` or `conda env export`";
/// How the lines start that pip, uv, a shell or a Markdown fence put around a list.
const CHATTER: &[&str] = &[
    "warning:",
    "deprecation:",
    "[notice]",
    "note:",
    "you are using pip",
    "you should consider",
    "using python ",
    "$ ",
    "% ",
    "> ",
    "!pip ",
    "ps ",
    "```",
];

/// A line that says something, without its comment.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    indent: usize,
    text: &'a str,
}

pub(crate) fn parse(text: &str, path: &str) -> Result<Key> {
    let refuse = |why: String| Error::input(format!("cannot read the key {path}: {why}"), HINT);
    let lines = lines(text);
    let key = match lines.first() {
        None => return Err(refuse("it lists no package".to_owned())),
        Some(first) if first.text.starts_with(['{', '[']) => {
            let start: usize = text.split_inclusive(['\n', '\r']).take(first.number - 1).map(str::len).sum();
            json::read(&text[start..], path)?
        }
        Some(_) if lines.iter().any(|line| line.text.trim_end_matches([':', ' ']) == "dependencies") => {
            conda::export(&lines)
        }
        Some(_) if conda::is_list(text) => conda::list(&lines),
        Some(_) => pip::read(text, &lines),
    };
    key.map_err(refuse)
}

fn lines(text: &str) -> Vec<Line<'_>> {
    let lines = text.split(['\n', '\r']).enumerate().map(|(index, whole)| {
        let comment = whole.match_indices('#').find(|&(at, _)| at == 0 || whole[..at].ends_with(char::is_whitespace));
        let text = whole[..comment.map_or(whole.len(), |(at, _)| at)].trim_end();
        Line { number: index + 1, indent: text.len() - text.trim_start().len(), text: text.trim_start() }
    });
    lines.filter(|line| !line.text.is_empty() && !is_chatter(line.text)).collect()
}

fn is_chatter(line: &str) -> bool {
    let starts = |start: &&str| line.get(..start.len()).is_some_and(|head| head.eq_ignore_ascii_case(start));
    let is_prompt = ["pip freeze", "pip list", "conda env export", "conda list"].iter().any(|it| line.contains(it));
    is_prompt || CHATTER.iter().any(starts) || line.chars().all(|c| "-. \t\u{1a}".contains(c))
}

impl Line<'_> {
    fn blame(self, why: String) -> String {
        format!("line {}: {}", self.number, why.chars().take(300).collect::<String>())
    }
}

impl Key {
    /// Adds a distribution. What pip installed lies over conda's package of the same name.
    fn add(&mut self, name: &str, version: Option<&str>, installer: Installer) -> Result<(), String> {
        let name: Name = name.parse()?;
        if let Some(text) = version.filter(|text| !text.starts_with(|c: char| c.is_ascii_digit() || c == 'v')) {
            return Err(format!("`{text}` is not a version of {name}"));
        }
        version.map(str::parse::<Version>).transpose()?;
        let entry = Distribution::new(version, installer);
        match self.distributions.get(&name) {
            _ if TABLE.phantoms.has(name.as_str()) => {}
            Some(_) if installer == Installer::Conda => {}
            Some(other) if other.installer == installer && other.version != entry.version => {
                return Err(format!("{name} is listed twice, at different versions"));
            }
            _ => drop(self.distributions.insert(name, entry)),
        }
        Ok(())
    }
}
