//! The table of names in `data/keys.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub(crate) static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("../data/keys.toml")).expect("the tests read this table"));

#[derive(Deserialize)]
pub(crate) struct Table {
    pub phantoms: Names,
    pub unfrozen: Vec<String>,
    pub runners: Names,
    pub tools: Names,
    pub conda: Conda,
}

#[derive(Deserialize)]
pub(crate) struct Conda {
    pub native: Names,
    pub distributions: Names,
    pub empty: Names,
    pub renamed: BTreeMap<String, String>,
    pub numbered: Names,
}

#[derive(Deserialize)]
pub(crate) struct Names(Vec<String>);

impl Names {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|known| known.strip_suffix('*').map_or(known == name, |start| name.starts_with(start)))
    }
}
