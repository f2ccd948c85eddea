//! Two results of the gate, test by test: the audit of an environment by its behaviour.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use envbuild_model::{Context, Error, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::documents::documents;
use crate::{Cause, Seen, Status, Verdict};

const ABSENT: Seen = Seen { before: Status::Missing, after: Status::Missing };

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Comparison {
    /// The instances whose verdict and tests are all alike.
    pub same: Vec<String>,
    pub different: Vec<Difference>,
    pub only_left: Vec<String>,
    pub only_right: Vec<String>,
}

/// Every pair has the left side first.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Difference {
    pub instance_id: String,
    pub resolved: [bool; 2],
    pub reason: [Option<String>; 2],
    /// The tests that differ, in either state.
    pub tests: BTreeMap<String, [Seen; 2]>,
}

impl Comparison {
    pub fn agrees(&self) -> bool {
        self.different.is_empty() && self.only_left.is_empty() && self.only_right.is_empty()
    }
}

/// The lines of a result by instance. Of two for one instance, the later counts.
pub fn read_verdicts(path: &Path) -> Result<BTreeMap<String, Verdict>> {
    let hint = "give a file that `envbuild gate --out` wrote";
    let mut verdicts = BTreeMap::new();
    for (index, mut line) in documents(path, hint)?.into_iter().enumerate() {
        let doing = || format!("read result {} of {}", index + 1, path.display());
        // The line of an error has no name unless its row has one. Other lines go by repository and commit then.
        let subject = line["repo"].as_str().zip(line["commit"].as_str()).map(|(repo, at)| format!("{repo}@{at}"));
        if let Some(id) = line.get_mut("instance_id").filter(|id| id.is_null()) {
            *id = subject.unwrap_or_else(|| format!("line {}", index + 1)).into();
        }
        let mut verdict: Verdict = serde_json::from_value(line).given(doing, hint)?;
        verdict.environment_fault |= verdict.cause == Some(Cause::Infrastructure);
        verdicts.insert(verdict.instance_id.clone(), verdict);
    }
    if verdicts.is_empty() {
        return Err(Error::input(format!("{} holds no results", path.display()), hint));
    }
    Ok(verdicts)
}

pub fn compare(left: &BTreeMap<String, Verdict>, right: &BTreeMap<String, Verdict>) -> Comparison {
    let mut comparison = Comparison::default();
    for (id, verdict) in left {
        match right.get(id).map(|other| difference([verdict, other])) {
            None => comparison.only_left.push(id.clone()),
            Some(None) => comparison.same.push(id.clone()),
            Some(Some(difference)) => comparison.different.push(difference),
        }
    }
    comparison.only_right = right.keys().filter(|id| !left.contains_key(*id)).cloned().collect();
    comparison
}

fn difference(sides: [&Verdict; 2]) -> Option<Difference> {
    let ids: BTreeSet<&String> = sides.iter().flat_map(|side| side.tests.keys()).collect();
    let pairs = ids.into_iter().map(|id| (id.clone(), sides.map(|side| side.tests.get(id).copied().unwrap_or(ABSENT))));
    let tests: BTreeMap<_, _> = pairs.filter(|(_, [left, right])| left != right).collect();
    let [left, right] = sides.map(|side| (side.resolved, side.cause));
    // Two errors of one kind show no likeness: nothing ran.
    (left != right || !tests.is_empty() || sides[0].error().is_some()).then(|| Difference {
        instance_id: sides[0].instance_id.clone(),
        resolved: sides.map(|side| side.resolved),
        reason: sides.map(|side| side.reason.clone()),
        tests,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_that_differs_shows_though_both_sides_resolve() {
        let line = |id: &str, after| {
            let tests = [("t".to_owned(), Seen { before: Status::Passed, after })].into();
            (id.to_owned(), Verdict { instance_id: id.into(), resolved: true, tests, ..Verdict::default() })
        };
        let left = [line("a", Status::Passed), line("b", Status::Passed), line("c", Status::Passed)].into();
        let found = compare(&left, &[line("a", Status::Passed), line("b", Status::Skipped)].into());
        assert_eq!(found.different[0].tests["t"].map(|seen| seen.after), [Status::Passed, Status::Skipped]);
        assert_eq!([&found.same, &found.only_left], [&["a"], &["c"]]);
        assert!(!found.agrees() && compare(&left, &left).agrees());
    }

    #[test]
    fn rows_that_never_ran_are_not_alike() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let line = serde_json::json!({
            "instance_id": null, "repo": "a/b", "commit": "c0", "cause": "infrastructure",
            "resolved": false, "fail_to_pass": [], "pass_to_pass": [], "unstable": [],
        });
        std::fs::write(&file, line.to_string()).unwrap();
        let errors = read_verdicts(file.path()).unwrap();
        assert_eq!(compare(&errors, &errors).different[0].instance_id, "a/b@c0");
    }
}
