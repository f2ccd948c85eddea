//! What is known of folders, variables and runners' options.

use std::sync::LazyLock;

use envbuild_model::plan::Runner;
use serde::Deserialize;

use crate::knowledge::{Words, load};

#[derive(Deserialize)]
pub(crate) struct Table {
    pub stray: Words,
    pub foreign: Words,
    pub apart: Words,
    pub variables: Variables,
    pytest: Grammar,
    nose: Grammar,
    unittest: Grammar,
    trial: Grammar,
    django: Grammar,
    sympy: Grammar,
    script: Grammar,
}

#[derive(Deserialize)]
pub(crate) struct Variables {
    pub dropped: Words,
    pub secret: Words,
    pub service: Words,
}

#[derive(Deserialize)]
pub(crate) struct Grammar {
    pub valued: Words,
    pub dropped: Words,
}

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(|| load(include_str!("../../data/suite.toml")));

pub(super) fn grammar(runner: Runner) -> &'static Grammar {
    match runner {
        Runner::Pytest => &TABLE.pytest,
        Runner::Nose => &TABLE.nose,
        Runner::Unittest => &TABLE.unittest,
        Runner::Trial => &TABLE.trial,
        Runner::Django => &TABLE.django,
        Runner::Sympy => &TABLE.sympy,
        Runner::Script => &TABLE.script,
    }
}
