//! Poetry's ranges of versions, as standard ones.

use envbuild_model::{Minor, Specifiers};

use crate::versions;

const MAX_RANGE_BYTES: usize = 1024;

/// A range of interpreters in the standard syntax or in Poetry's, where `||` leaves holes.
pub fn python_range(text: &str) -> Option<Specifiers> {
    let choices: Vec<Specifiers> =
        alternatives(text).map(|choice| clauses(choice).join(",").parse().ok()).collect::<Option<_>>()?;
    let whole: Specifiers = hull(text).parse().ok()?;
    let minors = [Minor(2, 7)].into_iter().chain((0..=versions::pythons().next_back()?.1).map(|minor| Minor(3, minor)));
    let holes = minors.filter(|python| whole.admits(*python) && !choices.iter().any(|choice| choice.admits(*python)));
    let clauses = [whole.to_string()]
        .into_iter()
        .filter(|text| !text.is_empty())
        .chain(holes.map(|python| format!("!={python}.*")));
    clauses.collect::<Vec<_>>().join(",").parse().ok()
}

fn alternatives(text: &str) -> impl Iterator<Item = &str> {
    text.split('|').filter(|choice| !choice.is_empty() && text.len() <= MAX_RANGE_BYTES)
}

/// The standard has no "or": alternatives become one range, from the start of the first to the end of the last.
pub(super) fn hull(text: &str) -> String {
    let choices: Vec<_> = alternatives(text).map(clauses).collect();
    let [first, .., last] = &choices[..] else { return choices.concat().join(",") };
    let start = first.iter().filter(|clause| clause.starts_with(['>', '=', '~']));
    let start = start.map(|clause| format!(">={}", clause.trim_start_matches(['>', '=', '~']).trim_end_matches(".*")));
    let end = last.iter().filter_map(|clause| match clause.strip_prefix("==") {
        Some(version) => Some(format!("<{}", bump(version, usize::MAX))),
        None => clause.starts_with('<').then(|| clause.clone()),
    });
    start.chain(end).collect::<Vec<_>>().join(",")
}

/// Standard clauses for `^1.2`, `~1.2`, `1.2.*` or `>= 1.2 < 2`.
fn clauses(text: &str) -> Vec<String> {
    let mut clauses = Vec::new();
    let mut operator = String::new();
    for word in text.split([',', ' ', '\n', '\t', '(', ')']) {
        let version = word.trim_start_matches(['^', '~', '<', '>', '=', '!']);
        operator.push_str(&word[..word.len() - version.len()]);
        if version.is_empty() {
            continue;
        }
        match std::mem::take(&mut operator).as_str() {
            _ if version == "*" => {}
            "^" => {
                let place = version.split('.').position(|part| part != "0").unwrap_or(usize::MAX);
                clauses.extend([format!(">={version}"), format!("<{}", bump(version, place))]);
            }
            "~" => clauses.extend([format!(">={version}"), format!("<{}", bump(version, 1))]),
            "" | "=" => clauses.push(format!("=={}", version.replace(".x", ".*"))),
            operator => clauses.push(format!("{operator}{version}")),
        }
    }
    clauses
}

/// The version whose number at `place`, or else whose last number, is one higher.
fn bump(version: &str, place: usize) -> String {
    let leading = |part: &str| part.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok();
    let mut numbers: Vec<_> =
        version.trim_start_matches('v').split('.').map_while(leading).take(place.saturating_add(1)).collect();
    numbers.last_mut().into_iter().for_each(|last| *last = last.saturating_add(1));
    numbers.iter().map(u64::to_string).collect::<Vec<_>>().join(".")
}
