//! A row that `swebench` 5.x evaluates, whatever its repository.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use envbuild_model::record::Record;
use envbuild_model::{Error, Result};
use serde_json::{Value, json};

use crate::ImageName;
use crate::shell::quote;

/// The columns of a benchmark's row that the harness reads.
pub struct Task {
    pub instance_id: String,
    pub repo: String,
    pub base_commit: String,
    pub version: String,
    pub patch: String,
    pub test_patch: String,
    pub problem_statement: String,
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
}

impl Task {
    /// The row that has the harness grade this task in `image`, which was made of `record`.
    pub fn row(&self, record: &Record, image: &ImageName) -> Result<Value> {
        let Self { instance_id, base_commit, fail_to_pass, pass_to_pass, .. } = self;
        if base_commit.is_empty() || !record.commit.starts_with(base_commit) {
            let cause = format!("{instance_id} is at commit {base_commit}, and {} is at {}", record.id, record.commit);
            return Err(Error::input(cause, "give the environment that was built for this row"));
        }
        if fail_to_pass.is_empty() {
            let cause = format!("{instance_id} lists no tests in FAIL_TO_PASS, so any patch would resolve it");
            return Err(Error::input(cause, "derive the lists with `envbuild gate`, and pass `--gate FILE`"));
        }
        let tests: Vec<&String> = fail_to_pass.iter().chain(pass_to_pass).collect();
        // The harness's parser takes each run of white space for one space.
        let parsed = |ids: &[String]| -> Vec<_> {
            ids.iter().map(|id| Vec::from_iter(id.split_whitespace()).join(" ")).collect()
        };
        Ok(json!({
            "instance_id": instance_id,
            "repo": self.repo,
            "base_commit": record.commit,
            "version": self.version,
            "patch": self.patch,
            "test_patch": self.test_patch,
            "problem_statement": self.problem_statement,
            "FAIL_TO_PASS": parsed(fail_to_pass),
            "PASS_TO_PASS": parsed(pass_to_pass),
            "image": image.to_string(),
            "eval_script": script(instance_id, &record.commit, &json!({"test_patch": self.test_patch, "tests": tests})),
            "log_parser": "parse_log_pytest_v2",
            "eval_type": "pass_and_fail",
        }))
    }
}

/// Every runner's results are printed in pytest's form, from the events of the run. Nothing that a test prints stands
/// between the markers. The task is in base64 because the harness edits any line of the script that holds a marker.
fn script(instance_id: &str, commit: &str, task: &Value) -> String {
    let (instance_id, task) = (quote(instance_id), STANDARD.encode(task.to_string()));
    format!(
        "#!/bin/bash
set -uxo pipefail
envbuild-sentinel {instance_id} {commit} || exit 1
source /opt/miniconda3/bin/activate
conda activate testbed
cd /testbed
results=$(mktemp)
python /opt/envbuild/evaluate.py 2>&1 >\"$results\" <<'END_OF_TASK' | sed 's/>>>>>/> > > > >/g' || exit 1
{task}
END_OF_TASK
exec 2>&1
: '>>>>> Start Test Output'
cat \"$results\"
: '>>>>> End Test Output'
"
    )
}
