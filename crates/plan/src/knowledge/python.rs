//! Releases of CPython.

use std::sync::LazyLock;

use chrono::NaiveDate;
use envbuild_model::{Date, Minor};
use serde::Deserialize;

#[derive(Deserialize)]
struct Table {
    oldest: Minor,
    newest: Minor,
    lacking: Vec<Minor>,
    releases: Vec<(Minor, NaiveDate)>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| super::load(include_str!("../../data/python.toml")));

/// Every known release, lowest version first.
pub fn pythons() -> impl DoubleEndedIterator<Item = Minor> {
    TABLE.releases.iter().map(|(python, _)| *python)
}

/// The day of a version's first final release.
pub fn released(python: Minor) -> Option<Date> {
    TABLE.releases.iter().find(|(known, _)| *known == python).map(|(_, day)| super::midnight(*day))
}

/// Whether envbuild can provide this interpreter.
pub fn can_build(python: Minor) -> bool {
    (TABLE.oldest..=TABLE.newest).contains(&python) && !TABLE.lacking.contains(&python) && released(python).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_are_in_order_and_only_some_can_be_built() {
        assert!(pythons().is_sorted());
        assert_eq!(released(Minor(3, 7)).unwrap().date_naive().to_string(), "2018-06-27");
        assert!([Minor(2, 7), Minor(3, 4), Minor(3, 15)].into_iter().all(can_build));
        assert!(![Minor(2, 6), Minor(2, 8), Minor(3, 3), Minor(4, 0)].into_iter().any(can_build));
    }
}
