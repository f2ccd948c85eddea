//! Paths from the root of a checkout.

use std::path::{Component, Path};

use crate::TESTBED;

/// Where a path stands in an environment. The empty path is the root.
pub fn in_testbed(path: &str) -> String {
    format!("{TESTBED}/{path}").trim_end_matches('/').to_owned()
}

/// Whether a path is made of names alone, and so cannot lead out of the checkout.
pub fn is_plain_path(path: &str) -> bool {
    Path::new(path).components().all(|part| matches!(part, Component::Normal(_)))
}
