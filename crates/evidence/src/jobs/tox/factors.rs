//! The names of tox environments: generative lists and factor conditions.

use crate::jobs::project::MAX_CELLS;
use crate::jobs::text::{closing, split_outside};

/// A longer list or condition is not expanded.
const MAX_PATTERN: usize = 2048;

/// `py{27,3{6,7}}-a, lint` as its names: at most one more than [`MAX_CELLS`], so that a caller sees the excess.
pub fn expand_list(text: &str) -> Vec<String> {
    let text = text.split('#').next().unwrap_or_default().replace(char::is_whitespace, "");
    let mut pending: Vec<String> = split_outside(&text, ',').into_iter().rev().map(String::from).collect();
    let mut names = Vec::new();
    while let Some(name) = pending.pop().filter(|_| names.len() <= MAX_CELLS) {
        let group = name.find('{').and_then(|open| Some((open, open + closing(&name[open..], '{', '}')?)));
        match group {
            _ if name.len() > MAX_PATTERN => {}
            None => names.push(name),
            Some((open, close)) => {
                let choices = alternatives(&name[open + 1..close]).into_iter().rev();
                pending.extend(choices.map(|choice| format!("{}{choice}{}", &name[..open], &name[close + 1..])));
            }
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The choices between braces, where `9-11` is a range.
fn alternatives(text: &str) -> Vec<String> {
    let choices = |choice: &str| {
        let range = choice.split_once('-').and_then(|(from, to)| Some(from.parse::<u16>().ok()?..=to.parse().ok()?));
        match range.filter(|range| (1..=MAX_CELLS).contains(&range.len())) {
            Some(range) => range.map(|number| number.to_string()).collect(),
            None => vec![choice.to_owned()],
        }
    };
    split_outside(text, ',').into_iter().flat_map(choices).take(MAX_CELLS + 1).collect()
}

/// Whether an environment meets a condition such as `py{27,36}-!cov,lint`.
pub fn holds(condition: &str, env: &str) -> bool {
    let has = |factor: &str| env.split('-').any(|own| own == factor);
    let meets = |factor: &str| factor.strip_prefix('!').map_or_else(|| has(factor), |factor| !has(factor));
    expand_list(condition).iter().any(|factors| factors.split('-').all(meets))
}

/// The condition that a line starts with, and the rest.
pub fn condition(line: &str) -> Option<(&str, &str)> {
    let (head, rest) = line.split_once(':')?;
    let is_factors =
        head.replace(", ", ",").trim_end().chars().all(|c| c.is_ascii_alphanumeric() || "_{}.!,-".contains(c));
    let is_closed = head.matches('{').count() == head.matches('}').count();
    (is_factors && is_closed && !head.is_empty() && (rest.is_empty() || rest.starts_with([' ', '\t'])))
        .then(|| (head, rest.trim()))
}

/// The factor that names an interpreter, such as `py37`, `3.12` or `pypy3`.
pub fn interpreter(env: &str) -> Option<&str> {
    env.split('-').find(|factor| {
        let version = factor.trim_start_matches("cpython").trim_start_matches("python").trim_start_matches("py");
        let is_version = version.starts_with(['2', '3']) && (version.len() < factor.len() || version.contains('.'));
        is_version || factor.starts_with("pypy") || factor.starts_with("jython")
    })
}
