//! One row an instance, with its build, its gate and its audit.

use std::collections::BTreeMap;

use envbuild_keys::Audit;
use envbuild_model::record::Status;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::view::{Build, Compared, Gate};

#[derive(Default, Serialize)]
pub struct Row {
    name: String,
    build: Option<Box<Build>>,
    gate: Option<Box<Gate>>,
    audit: Option<Box<Compared>>,
}

pub enum Part {
    Build(Box<Build>),
    Gate(Box<Gate>),
    Audit(Box<Compared>),
}

impl Part {
    /// Tells the kind of a result by its fields. Gives nothing for a document that is none.
    /// `document` is the result itself, or the rate of `check` that lists it.
    pub fn read(result: &Value, document: &Value) -> Option<serde_json::Result<Self>> {
        let has = |field: &str| result.get(field).is_some();
        let is_of = |name| result["batch"]["command"].as_str().is_some_and(|command| command.starts_with(name));
        if has("resolved") || is_of("gate") {
            Some(Box::deserialize(result).map(Self::Gate))
        } else if has("from_pip") {
            Some(Audit::deserialize(result).map(|audit| Self::audit(audit, None)))
        } else {
            // A check that ended in an error has no field that tells it from a build.
            let is_check = is_of("check") || document.get("stand_up").is_some();
            let build = |mut build: Box<Build>| {
                build.stands_up = build.stands_up.or(is_check.then_some(false));
                Self::Build(build)
            };
            has("status").then(|| Box::deserialize(result).map(build))
        }
    }

    pub fn audit(audit: Audit, with_spec: Option<bool>) -> Self {
        Self::Audit(Box::new(Compared { agrees: audit.agrees(), with_spec, audit }))
    }
}

/// What a result calls its instance. The audit of one environment has no name.
pub fn name(result: &Value) -> Option<String> {
    let text = |field: &str| result[field].as_str();
    let subject = || Some(format!("{}@{:.10}", text("repo").or(text("prefix"))?, text("commit")?));
    text("instance_id").map(str::to_owned).or_else(subject)
}

impl Row {
    /// A result replaces an error of its kind, and an attempt at an environment the one before. All else stays apart.
    fn has_room_for(&self, part: &Part) -> bool {
        let fit = |build: &Build, audit: &Compared| audit.with_spec.is_none_or(|spec| spec == build.spec.is_some());
        match (part, &self.build) {
            (Part::Build(new), Some(old)) if new.stands_up.is_some() != old.stands_up.is_some() => false,
            (Part::Build(new), Some(old)) => old.status == Status::Error || (old.id.is_some() && old.id == new.id),
            (Part::Build(_), None) => true,
            (Part::Gate(new), _) => self.gate.as_ref().is_none_or(|old| {
                old.status.as_deref() == Some("error") && old.model_name_or_path == new.model_name_or_path
            }),
            (Part::Audit(audit), build) => self.audit.is_none() && build.as_ref().is_none_or(|it| fit(it, audit)),
        }
    }

    fn take(&mut self, part: Part) {
        match part {
            Part::Build(build) => self.build = Some(build),
            Part::Gate(gate) => self.gate = Some(gate),
            Part::Audit(audit) => self.audit = Some(audit),
        }
    }
}

#[derive(Default)]
pub struct Rows {
    named: BTreeMap<String, Vec<Row>>,
    nameless: Vec<Part>,
}

impl Rows {
    pub fn add(&mut self, name: Option<String>, part: Part) {
        /// Keeps the work linear where one name is repeated without end.
        const MOST_NAMESAKES: usize = 16;
        let Some(name) = name else { return self.nameless.push(part) };
        let namesakes = self.named.entry(name.clone()).or_default();
        let skipped = namesakes.len().saturating_sub(MOST_NAMESAKES);
        match namesakes.iter_mut().skip(skipped).find(|row| row.has_room_for(&part)) {
            Some(row) => row.take(part),
            None => namesakes.push_mut(Row { name, ..Row::default() }).take(part),
        }
    }

    /// In the order of their names. One build and one nameless audit of its interpreter make one row.
    pub fn finish(self) -> Vec<Row> {
        let mut rows: Vec<Row> = self.named.into_values().flatten().collect();
        let is_pair = match (&rows[..], &self.nameless[..]) {
            ([Row { build: Some(build), audit: None, .. }], [Part::Audit(compared)]) => {
                build.python.as_ref().is_some_and(|python| python.version == compared.audit.python_here)
            }
            _ => false,
        };
        for (part, number) in self.nameless.into_iter().zip(1..) {
            match is_pair {
                true => rows[0].take(part),
                false => rows.push_mut(Row { name: format!("result {number}"), ..Row::default() }).take(part),
            }
        }
        rows
    }
}
