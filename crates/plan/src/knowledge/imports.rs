//! Which distribution provides a module.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use chrono::NaiveDate;
use envbuild_model::{Date, Minor, Name};
use serde::Deserialize;

use super::Words;

#[derive(Deserialize)]
struct Table {
    namesakes: Words,
    renamed: HashMap<String, String>,
    eras: HashMap<String, Era>,
}

#[derive(Deserialize)]
struct Era {
    distribution: String,
    below: Option<Minor>,
    before: Option<NaiveDate>,
}

impl Era {
    fn holds(&self, python: Minor, as_of: Date) -> bool {
        self.below.is_none_or(|below| python < below) && self.before.is_none_or(|day| as_of < super::midnight(day))
    }
}

static TABLE: LazyLock<Table> = LazyLock::new(|| super::load(include_str!("../../data/imports.toml")));

/// The distribution that provided a dotted module on that interpreter and date, if the curated table knows it.
pub fn distribution_for(module: &str, python: Minor, as_of: Date) -> Option<Name> {
    let mut prefixes = std::iter::successors(Some(module), |module| module.rsplit_once('.').map(|(parent, _)| parent));
    prefixes.find_map(|prefix| {
        let of_era = TABLE.eras.get(prefix).filter(|era| era.holds(python, as_of)).map(|era| &era.distribution);
        match of_era.or_else(|| TABLE.renamed.get(prefix)) {
            Some(distribution) => Some(Name::new(distribution)),
            None => TABLE.namesakes.has(&prefix.to_lowercase()).then(|| Name::new(prefix)),
        }
    })
}

/// Whether the curated table knows a distribution of this name.
pub(crate) fn is_distribution(name: &Name) -> bool {
    static NAMES: LazyLock<HashSet<Name>> = LazyLock::new(|| {
        let others = TABLE.renamed.values().chain(TABLE.eras.values().map(|era| &era.distribution));
        TABLE.namesakes.iter().chain(others.map(String::as_str)).map(Name::new).collect()
    });
    NAMES.contains(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn provider(module: &str, python: Minor, year: u32) -> Option<String> {
        let as_of = format!("{year}-06-01T00:00:00Z").parse().unwrap();
        distribution_for(module, python, as_of).map(|name| name.to_string())
    }

    #[test]
    fn the_longest_prefix_decides() {
        let provider = |module| provider(module, Minor(3, 11), 2024);
        assert_eq!(provider("google.protobuf.message").unwrap(), "protobuf");
        assert_eq!(provider("google.cloud.storage.blob").unwrap(), "google-cloud-storage");
        assert_eq!(provider("IPython.display").unwrap(), "ipython");
        assert_eq!(provider("google"), None);
        assert_eq!(provider("utils"), None);
    }

    #[test]
    fn the_interpreter_and_the_date_matter() {
        assert_eq!(provider("enum", Minor(2, 7), 2016).unwrap(), "enum34");
        assert_eq!(provider("enum", Minor(3, 5), 2016), None);
        assert_eq!(provider("Crypto.Cipher", Minor(2, 7), 2014).unwrap(), "pycrypto");
        assert_eq!(provider("Crypto.Cipher", Minor(3, 9), 2021).unwrap(), "pycryptodome");
    }
}
