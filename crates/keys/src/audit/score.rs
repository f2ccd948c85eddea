//! The audits of many rows, and what they were measured against.

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::{Error, Result, VERSION};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Audit, Tally};

/// What a result is comparable under.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Pins {
    /// The data set's revision.
    pub dataset: Option<String>,
    /// The id of the digest snapshot.
    pub snapshot: Option<String>,
    pub envbuild: String,
}

impl Pins {
    pub fn new(dataset: Option<String>, snapshot: Option<String>) -> Self {
        Self { dataset, snapshot, envbuild: VERSION.to_owned() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    pub instance_id: String,
    /// The spec that the environment was built with, if any.
    pub spec: Option<String>,
    #[serde(flatten)]
    pub audit: Audit,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Totals {
    pub rows: usize,
    /// The rows that agree with their key in full.
    pub agree: usize,
    pub python_matches: usize,
    /// The rows whose key names an interpreter. No other can match.
    #[serde(default)]
    pub python_named: usize,
    pub from_pip: Tally,
    pub from_conda: Tally,
    /// The rows that were planned as of a key's date.
    pub date_from_key: usize,
}

/// The three kinds of environment answer different questions, so they are never added up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Score {
    pub pins: Pins,
    pub with_spec: Totals,
    pub from_evidence: Totals,
    /// How faithfully keys were replayed. This is no score.
    pub replayed: Totals,
    /// The instances that came to no record, and so are in no total.
    pub unrecorded: BTreeSet<String>,
    pub rows: Vec<Row>,
}

impl Score {
    /// Of two rows of one instance and kind, the later counts.
    pub fn new(pins: Pins, rows: Vec<Row>) -> Self {
        let identity = |row: &Row| (row.instance_id.clone(), row.audit.replayed, row.spec.is_some());
        let rows: BTreeMap<_, _> = rows.into_iter().map(|row| (identity(&row), row)).collect();
        let [mut with_spec, mut from_evidence, mut replayed] = <[Totals; 3]>::default();
        for Row { spec, audit, .. } in rows.values() {
            match spec {
                _ if audit.replayed => replayed.add(audit),
                Some(_) => with_spec.add(audit),
                None => from_evidence.add(audit),
            }
        }
        Self {
            pins,
            with_spec,
            from_evidence,
            replayed,
            unrecorded: BTreeSet::new(),
            rows: rows.into_values().collect(),
        }
    }

    /// Adds up results that have the same pins, and refuses any others.
    pub fn merge(scores: Vec<Self>) -> Result<Self> {
        let nothing = || Error::input("there is no result to score", "give the output of `envbuild batch`");
        let pins = scores.first().ok_or_else(nothing)?.pins.clone();
        if let Some(other) = scores.iter().find(|score| score.pins != pins) {
            let cause = format!("results with different pins cannot be merged: ({pins}) and ({})", other.pins);
            return Err(Error::input(cause, "report them apart, or measure both under the same pins"));
        }
        let mut unrecorded: BTreeSet<_> = scores.iter().flat_map(|score| score.unrecorded.iter().cloned()).collect();
        let rows: Vec<_> = scores.into_iter().flat_map(|score| score.rows).collect();
        for row in &rows {
            unrecorded.remove(&row.instance_id);
        }
        Ok(Self { unrecorded, ..Self::new(pins, rows) })
    }

    pub fn agrees(&self) -> bool {
        self.unrecorded.is_empty() && self.rows.iter().all(|row| row.audit.agrees())
    }
}

impl Totals {
    fn add(&mut self, audit: &Audit) {
        self.rows += 1;
        self.agree += usize::from(audit.agrees());
        self.python_matches += usize::from(audit.python_matches == Some(true));
        self.python_named += usize::from(audit.python_matches.is_some());
        self.date_from_key += usize::from(audit.date_from_key);
        for (total, part) in [(&mut self.from_pip, audit.from_pip), (&mut self.from_conda, audit.from_conda)] {
            total.exact += part.exact;
            total.total += part.total;
        }
    }
}
