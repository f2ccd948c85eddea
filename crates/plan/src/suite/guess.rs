//! Ways to run the tests that the configuration, the scripts and the test files suggest.

use envbuild_model::plan::{Runner, TestCommand};
use envbuild_model::{Origin, Reasoned, Source};

use super::command::{bare, from_script};
use super::path::split;
use super::{Layout, is_stray};

/// Best first. The last resort is always pytest, and after it unittest.
pub(super) fn all(layout: &Layout) -> Vec<Reasoned<TestCommand>> {
    let config = &layout.evidence.test_config;
    let file = |at: &Source| Origin::File(at.clone());
    let (frameworks, others): (Vec<_>, Vec<_>) =
        scripts(layout).partition(|script| script.value.runner != Runner::Script && !is_manage_py(&script.value));
    let mut guesses = frameworks;
    guesses.extend(config.pytest.iter().map(|at| file(at).decides(bare(layout, Runner::Pytest))));
    if written_for(layout, "pytest") > written_for(layout, "nose") {
        guesses.push(Origin::Default("the tests are written for pytest".into()).decides(bare(layout, Runner::Pytest)));
    }
    guesses.extend(config.nose.iter().map(|at| file(at).decides(bare(layout, Runner::Nose))));
    guesses
        .extend(config.test_suite.iter().map(|suite| file(&suite.at).decides(from_test_suite(layout, &suite.value))));
    guesses.extend(others);
    if let Some(settings) = &config.django_settings {
        let program = ["-m", "django", "test"].map(str::to_owned).to_vec();
        guesses.push(file(&settings.at).decides(TestCommand { program, ..bare(layout, Runner::Django) }));
    }
    for (framework, runner) in [("nose", Runner::Nose), ("trial", Runner::Trial)] {
        if written_for(layout, framework) > 0 {
            guesses
                .push(Origin::Default(format!("the tests are written for {framework}")).decides(bare(layout, runner)));
        }
    }
    let origin = Origin::Default("nothing names a runner".into());
    guesses.extend([Runner::Pytest, Runner::Unittest].map(|runner| origin.decides(bare(layout, runner))));
    guesses
}

/// `setup.py test` runs `test_suite`, unless the project has put a command of its own there.
pub(super) fn behind_setup_py(layout: &Layout) -> TestCommand {
    let evidence = layout.evidence;
    let mut tools = evidence.packages.iter().take(1).flat_map(|package| {
        let for_tests = package.groups.iter().filter(|(name, _)| name.as_str() == "tests-require");
        for_tests.flat_map(|(_, members)| members).chain(&package.setup_requires)
    });
    match &evidence.test_config.test_suite {
        _ if tools.any(|tool| tool.value.name().as_str().starts_with("pytest")) => bare(layout, Runner::Pytest),
        Some(suite) if evidence.test_config.pytest.is_none() => from_test_suite(layout, &suite.value),
        _ => all(layout).swap_remove(0).value,
    }
}

fn from_test_suite(layout: &Layout, suite: &str) -> TestCommand {
    let module = suite.rsplit_once('.').map_or(suite, |(module, _)| module).replace('.', "/");
    let script = super::join(layout.home, &format!("{module}.py"));
    let is_script = layout.evidence.code.test_scripts.contains(&script);
    match suite {
        "nose.collector" => bare(layout, Runner::Nose),
        "nose2.collector.collector" => bare(layout, Runner::Unittest),
        _ if suite.contains("pytest") || suite.contains("py.test") => bare(layout, Runner::Pytest),
        _ => from_script(layout, &script, layout.home)
            .filter(|_| is_script)
            .unwrap_or_else(|| TestCommand { targets: vec![suite.to_owned()], ..bare(layout, Runner::Unittest) }),
    }
}

/// The project's own scripts, outermost first.
fn scripts(layout: &Layout) -> impl Iterator<Item = Reasoned<TestCommand>> {
    let mut paths: Vec<&String> = layout.evidence.code.test_scripts.iter().filter(|path| !is_stray(path)).collect();
    paths.sort_by_key(|path| (split(path).1 == "manage.py", path.matches('/').count()));
    paths.into_iter().take(2).filter_map(|path| {
        // Django looks for tests below the folder that it runs in.
        let dir = if split(path).1 == "manage.py" && !path.starts_with("test") { split(path).0 } else { layout.home };
        Some(Origin::File(Source::new(path, 1)).decides(from_script(layout, path, dir)?))
    })
}

/// unittest finds nothing in files that are all written for pytest.
pub(super) fn suits_unittest(layout: &Layout) -> bool {
    let frameworks = &layout.evidence.code.frameworks;
    written_for(layout, "pytest") == 0 || frameworks.len() > 1 || layout.evidence.code.has_test_case
}

fn is_manage_py(command: &TestCommand) -> bool {
    command.program.first().is_some_and(|program| program.ends_with("manage.py"))
}

fn written_for(layout: &Layout, framework: &str) -> usize {
    layout.evidence.code.frameworks.get(framework).copied().unwrap_or_default()
}
