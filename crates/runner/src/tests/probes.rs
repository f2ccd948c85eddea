use envbuild_model::Name;
use envbuild_model::record::Depth;
use envbuild_model::repair::Stage;
use serde_json::{Value, json};

use super::{expected, observed, result};
use crate::{Expected, Judgement, judge};

const NO_NETWORK: &str = "socket.gaierror: [Errno -3] Temporary failure in name resolution";

/// Judges a finished run of 100 tests in 10 files, under Python 3.7.12.
fn judged(expected: &Expected, events: &[Vec<Value>]) -> Judgement {
    let frame = vec![
        json!({"event": "interpreter", "version": "3.7.12", "prefix": "/env"}),
        json!({"event": "collected", "tests": 100, "files": 10}),
        json!({"event": "finished"}),
    ];
    judge(expected, &observed(&[events.concat(), frame].concat(), ""))
}

fn many(count: usize, outcome: &str, message: &str) -> Vec<Value> {
    (0..count).map(|number| result(&format!("{outcome}-{}-{number}", message.len()), outcome, message)).collect()
}

fn passing(count: usize) -> Vec<Value> {
    many(count, "passed", "")
}

fn distribution(name: &str, version: &str, requires: &[&str]) -> Value {
    json!({"event": "distribution", "name": name, "version": version, "requires": requires, "local": name == "own"})
}

#[test]
fn the_interpreter_has_the_planned_version_and_prefix() {
    let holds = |python: &str, prefix: &str| {
        let expected = Expected { python: vec![python.into()], prefix: Some(prefix.into()), ..expected() };
        judged(&expected, &[]).probes.interpreter
    };
    assert!(holds("3.7", "/env") && holds("3.7.12", "/env"));
    assert!(!holds("3.7.1", "/env") && !holds("3.8", "/env") && !holds("3.7", "/other"));
}

#[test]
fn a_harness_that_never_started_proves_nothing() {
    let judgement = judge(&expected(), &observed(&[], "python: error while loading shared libraries: libz.so.1"));
    assert_eq!(judgement.probes, envbuild_model::record::Probes { runs: Some(false), ..Default::default() });
    assert!(judgement.failure.unwrap().summary.contains("libz.so.1"));
}

#[test]
fn what_is_installed_equals_the_lock() {
    let installed = vec![distribution("Six", "1.12", &[]), distribution("own", "1", &[]), distribution("py", "1", &[])];
    let log = |locked: &[(&str, &str)]| {
        let packages = Some(locked.iter().map(|(name, version)| (Name::new(name), version.to_string())).collect());
        judged(&Expected { packages, ..expected() }, &[installed.clone(), passing(1)])
            .failure
            .map(|failure| failure.log)
    };
    assert_eq!(log(&[("six", "1.12.0"), ("py", "1")]), None);
    assert_eq!(
        log(&[("six", "1.11"), ("attrs", "19")]).unwrap(),
        "attrs 19 is locked but not installed\nsix 1.11 is locked but 1.12 is installed\npy 1 is installed but not locked"
    );
}

#[test]
fn a_second_version_beside_the_locked_one_is_seen() {
    let failure = |other: &str| {
        let packages = Some([(Name::new("six"), "1.12".to_owned())].into());
        let installed = vec![distribution("six", "1.12", &[]), distribution("Six", other, &[])];
        judged(&Expected { packages, ..expected() }, &[installed, passing(1)]).failure.map(|failure| failure.summary)
    };
    assert_eq!(failure("1.12.0"), None);
    assert_eq!(failure("1.16").unwrap(), "six is installed as both 1.12 and 1.16");
}

#[test]
fn requirements_are_consistent_unless_overridden() {
    let requires = ["six (>=2)", "enum34; python_version < '3'", "lxml; extra == 'xml'", "argparse"];
    let events = [vec![distribution("a", "1", &requires), distribution("six", "1.12", &[])], passing(1)];
    let failure = judged(&expected(), &events).failure.unwrap();
    assert_eq!((failure.stage, failure.log.lines().count()), (Stage::Installed, 1));
    assert!(failure.summary.ends_with("but six 1.12 is installed"));
    let forced = judged(&Expected { overridden: vec![Name::new("six")], ..expected() }, &events);
    assert_eq!((forced.failure, forced.excused.len()), (None, 1));
}

#[test]
fn the_earliest_failing_probe_gives_the_failure() {
    let error = "ImportError: No module named yaml";
    let events = vec![
        json!({"event": "import", "module": "own", "error": error}),
        json!({"event": "collect_error", "id": "test_a.py", "message": error}),
    ];
    let judgement = judged(&expected(), &[events]);
    assert!(!judgement.probes.project && !judgement.probes.collects);
    assert_eq!(judgement.failure.unwrap().stage, Stage::Import);
    assert_eq!(judgement.failures["test_a.py"], error);
}

#[test]
fn a_module_that_was_never_imported_fails_the_project() {
    assert!(!judged(&expected(), &[vec![json!({"event": "modules", "names": ["own"]})]]).probes.project);
}

#[test]
fn a_runner_that_stops_before_collecting_is_explained_by_its_output() {
    let events = [json!({"event": "interpreter", "version": "3.7.1", "prefix": "/env"})];
    let log = "ImportError while loading conftest '/testbed/conftest.py'.\nconftest.py:1: in <module>\n    \
        import mock\nE   ModuleNotFoundError: No module named 'mock'\n";
    let failure = judge(&expected(), &observed(&events, log)).failure.unwrap();
    assert_eq!(failure.stage, Stage::Collect);
    assert!(failure.summary.ends_with("No module named 'mock'") && failure.log.contains("conftest.py:1"));
}

#[test]
fn a_corner_of_the_suite_proves_too_little() {
    let collects = |files, test_files| {
        let events = [json!({"event": "collected", "tests": 4, "files": files}), json!({"event": "finished"})];
        judge(&Expected { test_files, depth: Depth::Collect, ..expected() }, &observed(&events, "")).probes.collects
    };
    assert!(collects(4, 20) && collects(1, 9));
    assert!(!collects(3, 20));
}

#[test]
fn three_tests_or_a_fifth_may_fail() {
    let runs = |passed, failed| {
        judged(&expected(), &[passing(passed), many(failed, "failed", "AssertionError")]).probes.runs.unwrap()
    };
    assert!(runs(1, 3) && runs(80, 20));
    assert!(!runs(1, 4) && !runs(79, 21) && !runs(0, 1) && !runs(0, 0));
    assert_eq!(judged(&Expected { depth: Depth::Collect, ..expected() }, &[]).probes.runs, None);
}

#[test]
fn one_failure_of_the_environment_is_enough_and_leads_the_log() {
    let events = [passing(90), many(5, "failed", "AssertionError"), many(1, "errored", "ImportError: no yaml")];
    let failure = judged(&expected(), &events).failure.unwrap();
    assert_eq!(failure.summary, "1 test failed on a failed import: ImportError: no yaml");
    assert_eq!(failure.log, "--- errored-20-0\nImportError: no yaml\n\n--- failed-14-0 and 4 more\nAssertionError\n\n");
}

#[test]
fn the_internet_is_counted_apart_even_at_collection() {
    let at_import = vec![json!({"event": "collect_error", "id": "test_a.py", "message": NO_NETWORK})];
    let judgement = judged(&expected(), &[passing(1), many(9, "failed", NO_NETWORK), at_import]);
    assert_eq!((judgement.counts.network, judgement.counts.failed, judgement.counts.errors), (10, 0, 0));
    assert_eq!(judgement.failure, None);
}

#[test]
fn an_expired_certificate_is_reported_as_that() {
    let judgement = judged(&expected(), &[passing(9), many(1, "failed", "SSLError: certificate has expired")]);
    assert_eq!((judgement.failure, judgement.notes), (None, vec!["1 test failed on an expired certificate".into()]));
}

#[test]
fn a_quarter_may_skip_for_want_of_what_ci_installed() {
    let expected = Expected { ci_installed: vec![Name::new("PyYAML"), Name::new("scipy")], ..expected() };
    let failure = |skipped, reason, more: Vec<Value>| {
        judged(&expected, &[passing(100 - skipped), many(skipped, "skipped", reason), more]).failure
    };
    assert_eq!(failure(25, "requires scipy", vec![]), None);
    assert_eq!(failure(90, "Windows only", vec![]), None);
    assert_eq!(failure(90, "requires scipy>=2", vec![distribution("scipy", "1", &[])]), None);
    assert_eq!(failure(26, "needs YAML", vec![]).unwrap().log, "SKIPPED [26] needs YAML\n");
    let files = |count| {
        let file = |id: usize| json!({"event": "skipped_file", "id": id.to_string(), "reason": "no 'scipy.io'"});
        (0..count).map(file).collect()
    };
    assert!(failure(0, "", files(3)).is_none() && failure(0, "", files(4)).is_some());
}
