//! Sorts a runner's arguments into options that matter, options that do not, and targets.

use envbuild_model::plan::{Runner, TestCommand};

use super::command::Parsed;
use super::path::{join, relative};
use super::table::{Grammar, grammar};
use super::{Layout, is_stray};
use crate::knowledge::plugin_for_option;

pub(super) fn sort(layout: &Layout, mut command: TestCommand, arguments: &[&str]) -> Parsed {
    let grammar = grammar(command.runner);
    let mut picked = false;
    let mut positional = Vec::new();
    let mut words = arguments.iter().copied().filter(|word| !word.is_empty() && *word != "--").peekable();
    while let Some(word) = words.next() {
        if !word.starts_with('-') {
            positional.push(word);
            continue;
        }
        let (name, joined) = name_and_value(grammar, word);
        // Of an option that the table lacks, a word that follows and names no tests can only be the value.
        let is_value = |next: &&str| {
            let is_unknown = name.starts_with("--") && !grammar.dropped.has(name) && !is_switch(name);
            let takes = grammar.valued.has(name) || is_unknown && layout.files_of(&command.dir, next).is_empty();
            joined.is_none() && takes && !next.starts_with('-')
        };
        let apart = words.next_if(is_value);
        let value = joined.or(apart);
        if grammar.valued.has(name) && value.is_none() || is_dropped(grammar, name) || value.is_some_and(is_unresolved)
        {
            continue;
        }
        if picks(command.runner, name, value.unwrap_or_default()) {
            picked = true;
        } else {
            command.options.extend([word].into_iter().chain(apart).map(str::to_owned));
        }
    }
    positional.retain(|word| !is_unresolved(word));
    match positional.as_slice() {
        ["discover", rest @ ..] if command.runner == Runner::Unittest => {
            let named = ["-s", "-p", "-t"].into_iter().zip(rest);
            command.options.extend(named.flat_map(|(option, value)| [option.to_owned(), (*value).to_owned()]));
        }
        targets => {
            command.targets = targets.iter().flat_map(|target| resolve(layout, &command, target)).collect();
            // Notebooks or benchmarks, say. What is left of the command only looks as if it ran everything.
            picked |= command.targets.is_empty()
                && targets.iter().any(|target| is_stray(&format!("{target}/")) || target.ends_with(".ipynb"));
        }
    }
    Parsed { command, picked }
}

pub(super) fn swaps(command: &TestCommand) -> bool {
    let grammar = grammar(command.runner);
    command.options.iter().map(|word| name_and_value(grammar, word)).any(|(name, value)| {
        ["--ds", "--dc", "--settings", "--reactor"].contains(&name) || value.is_some() && !grammar.valued.has(name)
    })
}

/// `--name=value` and `-kvalue` in two.
fn name_and_value<'w>(grammar: &Grammar, word: &'w str) -> (&'w str, Option<&'w str>) {
    if word.starts_with("--") {
        return word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
    }
    match word.split_at_checked(2) {
        Some((name, value)) if !value.is_empty() && grammar.valued.has(name) => (name, Some(value)),
        _ => (word, None),
    }
}

fn is_switch(name: &str) -> bool {
    ["--pyargs", "--doctest-modules", "--noinput", "--exe"].contains(&name)
        || ["--strict", "--with-", "--no-", "--disable-"].iter().any(|start| name.starts_with(start))
        || plugin_for_option(name).is_some_and(|plugin| plugin.as_str() == "pytest-doctestplus")
}

/// Also a cluster such as `-xvs` or `-vrsx`, whose letters are all dropped or lead to a valued one that is.
fn is_dropped(grammar: &Grammar, name: &str) -> bool {
    if grammar.dropped.has(name) || name.starts_with("--") {
        return grammar.dropped.has(name);
    }
    let letters = name.chars().skip(1).map(|letter| format!("-{letter}"));
    let last = letters.clone().find(|letter| !grammar.dropped.has(letter) || grammar.valued.has(letter));
    last.is_none_or(|letter| grammar.dropped.has(&letter))
}

/// Whether a word still holds a variable, or a path of the machine that CI ran on.
fn is_unresolved(word: &str) -> bool {
    word.contains(['$', '{', '`']) || word.starts_with(['/', '~']) && !word.starts_with(envbuild_model::TESTBED)
}

/// Whether an option keeps only some tests. One that leaves some out is the project's own deselection, and stays.
fn picks(runner: Runner, name: &str, value: &str) -> bool {
    match (runner, name) {
        (Runner::Pytest, "-m" | "-k") => {
            !value.trim_start_matches(['(', ' ']).starts_with("not") && !value.starts_with('-')
        }
        (Runner::Pytest, "--nbval" | "--nbval-lax" | "--nbmake" | "--benchmark-only" | "--codspeed") => true,
        (Runner::Nose, "-a" | "--attr" | "-A" | "--eval-attr") => !value.starts_with('!') && !value.starts_with("not"),
        (Runner::Unittest | Runner::Django, "-k") => true,
        _ => false,
    }
}

/// A target as the runner needs it: patterns expanded, and gone if it names nothing that the runner could use.
fn resolve(layout: &Layout, command: &TestCommand, target: &str) -> Vec<String> {
    let dir = &command.dir;
    if target.contains('*') {
        let files = layout.files_of(dir, target).into_iter();
        return files.filter_map(|file| relative(file, dir)).map(str::to_owned).collect();
    }
    let mut options = command.options.iter().chain(layout.setting("addopts"));
    let finds_more = command.runner != Runner::Pytest || options.any(|option| option.contains("doctest"));
    if !finds_more && layout.files_of(dir, target).is_empty() {
        return Vec::new();
    }
    let is_path = target.contains('/') || target.starts_with('.');
    match relative(&join(dir, target), dir).filter(|_| is_path) {
        Some("") => vec![".".to_owned()],
        Some(path) => vec![path.to_owned()],
        None => vec![target.to_owned()],
    }
}
