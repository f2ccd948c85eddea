//! What kind of thing a distribution, or a named set of them, is.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::knowledge::{Words, load};

#[derive(Deserialize)]
pub(crate) struct Table {
    pub tooling: Words,
    pub plumbing: Words,
    pub foreign: Words,
    pub rivals: Vec<Words>,
    pub build_imports: Words,
    pub brings: BTreeMap<String, Words>,
    pub conda: Conda,
    purposes: Purposes,
}

#[derive(Deserialize)]
pub(crate) struct Conda {
    pub programs: Words,
    pub renamed: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct Purposes {
    test: Words,
    development: Words,
    other: Words,
    variant: Words,
}

pub(crate) static TABLE: LazyLock<Table> = LazyLock::new(|| load(include_str!("../../data/packages.toml")));

/// What an extra, a group or a requirements file is for, going by its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Purpose {
    Test,
    Development,
    /// Docs, lint, releases and the like.
    Other,
    Unknown,
}

pub(super) fn purpose(name: &str) -> Purpose {
    let purposes = &TABLE.purposes;
    if says(name, &purposes.test) {
        Purpose::Test
    } else if says(name, &purposes.other) {
        Purpose::Other
    } else if says(name, &purposes.development) {
        Purpose::Development
    } else {
        Purpose::Unknown
    }
}

/// Whether a name marks a departure from the everyday, such as `oldest` or `nightly`.
pub(crate) fn is_variant(name: &str) -> bool {
    says(name, &TABLE.purposes.variant)
}

/// Whether a name has anything to do with docs, lint, releases and the like.
pub(super) fn is_sideline(name: &str) -> bool {
    says(name, &TABLE.purposes.other)
}

fn says(name: &str, words: &Words) -> bool {
    name.to_lowercase().split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.has(word))
}
