use std::fs;
use std::path::Path;
use std::process::Command;

use envbuild_model::outcome::Outcome;
use envbuild_model::plan::{Project, Runner, Setup, TestCommand};
use serde_json::{Value, json};

use crate::request::EVENTS;
use crate::{FILES, Mode, Observed, Request, observe};

fn write_all(dir: &Path, files: &[(&str, &str)]) {
    for (path, text) in files {
        fs::create_dir_all(dir.join(path).parent().unwrap()).unwrap();
        fs::write(dir.join(path), text).unwrap();
    }
}

/// Runs unittest over `files`, whose project is the module `own`.
fn run(files: &[(&str, &str)], mode: Mode, test_seconds: u32) -> Observed {
    let scratch = tempfile::tempdir().unwrap();
    let dir = scratch.path();
    write_all(&dir.join("harness"), FILES);
    write_all(&dir.join("checkout"), &[&[("own.py", "")], files].concat());
    let setup = Setup {
        projects: vec![Project { modules: vec!["own".into()], ..Project::default() }],
        tests: TestCommand { runner: Runner::Unittest, ..TestCommand::default() },
        ..Setup::default()
    };
    Request { setup: &setup, mode, inspect: true }.write(dir).unwrap();
    let path = dir.join("request.json");
    let mut request: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    request["root"] = json!(dir.join("checkout"));
    request["limits"]["test_seconds"] = json!(test_seconds);
    fs::write(&path, request.to_string()).unwrap();
    let output = Command::new("python3").args([dir.join("harness/probe.py"), path, dir.join(EVENTS)]).output().unwrap();
    observe(dir, &envbuild_model::text::decode(&output.stderr))
}

fn module(body: &str) -> String {
    format!("import os, time, unittest\nclass T(unittest.TestCase):\n{body}")
}

fn outcomes(observed: &Observed) -> Vec<(&str, Outcome)> {
    observed.run.results.iter().map(|result| (result.id.as_str(), result.outcome)).collect()
}

#[test]
fn every_file_of_the_harness_is_shipped() {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR")).join("harness");
    let entries = [harness.join("_envbuild"), harness].into_iter().flat_map(|dir| fs::read_dir(dir).unwrap());
    assert_eq!(
        entries.filter(|entry| entry.as_ref().unwrap().path().extension() == Some("py".as_ref())).count(),
        FILES.len()
    );
}

#[test]
fn a_sample_is_spread_over_the_files_and_goes_past_a_broken_one() {
    let tests =
        |count| module(&(0..count).map(|number| format!(" def test_{number}(self): pass\n")).collect::<String>());
    let files = [("test_a.py", &*tests(300)), ("test_b.py", "import absent"), ("test_c.py", &*tests(2))];
    let observed = run(&files, Mode::Smoke, 300);
    assert_eq!((observed.run.collected, observed.run.results.len(), &observed.run.unfinished), (302, 100, &None));
    assert_eq!(outcomes(&observed)[98..], [("test_c.T.test_0", Outcome::Passed), ("test_c.T.test_1", Outcome::Passed)]);
    assert_eq!(crate::classify(&observed.run.errors[0].message), crate::Kind::Import);
    assert_eq!((observed.imports.len(), &observed.imports[0].error), (1, &None));
}

#[test]
fn ids_may_be_aliases_and_an_unknown_one_stops_nothing() {
    let tests = module(" def test_a(self): 'Its docstring.'\n def test_b(self): 1 / 0\n def test_c(self): pass\n");
    let ids = ["Its docstring.", "test_b (test_m.T)", "test_m.T.test_z"].map(String::from);
    let observed = run(&[("test_m.py", &tests)], Mode::Ids(ids.into()), 300);
    assert_eq!(outcomes(&observed), [("test_m.T.test_a", Outcome::Passed), ("test_m.T.test_b", Outcome::Errored)]);
    assert_eq!(observed.run.unknown, ["test_m.T.test_z"]);
}

#[test]
fn a_hung_test_is_interrupted() {
    let observed = run(&[("test_m.py", &module(" def test_a(self): time.sleep(999)\n"))], Mode::Suite, 1);
    assert!(observed.run.results[0].message.ends_with("Timeout: interrupted after 1 seconds"));
    assert_eq!(observed.run.unfinished, None);
}

#[test]
fn a_runner_that_dies_is_unfinished_and_the_project_is_still_checked() {
    let tests = module(" def test_a(self): pass\n def test_b(self): os._exit(0)\n");
    let observed = run(&[("test_m.py", &tests), ("own.py", "import absent")], Mode::Suite, 300);
    assert_eq!(outcomes(&observed), [("test_m.T.test_a", Outcome::Passed), ("test_m.T.test_b", Outcome::Errored)]);
    assert!(observed.run.unfinished.unwrap().starts_with("the runner exited with code 0 and gave no summary"));
    assert!(observed.imports[0].error.as_ref().unwrap().ends_with("No module named 'absent'"));
}
