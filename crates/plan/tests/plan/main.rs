//! Plans of small inline repositories, read by the real evidence readers.

mod fuzz;
mod installs;
mod interpreter;
mod jobs;
mod projects;
mod runner;

use envbuild_model::evidence::Evidence;
use envbuild_model::plan::Plan;
use envbuild_plan::Options;

fn evidence(day: &str, fixture: &str) -> Evidence {
    let committed_at = format!("{day}T12:00:00Z").parse().unwrap();
    Evidence { commit: "0123456789abcdef".into(), committed_at, ..envbuild_evidence::testing::evidence(fixture) }
}

fn plan(day: &str, fixture: &str) -> Plan {
    envbuild_plan::plan(&evidence(day, fixture), &Options::default()).unwrap()
}

fn texts<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
    items.into_iter().map(|item| item.to_string()).collect()
}

/// The wants in order of their text, less those of every environment.
fn wants(plan: &Plan) -> Vec<String> {
    let mut wants = texts(plan.packages.wants.iter().map(|want| &want.requirement));
    wants.retain(|want| !["pip", "setuptools", "wheel"].contains(&want.as_str()));
    wants.sort();
    wants
}

const TRAVIS_PROJECT: &str = "
    //- setup.py
    from setuptools import setup
    setup(name='demo', version='1.0', packages=['demo'], install_requires=['six'])
    //- .travis.yml
    language: python
    python:
      - 2.7
      - 3.6
      - 3.7
    install:
      - pip install -e . pytest mock coveralls
    script:
      - pytest -v tests
    //- demo/__init__.py
    import six
    //- tests/test_demo.py
    import demo
";

#[test]
fn a_plan_reads_as_a_short_argument() {
    let text = envbuild_plan::render(&plan("2019-06-15", TRAVIS_PROJECT));
    for line in [
        "Commit    0123456789ab, as of 2019-06-15",
        "Python    3.7: the newest that the project tested most fully",
        "Project   demo, built by setup.py",
        "Install   pytest, mock (.travis.yml)",
        "Tests     pytest tests",
        "Because   .travis.yml:5: tested on Python 3.7",
    ] {
        assert!(text.lines().any(|shown| shown == line), "{line} is not in\n{text}");
    }
    assert!(text.lines().count() <= 20);
}

#[test]
fn a_repository_cannot_steer_the_terminal() {
    let mut plan = plan("2019-06-15", TRAVIS_PROJECT);
    plan.conflicts.push("\x1b[2J\nPython 9".into());
    assert!(envbuild_plan::render(&plan).contains("Conflict   [2J Python 9\n"));
}

#[test]
fn planning_cannot_reach_answer_keys_or_the_disk() {
    let manifest: toml::Table = include_str!("../../Cargo.toml").parse().unwrap();
    assert_eq!(
        texts(manifest["dependencies"].as_table().unwrap().keys()),
        ["chrono", "envbuild-model", "serde", "toml"]
    );
}
