//! A test run as JUnit XML.

use envbuild_model::outcome::{Outcome, TestRun};

use crate::traceback::headline;

struct Case<'a> {
    id: &'a str,
    seconds: f64,
    /// The element that says how it did not pass.
    element: Option<&'static str>,
    message: &'a str,
}

/// Collection errors, unknown ids and a missing summary are errors, so that no reader takes such a run for a pass.
pub fn junit(run: &TestRun) -> String {
    let untimed = |id, element, message| Case { id, seconds: 0.0, element: Some(element), message };
    let results = run.results.iter().map(|result| {
        let element = match result.outcome {
            Outcome::Passed => None,
            Outcome::Failed | Outcome::Network => Some("failure"),
            Outcome::Errored => Some("error"),
            Outcome::Skipped => Some("skipped"),
        };
        Case { id: &result.id, seconds: result.seconds, element, message: &result.message }
    });
    let cases: Vec<Case> = results
        .chain(run.errors.iter().map(|error| untimed(&error.id, "error", &error.message)))
        .chain(run.skipped_files.iter().map(|(id, reason)| untimed(id, "skipped", reason)))
        .chain(run.unknown.iter().map(|id| untimed(id, "error", "no such test was collected")))
        .chain(run.unfinished.iter().map(|reason| untimed("summary", "error", reason)))
        .collect();
    let count = |element| cases.iter().filter(|case| case.element == Some(element)).count();
    format!(
        "<?xml version=\"1.0\" encoding=\"utf-8\"?>\n<testsuites>\n\
         <testsuite name=\"envbuild\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{:.3}\">\n\
         {}</testsuite>\n</testsuites>\n",
        cases.len(),
        count("failure"),
        count("error"),
        count("skipped"),
        cases.iter().fold(0.0, |sum, case| sum + case.seconds),
        cases.iter().map(testcase).collect::<String>(),
    )
}

fn testcase(case: &Case) -> String {
    let (class, name) = split(case.id);
    let body = case.element.map(|element| {
        format!("<{element} message=\"{}\">{}</{element}>", escape(&headline(case.message)), escape(case.message))
    });
    let (class, name, body) = (escape(class), escape(name), body.unwrap_or_default());
    format!("<testcase classname=\"{class}\" name=\"{name}\" time=\"{:.3}\">{body}</testcase>\n", case.seconds)
}

/// Splits an id before the test's own name, whose parameters may hold any separator.
fn split(id: &str) -> (&str, &str) {
    let path = id.split('[').next().unwrap_or_default();
    let dotted = path.split(['(', ' ']).next().filter(|path| !path.ends_with(".py")).unwrap_or_default();
    match (path.rfind("::"), dotted.rfind('.')) {
        (Some(at), _) => (&id[..at], &id[at + 2..]),
        (None, Some(at)) => (&id[..at], &id[at + 1..]),
        (None, None) => ("", id),
    }
}

fn escape(text: &str) -> String {
    // XML cannot hold most control characters, even as references.
    let is_illegal = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    let text = text.replace(is_illegal, "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
