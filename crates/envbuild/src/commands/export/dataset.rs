//! A data set for the official harness, one task at a time.

use std::path::Path;

use envbuild_checkout::redact;
use envbuild_export::Task;
use envbuild_gate::read_verdicts;
use envbuild_model::{Context, Error, Result};
use envbuild_store::Store;
use serde_json::Value;

use crate::commands::gate::lists;
use crate::{files, rows};

const COLUMNS: [&str; 6] =
    ["patch", "test_patch", "problem_statement", "FAIL_TO_PASS", "PASS_TO_PASS", "PASS_TO_PASS_subset"];

/// The task of an instance in the rows at `path`. The results of a `gate` fill in the lists that its row lacks.
pub fn task(path: &Path, instance_id: &str, gate: Option<&Path>) -> Result<Task> {
    let rows = rows::read(path, &COLUMNS)?;
    let row = rows.into_iter().rfind(|row| row.instance_id.as_deref() == Some(instance_id)).ok_or_else(|| {
        Error::input(format!("{} has no row for {instance_id}", path.display()), "name one with `--instance ID`")
    })?;
    row.problem.clone().map_or(Ok(()), Err)?;
    let columns = row.columns()?;
    let text = |name| columns.text(name).unwrap_or_default().to_owned();
    let mut lists = lists(&columns)?;
    if let Some(results) = gate.filter(|_| lists.fail_to_pass.is_empty()) {
        let cause = format!("{instance_id} has no derived lists that passed in {}", results.display());
        let line = read_verdicts(results)?.remove(instance_id).filter(|line| line.resolved).unwrap_or_default();
        lists.fail_to_pass = line.derived_fail_to_pass.ok_or_else(|| Error::input(cause, "gate it again"))?;
        lists.pass_to_pass = line.derived_pass_to_pass.unwrap_or(lists.pass_to_pass);
    }
    Ok(Task {
        instance_id: instance_id.to_owned(),
        repo: redact(&row.repo),
        base_commit: row.base_commit,
        version: row.version.unwrap_or_default(),
        patch: text("patch"),
        test_patch: text("test_patch"),
        problem_statement: text("problem_statement"),
        fail_to_pass: lists.fail_to_pass,
        pass_to_pass: lists.pass_to_pass,
    })
}

/// The file keeps the rows of other instances, so that exports make a data set, in a loop or side by side.
pub fn add(store: &Store, out: &Path, row: Value) -> Result<()> {
    let (_alone, mut others) = (store.hold("data-set")?, String::new());
    if out.is_file() {
        let hint = "give `--out` a new file or one of JSON Lines";
        files::each_document(out, hint, |other| {
            other.as_object().ok_or("it holds more than rows").given(|| format!("add to {}", out.display()), hint)?;
            others.extend((other["instance_id"] != row["instance_id"]).then(|| format!("{other}\n")));
            Ok(())
        })?;
    }
    files::write_out(out, format!("{others}{row}\n"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde_json::json;

    use super::*;

    #[test]
    fn the_gate_fills_in_only_the_list_that_a_row_lacks() {
        let folder = tempfile::tempdir().unwrap();
        let [rows, gate] = ["rows", "gate"].map(|name| folder.path().join(name));
        let verdict = envbuild_gate::Verdict {
            instance_id: "a".into(),
            resolved: true,
            derived_fail_to_pass: Some(vec!["new".into()]),
            ..Default::default()
        };
        fs::write(&gate, json!(verdict).to_string()).unwrap();
        for column in ["PASS_TO_PASS", "PASS_TO_PASS_subset"] {
            let row = json!({"instance_id": "a", "repo": "https://me:secret@h/r", "base_commit": "c", column: ["old"]});
            fs::write(&rows, row.to_string()).unwrap();
            let task = task(&rows, "a", Some(&gate)).unwrap();
            assert_eq!([task.fail_to_pass, task.pass_to_pass, vec![task.repo]], [["new"], ["old"], ["https://h/r"]]);
        }
    }

    #[test]
    fn exports_side_by_side_lose_no_row() {
        let folder = tempfile::tempdir().unwrap();
        let (store, out) = (&Store::open(&folder.path().join("store")).unwrap(), &folder.path().join("out"));
        std::thread::scope(|scope| {
            for first in [0, 20, 40, 60] {
                let add = |id| add(store, out, json!({"instance_id": id})).unwrap();
                scope.spawn(move || (first..first + 30).for_each(add));
            }
        });
        assert_eq!(fs::read_to_string(out).unwrap().lines().count(), 90);
    }
}
