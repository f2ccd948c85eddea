//! What a batch came to, by cause.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use envbuild_gate::Disagreements;
use envbuild_model::Result;
use schemars::JsonSchema;
use serde::Serialize;

use super::line::Line;
use super::meter::span;
use crate::flags::Global;
use crate::output;

/// How many rows are named for each cause.
const EXAMPLES: usize = 3;

#[derive(Serialize, JsonSchema)]
pub struct Summary {
    out: String,
    rows: usize,
    /// The rows that an earlier run had finished.
    kept: usize,
    /// How many rows came to each word, such as `ready`.
    statuses: BTreeMap<String, usize>,
    /// Commonest first.
    causes: Vec<Group>,
    /// The rows that no shard of a merge has.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    seconds: f64,
    /// Under `gate --reports`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub official: Option<Disagreements>,
}

#[derive(Serialize, JsonSchema)]
struct Group {
    status: String,
    cause: Option<String>,
    rows: usize,
    examples: Vec<String>,
}

impl Summary {
    pub(super) fn new(out: &Path, lines: &[&Line], kept: usize, took: Duration) -> Self {
        let (mut statuses, mut groups) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
        for line in lines {
            *statuses.entry(line.word().to_owned()).or_default() += 1;
            if !line.is_good() {
                groups.entry((line.word(), &line.cause)).or_default().push(line);
            }
        }
        let group = |((status, cause), lines): ((&str, &Option<String>), Vec<&&Line>)| Group {
            status: status.to_owned(),
            cause: cause.clone(),
            rows: lines.len(),
            examples: lines.iter().take(EXAMPLES).map(|line| line.name()).collect(),
        };
        let mut causes: Vec<Group> = groups.into_iter().map(group).collect();
        causes.sort_by_key(|group| Reverse(group.rows));
        let seconds = super::seconds(took);
        Self {
            out: out.display().to_string(),
            rows: lines.len(),
            kept,
            statuses,
            causes,
            missing: Vec::new(),
            seconds,
            official: None,
        }
    }

    /// Prints it, and gives the exit code: 0 when every row is ready or resolved.
    pub fn close(&self, global: &Global) -> Result<u8> {
        output::print(global, self, Self::render).map(|()| u8::from(!self.causes.is_empty()))
    }

    fn render(&self) -> String {
        let mut statuses: Vec<_> = self.statuses.iter().collect();
        statuses.sort_by_key(|(_, rows)| Reverse(**rows));
        let statuses: Vec<String> = statuses.iter().map(|(status, rows)| format!("{rows} {status}")).collect();
        let statuses = if statuses.is_empty() { "no rows".to_owned() } else { statuses.join(", ") };
        let mut lines =
            vec![format!("{statuses} in {}, after {}", self.out, span(Duration::from_secs_f64(self.seconds)))];
        let line = |rows: usize, status: &str, cause: Option<&String>, names: &[String]| {
            let more = if rows > EXAMPLES { ", …" } else { "" };
            let cause = cause.map(|cause| format!("{cause}: ")).unwrap_or_default();
            format!("{rows:>7} {status:<10} {cause}{}{more}", names[..rows.min(EXAMPLES)].join(", "))
        };
        lines.extend(self.causes.iter().map(|it| line(it.rows, &it.status, it.cause.as_ref(), &it.examples)));
        lines.extend((!self.missing.is_empty()).then(|| line(self.missing.len(), "missing", None, &self.missing)));
        if self.statuses.contains_key("error") {
            lines.push("Run the batch again to retry the rows with an error.".to_owned());
        }
        lines.join("\n")
    }
}
