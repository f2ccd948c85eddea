use std::fs;
use std::os::unix::fs::symlink;

use envbuild_model::outcome::Outcome;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::{expected, observed, result};
use crate::observe::from_events;
use crate::request::EVENTS;
use crate::{judge, junit, observe};

#[test]
fn a_killed_run_keeps_its_results_and_names_the_test_that_was_running() {
    let run = observed(&[result("a", "passed", ""), json!({"event": "start", "id": "b", "aliases": []})], "").run;
    assert_eq!(
        run.results.iter().map(|result| result.outcome).collect::<Vec<_>>(),
        [Outcome::Passed, Outcome::Errored]
    );
    assert_eq!(run.unfinished.unwrap(), "the runner ended without a summary, during b");
}

#[test]
fn the_worse_result_of_a_repeated_test_counts() {
    let run = observed(&[result("a", "passed", ""), result("a", "failed", "no"), result("a", "passed", "")], "").run;
    assert_eq!((run.results.len(), run.results[0].outcome), (1, Outcome::Failed));
}

#[test]
fn a_file_that_fails_twice_is_one_error() {
    let error = json!({"event": "collect_error", "id": "a.py", "message": "NameError: x"});
    assert_eq!(observed(&[error.clone(), error], "").run.errors.len(), 1);
}

#[test]
fn torn_and_oversized_lines_are_passed_over() {
    let events = format!("{{\"event\": \"res\n{}\n{}\n", "x".repeat(3 << 20), result("a", "passed", ""));
    assert_eq!(from_events(events.as_bytes(), "").run.results.len(), 1);
}

#[test]
fn a_link_is_not_followed() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("elsewhere"), result("a", "passed", "").to_string()).unwrap();
    symlink("elsewhere", dir.path().join(EVENTS)).unwrap();
    assert_eq!(observe(dir.path(), "").run.results, []);
}

#[test]
fn junit_escapes_text_and_never_hides_a_missing_summary() {
    let events =
        [result("t.py::A::test[<a::b>]", "failed", "ValueError: \"x\" \u{1b}&"), result("m.A.b", "passed", "")];
    let xml = junit(&observed(&events, "").run);
    assert!(xml.contains(r#"tests="3" failures="1" errors="1" skipped="0" time="1.000""#), "{xml}");
    assert!(xml.contains(r#"classname="t.py::A" name="test[&lt;a::b&gt;]""#) && xml.contains(r#""m.A" name="b""#));
    assert!(xml.contains("ValueError: &quot;x&quot; \u{fffd}&amp;</failure>"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_message_gives_one_line(message in "(E  |  File \"é\", line 1|Traceback \\(|During handling of the above exception|\n|\\PC{0,4}){0,20}") {
        let observed = observed(&[result(&message, "failed", &message)], &message);
        prop_assert!(judge(&expected(), &observed).failures.values().all(|line| !line.contains('\n')));
        prop_assert_eq!(junit(&observed.run).matches("<testcase ").count(), 2);
    }
}
