//! The official harness's reports, and where they disagree with the gate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use walkdir::WalkDir;

use crate::Verdict;
use crate::documents::documents;

const HINT: &str = "give a run's summary, a `report.json`, or a folder that holds such reports";

/// What the official harness said of each instance.
#[derive(Debug, Default)]
pub struct Reports(BTreeMap<String, Official>);

#[derive(Debug)]
enum Official {
    Resolved,
    Unresolved(String),
    /// It never came to judge the tests.
    Fault(String),
}

/// One instance's `report.json`.
#[derive(Deserialize)]
struct Report {
    resolved: bool,
    patch_exists: Option<bool>,
    /// The harness also clears it when the log has no test output.
    patch_successfully_applied: Option<bool>,
    #[serde(default)]
    infra_failure: bool,
    infra_failure_reason: Option<String>,
    #[serde(default)]
    tests_status: BTreeMap<String, Tests>,
}

#[derive(Deserialize)]
struct Tests {
    #[serde(default)]
    failure: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Disagreements {
    pub agreed: usize,
    /// Resolved here, while tests fail in the official harness.
    pub only_here: Vec<Disagreement>,
    /// Resolved by the official harness, while the patch or its tests fail here.
    pub only_official: Vec<Disagreement>,
    /// Resolved by the official harness, while the environment is at fault here.
    pub faults_here: Vec<Disagreement>,
    /// Resolved here, while the official harness never came to judge the tests.
    pub faults_official: Vec<Disagreement>,
    /// The instances that the reports do not mention.
    pub unreported: Vec<String>,
}

#[derive(Debug, PartialEq, Serialize, JsonSchema)]
pub struct Disagreement {
    pub instance_id: String,
    /// Why the side that did not resolve it did not.
    pub reason: String,
}

impl Reports {
    pub fn read(paths: &[PathBuf]) -> Result<Self> {
        let mut reports = Self::default();
        for path in paths {
            let mut found = false;
            for entry in WalkDir::new(path).sort_by_file_name() {
                let entry = entry.given(|| format!("read {}", path.display()), HINT)?;
                if !entry.path().is_dir() && (entry.depth() == 0 || entry.file_name() == "report.json") {
                    documents(entry.path(), HINT)?.into_iter().try_for_each(|it| reports.add(it, entry.path()))?;
                    found = true;
                }
            }
            if !found {
                return Err(Error::input(format!("{} holds no report.json", path.display()), HINT));
            }
        }
        Ok(reports)
    }

    fn add(&mut self, document: Value, path: &Path) -> Result<()> {
        if document.get("resolved_ids").is_some() {
            self.add_summary(&document);
            return Ok(());
        }
        let reports: BTreeMap<String, Report> =
            serde_json::from_value(document).given(|| format!("read {}", path.display()), HINT)?;
        self.0.extend(reports.into_iter().map(|(id, report)| (id, report.into())));
        Ok(())
    }

    /// A run's summary says less than an instance's own report, so it fills only the gaps.
    fn add_summary(&mut self, summary: &Value) {
        for list in ["resolved_ids", "infra_failure_ids", "error_ids", "empty_patch_ids", "unresolved_ids"] {
            for id in summary[list].as_array().into_iter().flatten().filter_map(Value::as_str) {
                let reason = format!("it is among the summary's {list}");
                self.0.entry(id.to_owned()).or_insert(match list {
                    "resolved_ids" => Official::Resolved,
                    "infra_failure_ids" | "error_ids" => Official::Fault(reason),
                    _ => Official::Unresolved(reason),
                });
            }
        }
    }

    pub fn against(&self, verdicts: &[Verdict]) -> Disagreements {
        let mut found = Disagreements::default();
        for verdict in verdicts {
            let (instance_id, ours) = (verdict.instance_id.clone(), verdict.reason.clone().unwrap_or_default());
            let (list, reason) = match (self.0.get(&instance_id), verdict.resolved) {
                (None, _) => {
                    found.unreported.push(instance_id);
                    continue;
                }
                (Some(Official::Resolved), false) if verdict.environment_fault => (&mut found.faults_here, ours),
                (Some(Official::Resolved), false) => (&mut found.only_official, ours),
                (Some(Official::Unresolved(reason)), true) => (&mut found.only_here, reason.clone()),
                (Some(Official::Fault(reason)), true) => (&mut found.faults_official, reason.clone()),
                _ => {
                    found.agreed += 1;
                    continue;
                }
            };
            list.push(Disagreement { instance_id, reason });
        }
        found
    }
}

impl From<Report> for Official {
    fn from(report: Report) -> Self {
        let failed: Vec<&String> = report.tests_status.values().flat_map(|tests| &tests.failure).collect();
        match failed.first() {
            _ if report.resolved => Self::Resolved,
            _ if report.infra_failure => Self::Fault(report.infra_failure_reason.unwrap_or_default()),
            Some(first) => Self::Unresolved(format!("{} listed tests do not pass, such as {first}", failed.len())),
            None if report.patch_exists == Some(false) => Self::Unresolved("there is no patch".into()),
            None if report.patch_successfully_applied == Some(false) => Self::Fault("its log has no results".into()),
            None => Self::Unresolved("its report gives no reason".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn faults_stand_apart_from_failures_in_both_directions() {
        let mut reports = Reports::default();
        let failing = json!({"resolved": false, "tests_status": {"PASS_TO_PASS": {"failure": ["t"]}}});
        let documents = [
            json!({"a": failing, "b": {"resolved": false, "patch_successfully_applied": false}}),
            json!({"resolved_ids": ["c", "d", "e"], "unresolved_ids": ["a", "b"]}),
        ];
        documents.into_iter().for_each(|document| reports.add(document, Path::new("")).unwrap());
        let verdict = |id: &str| Verdict {
            instance_id: id.into(),
            resolved: "abe".contains(id),
            environment_fault: id == "d",
            ..Verdict::default()
        };
        let found = reports.against(&["a", "b", "c", "d", "e", "f"].map(verdict));
        let lists = [found.only_here, found.faults_official, found.only_official, found.faults_here];
        let ids = lists.map(|list| list.into_iter().map(|it| it.instance_id).collect::<String>());
        assert_eq!(ids, ["a", "b", "c", "d"]);
        assert_eq!((found.agreed, found.unreported), (1, vec!["f".to_owned()]));
    }
}
