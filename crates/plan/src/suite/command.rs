//! Which runner a command line starts.

use envbuild_model::evidence::{Command, Evidence};
use envbuild_model::plan::{Runner, TestCommand};

use super::Layout;
use super::arguments;
use super::path::{join, relative, split};

/// Front ends whose tests unittest runs as well.
const DRIVE_UNITTEST: [&str; 7] = ["nose2", "green", "virtue", "stestr", "testr", "ostestr", "zope-testrunner"];

/// A command of a job, without what only CI has a use for.
#[derive(Clone)]
pub(super) struct Parsed {
    pub command: TestCommand,
    /// Whether it picked some tests by mark or keyword, and left the others to another command.
    pub picked: bool,
}

pub(super) fn parse(layout: &Layout, command: &Command) -> Option<Parsed> {
    let dir = if layout.is_known_folder(&command.dir) { &command.dir } else { layout.home };
    let words: Vec<&str> = command.argv.iter().map(String::as_str).collect();
    let own = |words: &[&str]| words.iter().map(|&word| word.to_owned()).collect();
    let (runner, program, arguments): (Runner, Vec<String>, &[&str]) = match after_interpreter(&words) {
        ["-m", "django", "test", rest @ ..] => (Runner::Django, own(&["-m", "django", "test"]), rest),
        ["-m", name, ..] | [name, ..] if DRIVE_UNITTEST.contains(name) => {
            return Some(Parsed { command: bare(layout, Runner::Unittest), picked: false });
        }
        ["-m", module, rest @ ..] => match known_runner(module) {
            Some(runner) => (runner, Vec::new(), rest),
            None if is_local(layout.evidence, module) => (Runner::Script, own(&["-m", module]), rest),
            None => return None,
        },
        [program, rest @ ..] => match (split(program).1, rest) {
            ("setup.py", _) => return from_setup_py(layout, rest),
            ("django-admin" | "django-admin.py", ["test", rest @ ..]) => {
                (Runner::Django, own(&["-m", "django", "test"]), rest)
            }

            (name, _) => match known_runner(name) {
                Some(runner) => (runner, Vec::new(), rest),
                None => {
                    let script = from_script(layout, &join(&command.dir, program), dir)?;
                    (script.runner, script.program, rest.strip_prefix(&["test"]).unwrap_or(rest))
                }
            },
        },
        [] => return None,
    };
    let start = TestCommand { runner, program, dir: dir.to_owned(), ..TestCommand::default() };
    Some(arguments::sort(layout, start, arguments))
}

/// The words after `python` and its own options.
fn after_interpreter<'w>(words: &'w [&'w str]) -> &'w [&'w str] {
    let is_python =
        |word: &str| split(word).1.strip_prefix("python").is_some_and(|rest| !rest.contains(char::is_alphabetic));
    let mut rest = match words {
        [first, rest @ ..] if is_python(first) => rest,
        _ => return words,
    };
    loop {
        rest = match rest {
            ["-W" | "-X", _, rest @ ..] => rest,
            [option, rest @ ..] if option.starts_with('-') && *option != "-m" => rest,
            _ => return rest,
        };
    }
}

fn known_runner(name: &str) -> Option<Runner> {
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-') {
        "pytest" | "py.test" => Some(Runner::Pytest),
        "nosetests" | "nose" | "nose.core" => Some(Runner::Nose),
        "unittest" | "unit" | "testtools.run" => Some(Runner::Unittest),
        "trial" | "twisted.trial" => Some(Runner::Trial),
        _ => None,
    }
}

fn is_local(evidence: &Evidence, module: &str) -> bool {
    evidence.code.local_modules.iter().any(|local| module.split('.').next() == Some(local))
}

/// A runner with no options, told where the suite is if it would not find it.
pub(super) fn bare(layout: &Layout, runner: Runner) -> TestCommand {
    let targets = whole_targets(layout, runner, layout.home);
    TestCommand { runner, targets, dir: layout.home.to_owned(), ..TestCommand::default() }
}

/// The targets that make a runner take the whole suite.
pub(super) fn whole_targets(layout: &Layout, runner: Runner, dir: &str) -> Vec<String> {
    match runner {
        Runner::Pytest => layout.pytest_targets(dir, &[]),
        Runner::Unittest | Runner::Trial => layout.roots(dir),
        Runner::Nose | Runner::Django | Runner::Sympy | Runner::Script => Vec::new(),
    }
}

/// A script of the checkout, run from `dir`.
pub(super) fn from_script(layout: &Layout, path: &str, dir: &str) -> Option<TestCommand> {
    let evidence = layout.evidence;
    let known = evidence.code.test_scripts.iter().chain(&evidence.code.test_files).any(|script| script == path);
    if !known && !path.ends_with(".py") {
        return None;
    }
    let mut program =
        vec![relative(path, dir).map_or_else(|| "../".repeat(dir.split('/').count()) + path, str::to_owned)];
    let runner = match split(path).1 {
        "manage.py" => {
            program.push("test".to_owned());
            Runner::Django
        }
        "runtests.py" if provides(evidence, "django") => Runner::Django,
        "test" if provides(evidence, "sympy") => Runner::Sympy,
        _ => Runner::Script,
    };
    Some(TestCommand { runner, program, dir: dir.to_owned(), ..TestCommand::default() })
}

/// Whether the checkout is the home of a framework, whose own runner then applies.
fn provides(evidence: &Evidence, module: &str) -> bool {
    evidence.packages.first().is_some_and(|package| package.modules.iter().any(|own| own == module))
}

/// What `setup.py test` and its kin come down to. They would install packages of their own if they were run.
fn from_setup_py(layout: &Layout, arguments: &[&str]) -> Option<Parsed> {
    let command = arguments.iter().find_map(|word| match *word {
        "pytest" | "ptr" => Some(bare(layout, Runner::Pytest)),
        "nosetests" => Some(bare(layout, Runner::Nose)),
        "trial" => Some(bare(layout, Runner::Trial)),
        "test" | "testr" => Some(super::guess::behind_setup_py(layout)),
        _ => None,
    })?;
    Some(Parsed { command, picked: false })
}
