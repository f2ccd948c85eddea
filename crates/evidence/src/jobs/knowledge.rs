//! The word lists of `data/jobs.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use envbuild_model::plan::ServiceKind;
use envbuild_model::words::Words;
use serde::Deserialize;

pub static KNOWN: LazyLock<Knowledge> =
    LazyLock::new(|| toml::from_str(include_str!("../../data/jobs.toml")).expect("data/jobs.toml is well formed"));

#[derive(Deserialize)]
pub struct Knowledge {
    pub runners: Words,
    pub drivers: Words,
    pub not_testing: Words,
    pub runner_options: Words,
    pub ambient: Words,
    pub private: Words,
    pub read: Words,
    pub testing: Words,
    pub chores: Vec<Label>,
    pub sidelines: Vec<Label>,
    pub unreleased: Vec<Label>,
    pub services: BTreeMap<ServiceKind, Words>,
}

/// Words in a job's name, and why they set it aside.
#[derive(Deserialize)]
pub struct Label {
    pub reason: String,
    pub words: Words,
}
