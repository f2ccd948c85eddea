//! The standard library, and which versions have which parts of it.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use envbuild_model::Minor;
use envbuild_model::words::Words;
use serde::Deserialize;

use super::syntax::Limit;

#[derive(Deserialize)]
struct File {
    modules: Words,
    since: BTreeMap<Minor, String>,
    until: BTreeMap<Minor, String>,
}

static TABLE: LazyLock<(Words, HashMap<String, Limit>)> = LazyLock::new(|| {
    let file: File =
        toml::from_str(include_str!("../../data/stdlib.toml")).expect("the standard library's table is valid");
    let since = file.since.iter().map(|(python, names)| (Limit::Since(*python), names));
    let until = file.until.iter().map(|(python, names)| (Limit::Until(*python), names));
    let limits = since
        .chain(until)
        .flat_map(|(limit, names)| names.split_whitespace().map(move |name| (name.to_owned(), limit)));
    (file.modules, limits.collect())
});

pub fn has(module: &str) -> bool {
    TABLE.0.has(module)
}

/// The limits that using a dotted name sets, each with the module or member that sets it.
pub fn limits(dotted: &str) -> impl Iterator<Item = (Limit, &str)> {
    let ends = dotted.match_indices('.').map(|(at, _)| at).chain([dotted.len()]);
    ends.take(2).filter_map(|end| Some((*TABLE.1.get(&dotted[..end])?, &dotted[..end])))
}
