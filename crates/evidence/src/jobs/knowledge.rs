//! The word lists of `data/jobs.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use envbuild_model::plan::ServiceKind;
use serde::Deserialize;

use super::text::matches;

pub static KNOWN: LazyLock<Knowledge> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/jobs.toml")).expect("data/jobs.toml is well formed"));

#[derive(Deserialize)]
pub struct Knowledge {
    pub runners: Patterns,
    pub drivers: Patterns,
    pub not_testing: Patterns,
    pub runner_options: Patterns,
    pub ambient: Patterns,
    pub private: Patterns,
    pub read: Patterns,
    pub testing: Patterns,
    pub chores: Vec<Label>,
    pub sidelines: Vec<Label>,
    pub unreleased: Vec<Label>,
    pub services: BTreeMap<ServiceKind, Patterns>,
}

/// Words in a job's name, and why they set it aside.
#[derive(Deserialize)]
pub struct Label {
    pub reason: String,
    pub words: Patterns,
}

#[derive(Deserialize)]
pub struct Patterns(Vec<String>);

impl Patterns {
    pub fn has(&self, word: &str) -> bool {
        self.0.iter().any(|pattern| matches(pattern, word))
    }
}
