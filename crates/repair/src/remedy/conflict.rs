//! Requirements exclude each other.

use std::sync::LazyLock;

use chrono::Datelike;
use envbuild_model::repair::Edit;
use envbuild_model::{Name, Requirement};
use regex::Regex;

use super::resolve::{drop_optional, drop_unused, involved};
use crate::Attempt;
use crate::declared::is_limited;
use crate::log::pattern;

/// The last year in which pip had no resolver, and let the first requirement that it met win.
const LAST_LENIENT_YEAR: i32 = 2020;
const MAX_DEPENDENCIES: usize = 64;

static DEPENDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"depends?\s+on\s+([\w.-]+)(?:\[[^\]]*\])?(?:\{[^}]*\})?([<>=!~][\w.*+!<>=~,]*[\w*])"));

pub(super) fn edits(attempt: &Attempt) -> Vec<Edit> {
    let names = involved(attempt);
    let constraints = attempt.plan.packages.constraints.iter().map(|limit| limit.value.name());
    let constrained = constraints.filter(|name| names.contains(name)).map(|name| match attempt.roots(name).first() {
        Some(root) if attempt.is_optional(name) => Edit::Override(root.without_marker()),
        _ => Edit::Drop(vec![name.clone()]),
    });
    let winners = winners(attempt, &names).into_iter().map(Edit::Override);
    let unused = drop_unused(attempt, names.clone());
    let mut edits: Vec<Edit> = constrained.collect();
    match attempt.plan.as_of.year() <= LAST_LENIENT_YEAR {
        true => edits.extend(winners.chain(unused)),
        false => edits.extend(unused.into_iter().chain(winners)),
    }
    edits.extend(drop_optional(attempt, names));
    edits
}

/// For each distribution that is asked for in two ways, the way that pip would have met first.
fn winners(attempt: &Attempt, names: &[Name]) -> Vec<Requirement> {
    let quoted = DEPENDS.captures_iter(&attempt.failure.log).take(MAX_DEPENDENCIES);
    let quoted: Vec<Requirement> = quoted.filter_map(|it| format!("{}{}", &it[1], &it[2]).parse().ok()).collect();
    let winner = |name: &Name| {
        let all = attempt.roots(name).into_iter().chain(quoted.iter().filter(|it| it.name() == name));
        let mut limited = all.filter(|requirement| is_limited(requirement));
        let first = limited.next()?;
        let range = first.specifiers().standard();
        limited.any(|other| other.specifiers().standard() != range).then(|| first.without_marker())
    };
    names.iter().filter(|name| !attempt.is_own(name)).filter_map(winner).collect()
}
