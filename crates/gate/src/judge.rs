//! From test runs to a verdict.

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::outcome::{Outcome, RUN_REACHED, TestRun};
use envbuild_runner::{classify, headline};

use crate::lists::{Index, file_of};
use crate::verdict::Rejection;
use crate::{Cause, Lists, Seen, Status, Verdict};

/// How the engine and the harness word a limit on time.
const TIME_LIMIT: &str = "the time limit";
const INTERRUPTED: &str = "interrupted after";
/// How many tests a reason names.
const NAMED: usize = 3;

/// The run with the test patch alone, and the two with the patch.
pub(crate) struct Runs<'a> {
    before: Index<'a>,
    after: [Index<'a>; 2],
}

impl<'a> Runs<'a> {
    pub fn new(before: &'a TestRun, after: [&'a TestRun; 2]) -> Self {
        Self { before: Index::of(before), after: after.map(Index::of) }
    }

    fn seen(&self, name: &str) -> Seen {
        let [first, second] = self.after.each_ref().map(|run| run.status(name));
        Seen { before: self.before.status(name), after: if first == second { first } else { Status::Unstable } }
    }

    /// A test that is missing counts as failing, unless a run that was cut short never came to it.
    fn fails_before(&self, status: Status) -> bool {
        let TestRun { unfinished, results, .. } = self.before.run;
        match status {
            Status::Failed | Status::Errored | Status::Network => true,
            Status::Missing => {
                unfinished.as_ref().is_none_or(|why| results.is_empty() && !why.starts_with(RUN_REACHED))
            }
            _ => false,
        }
    }

    /// Whether a name is that of a test within a test. `pytester` writes such a test to a file named after the outer
    /// one, and the official log parser reads its result from the outer one's output.
    fn is_nested(&self, name: &str) -> bool {
        let Some(outer) = file_of(name).and_then(|file| file.strip_suffix(".py")) else { return false };
        let is_outer = |id: &str| id.split('[').next().and_then(|id| id.rsplit("::").next()) == Some(outer);
        self.seen(name) == Seen { before: Status::Missing, after: Status::Missing }
            && self.after[0].run.results.iter().any(|result| result.outcome == Outcome::Passed && is_outer(&result.id))
    }

    /// Writes down what every test did.
    pub fn describe(&self, verdict: &mut Verdict) {
        let runs = self.after.iter().chain([&self.before]).map(|index| index.run);
        let ids: BTreeSet<&String> = runs.flat_map(|run| &run.results).map(|result| &result.id).collect();
        for id in ids {
            let seen = self.seen(id);
            verdict.tests.insert(id.clone(), seen);
            let list = match (seen.before, seen.after) {
                (_, Status::Unstable) => &mut verdict.unstable,
                (Status::Passed, Status::Passed) => &mut verdict.pass_to_pass,
                (Status::Passed, Status::Failed | Status::Errored) => &mut verdict.pass_to_fail,
                (before, Status::Passed) if self.fails_before(before) => &mut verdict.fail_to_pass,
                _ => continue,
            };
            list.push(id.clone());
        }
        for Index { run, .. } in &self.after {
            let unpassed = run.results.iter().filter(|result| result.outcome != Outcome::Passed);
            let messages = unpassed.map(|result| (&result.id, &result.message));
            let messages = messages.chain(run.errors.iter().map(|error| (&error.id, &error.message)));
            verdict.failures.extend(messages.chain(&run.skipped_files).map(|(id, why)| (id.clone(), headline(why))));
        }
        verdict.notes.extend(self.before.run.unfinished.iter().map(|why| format!("without the patch, {why}")));
    }

    /// Whether the listed tests pass with the patch, twice.
    pub fn check(&self, lists: &Lists, verdict: &mut Verdict) -> Result<(), Rejection> {
        let (nested, own): (Vec<_>, Vec<_>) = lists.pass_to_pass.iter().partition(|name| self.is_nested(name));
        verdict.notes.extend(nested.iter().map(|name| format!("the listed `{name}` runs inside a test that passes")));
        let statuses = lists.fail_to_pass.iter().chain(own).map(|name| (name.clone(), self.seen(name).after));
        verdict.unmet = statuses.filter(|(_, status)| *status != Status::Passed).collect();
        self.after.iter().try_for_each(|index| finished(index.run, "with the patch"))?;
        let Some(worst) = verdict.unmet.values().max() else { return Ok(()) };

        let messages = || {
            let results = verdict.unmet.keys().flat_map(|name| self.after.iter().filter_map(|run| run.find(name)));
            results.filter(|result| result.outcome != Outcome::Passed).map(|result| result.message.as_str())
        };
        let cause = match worst {
            Status::Network => Cause::NeedsNetwork,
            _ if messages().any(|message| headline(message).contains(INTERRUPTED)) => Cause::Timeout,
            Status::Failed | Status::Errored => Cause::TestsFail,
            Status::Unstable => Cause::Unstable,
            Status::Missing => Cause::TestsMissing,
            Status::Skipped | Status::Passed => Cause::TestsSkipped,
        };
        let uncollected = self.after[0].run.errors.iter().map(|error| error.message.as_str());
        let uncollected = uncollected.filter(|_| verdict.unmet.values().any(|status| *status == Status::Missing));
        let messages: Vec<&str> = messages().chain(uncollected).collect();
        let fault = messages.iter().find(|message| classify(message).is_environment());
        verdict.environment_fault = fault.is_some() || cause == Cause::NeedsNetwork;
        let lead = match cause {
            Cause::NeedsNetwork => "listed tests need a real network",
            Cause::Timeout => "a listed test hangs",
            _ => "listed tests do not pass with the patch",
        };
        let why = fault.or(messages.first()).map(|message| format!("; {}", headline(message))).unwrap_or_default();
        Err(cause.because(format!("{lead}: {}{why}", tally(&verdict.unmet))))
    }

    /// Whether some test that should tell the two states apart does so.
    pub fn discriminates(&self, lists: &Lists, verdict: &Verdict) -> Result<(), Rejection> {
        let tells = |name: &String| {
            let before = self.seen(name).before;
            before == Status::Skipped || self.fails_before(before)
        };
        let (holds, reason) = match lists.fail_to_pass.as_slice() {
            [] => (!verdict.fail_to_pass.is_empty(), "no test fails without the patch and passes with it"),
            listed => (listed.iter().any(tells), "every FAIL_TO_PASS test passes without the patch"),
        };
        if holds {
            return Ok(());
        }
        finished(self.before.run, "without the patch")?;
        Err(Cause::PassesWithoutPatch.because(reason))
    }
}

fn finished(run: &TestRun, state: &str) -> Result<(), Rejection> {
    let Some(why) = &run.unfinished else { return Ok(()) };
    let cause = match why {
        _ if why.contains(TIME_LIMIT) || why.contains(INTERRUPTED) => Cause::Timeout,
        _ if why.starts_with(RUN_REACHED) => Cause::Limit,
        _ => Cause::NoSummary,
    };
    Err(cause.because(format!("{state}, {}", why.lines().last().unwrap_or_default())))
}

/// Such as `2 failed (a, b), 1 missing (c)`.
fn tally(unmet: &BTreeMap<String, Status>) -> String {
    let mut groups = BTreeMap::<Status, Vec<&str>>::new();
    for (name, status) in unmet {
        groups.entry(*status).or_default().push(name);
    }
    let group = |(status, names): (&Status, &Vec<&str>)| {
        let more = if names.len() > NAMED { ", …" } else { "" };
        format!("{} {status} ({}{more})", names.len(), names[..names.len().min(NAMED)].join(", "))
    };
    groups.iter().rev().map(group).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{names, run};

    fn judged(before: &TestRun, after: [&TestRun; 2], fail_to_pass: &str, pass_to_pass: &str) -> Verdict {
        let (runs, lists) = (Runs::new(before, after), Lists::new(names(fail_to_pass), names(pass_to_pass)));
        let mut verdict = Verdict::default();
        runs.describe(&mut verdict);
        let outcome = runs.check(&lists, &mut verdict).and_then(|()| runs.discriminates(&lists, &verdict));
        verdict.close(outcome);
        verdict
    }

    fn cut(lines: &str, why: &str) -> TestRun {
        TestRun { unfinished: Some(why.into()), ..run(lines) }
    }

    #[test]
    fn lists_are_observed_over_all_tests() {
        let before = run("failed a\npassed b\npassed c\nfailed d\nskipped e");
        let after = |d: &str| run(&format!("passed a\npassed b\nfailed c\n{d} d\npassed e\npassed new"));
        let verdict = judged(&before, [&after("passed"), &after("failed")], "", "");
        assert!(verdict.resolved);
        assert_eq!(verdict.fail_to_pass, ["a", "new"]);
        assert_eq!([verdict.pass_to_pass, verdict.pass_to_fail, verdict.unstable], [["b"], ["c"], ["d"]]);
    }

    #[test]
    fn each_way_of_not_passing_keeps_its_name() {
        let before = run("failed a\npassed b");
        for (first, second, status, cause) in [
            ("failed b", "failed b", Status::Failed, Cause::TestsFail),
            ("errored b", "errored b", Status::Errored, Cause::TestsFail),
            ("skipped b", "skipped b", Status::Skipped, Cause::TestsSkipped),
            ("", "", Status::Missing, Cause::TestsMissing),
            ("passed b", "failed b", Status::Unstable, Cause::Unstable),
            ("network b", "network b", Status::Network, Cause::NeedsNetwork),
        ] {
            let after = [first, second].map(|line| run(&format!("passed a\n{line}")));
            let verdict = judged(&before, after.each_ref(), "a", "b");
            assert_eq!((verdict.resolved, verdict.cause, verdict.unmet["b"]), (false, Some(cause), status));
            assert_eq!(verdict.environment_fault, status == Status::Network);
        }
    }

    #[test]
    fn a_test_within_a_test_stands_or_falls_with_it() {
        let (before, listed) = (run("failed a"), "test_outer.py::test_inner");
        let resolves = |outer: &str| {
            let after = run(&format!("passed a\n{outer}"));
            judged(&before, [&after, &after], "a", listed).resolved
        };
        assert!(resolves("passed t.py::Case::test_outer[1]"));
        assert!(!resolves("failed t.py::test_outer") && !resolves("passed t.py::test_other"));
    }

    #[test]
    fn a_run_without_a_summary_never_resolves() {
        let (before, whole) = (run("failed a"), run("passed a"));
        for (why, cause) in [
            ("the run reached the time limit of 5 s", Cause::Timeout),
            ("the run reached the memory limit of 64 MiB", Cause::Limit),
            ("the runner ended without a summary", Cause::NoSummary),
        ] {
            assert_eq!(judged(&before, [&whole, &cut("passed a", why)], "a", "").cause, Some(cause));
        }
    }

    #[test]
    fn the_patch_must_make_the_difference() {
        let after = run("passed a\npassed b");
        let cause = |before: TestRun, listed| judged(&before, [&after, &after], listed, "").cause;
        assert_eq!(cause(run("passed a\nfailed b"), "a"), Some(Cause::PassesWithoutPatch));
        assert_eq!(cause(run("passed a\nfailed b"), "a b"), None);
        assert_eq!(cause(after.clone(), ""), Some(Cause::PassesWithoutPatch));
        // A conftest that imports what the patch adds ends the runner before any test.
        assert_eq!(cause(cut("", "the runner ended without a summary"), "a"), None);
        assert_eq!(cause(cut("passed b", "the runner ended without a summary"), "a"), Some(Cause::NoSummary));
        assert_eq!(cause(cut("", "the run reached the time limit of 5 s"), ""), Some(Cause::Timeout));
    }
}
