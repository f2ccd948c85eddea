//! The command that runs the whole suite: the job's, widened where it ran only a part, else the best guess.

mod arguments;
mod command;
mod guess;
mod layout;
mod path;
mod table;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use envbuild_model::evidence::Job;
use envbuild_model::plan::{Runner, TestCommand};
use envbuild_model::{Cited, Origin, Reasoned};

use self::command::{Parsed, parse, whole_targets};
pub(crate) use self::layout::{Layout, is_stray};
pub(crate) use self::path::{join, relative};
pub(crate) use self::table::TABLE;
use crate::notes::Notes;
use crate::render::command_line;

/// The command, and the others to fall back on.
pub(crate) fn decide(
    layout: &Layout,
    job: Option<&Job>,
    notes: &mut Notes,
) -> (Reasoned<TestCommand>, Vec<Reasoned<TestCommand>>) {
    let mut ways: Vec<Reasoned<TestCommand>> = Vec::new();
    for way in job.and_then(|job| of_job(layout, job, notes)).into_iter().chain(guess::all(layout)) {
        if ways.iter().all(|known| known.value != way.value) {
            ways.push(way);
        }
    }
    let best = ways.remove(0);
    if let Origin::File(at) = &best.origin {
        notes.cite(
            at,
            format!(
                "the tests run with {}",
                command_line(&TestCommand { targets: Vec::new(), options: Vec::new(), ..best.value.clone() })
            ),
        );
    }
    (best, ways)
}

/// Whether a job's commands, taken together, run most of the suite.
pub(crate) fn runs_whole(layout: &Layout, job: &Job) -> bool {
    let commands = commands(layout, job);
    let unpicked: Vec<_> = commands.iter().filter(|parsed| !parsed.value.picked).collect();
    !unpicked.is_empty() && layout.is_whole(unpicked.into_iter().map(|parsed| &parsed.value.command))
}

/// Whether each of a job's commands gives a value to an option that is the project's own, or names settings.
pub(crate) fn swaps(layout: &Layout, job: &Job) -> bool {
    commands(layout, job).iter().all(|parsed| arguments::swaps(&parsed.value.command))
}

fn commands(layout: &Layout, job: &Job) -> Vec<Cited<Parsed>> {
    job.tests.iter().filter_map(|test| Some(test.at.cite(parse(layout, &test.value)?))).collect()
}

fn of_job(layout: &Layout, job: &Job, notes: &mut Notes) -> Option<Reasoned<TestCommand>> {
    let commands = commands(layout, job);
    // A script that only starts one test file, or checks something else, says nothing about the suite.
    let is_runner = |command: &TestCommand| match command.program.as_slice() {
        [path] if command.runner == Runner::Script => {
            let path = join(&command.dir, path);
            layout.evidence.code.test_scripts.contains(&path) || layout.suite == [path.as_str()]
        }
        _ => command.runner != Runner::Unittest || guess::suits_unittest(layout),
    };
    let merit = |Parsed { command, picked }: &Parsed| {
        (layout.is_whole([command]), command.runner != Runner::Script, !picked, Reverse(command.options.len()))
    };
    let runners = commands.iter().rev().filter(|parsed| is_runner(&parsed.value.command));
    let Cited { value: Parsed { mut command, picked }, at } =
        runners.max_by_key(|parsed| merit(&parsed.value))?.clone();

    // Commands that differ only in their targets are one run, in several steps or in the cells of one matrix.
    let mut seen = BTreeSet::new();
    let cells = layout.evidence.jobs.iter().filter(|cell| cell.at == job.at && cell.aside.is_none());
    let lines = cells.flat_map(|cell| &cell.tests).filter(|test| seen.insert((&test.value.dir, &test.value.argv)));
    for Parsed { command: other, .. } in lines.filter_map(|test| parse(layout, &test.value)) {
        let is_step = TestCommand { targets: command.targets.clone(), ..other.clone() } == command;
        if is_step && !command.targets.is_empty() {
            let known: BTreeSet<&str> = command.targets.iter().map(String::as_str).collect();
            let is_new = |target: &&String| !path::ancestors(target).any(|outer| known.contains(outer));
            let new: Vec<String> = other.targets.iter().filter(is_new).cloned().collect();
            command.targets.extend(new);
        }
    }
    let is_partial = !layout.is_whole([&command]) && has_paths(layout, &command);
    if is_partial || picked {
        notes.conflict(format!("{at} runs only a part of the tests: the whole suite wins"));
    }
    if is_partial {
        command = widen(layout, command);
    } else if command.runner == Runner::Pytest && (command.targets.is_empty() || command.targets == ["."]) {
        let targets = layout.pytest_targets(&command.dir, &command.options);
        let runs_doctests =
            command.options.iter().chain(layout.setting("addopts")).any(|word| word.contains("doctest"));
        if !targets.is_empty() && !runs_doctests {
            command.targets = targets;
        }
    }
    Some(Origin::File(at).decides(command))
}

/// Whether it can be told what a command covers. A script's arguments, or a dotted name that is no test file,
/// may stand for anything.
fn has_paths(layout: &Layout, command: &TestCommand) -> bool {
    let is_path = |target: &String| !layout.files_of(&command.dir, target).is_empty();
    matches!(command.runner, Runner::Pytest | Runner::Sympy) || command.targets.iter().all(is_path)
}

fn widen(layout: &Layout, mut command: TestCommand) -> TestCommand {
    if command.runner == Runner::Unittest {
        command.options.clear();
    }
    command.options.retain(|option| option != "--pyargs");
    if command.program.is_empty() {
        layout.home.clone_into(&mut command.dir);
    }
    TestCommand { targets: whole_targets(layout, command.runner, &command.dir), ..command }
}
