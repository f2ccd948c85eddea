//! Sets of Python versions, and the markers that stand for them.

use envbuild_model::{Minor, Requirement};

/// The versions for which a condition on the interpreter is worked out. The last stands for all later ones too.
pub fn pythons() -> impl DoubleEndedIterator<Item = Minor> + Clone {
    [Minor(2, 7)].into_iter().chain((4..=15).map(|minor| Minor(3, minor)))
}

/// The requirement, holding only for the `chosen` ones of the sorted versions `among`. `None` if it never would.
pub fn only_for(requirement: &Requirement, among: &[Minor], chosen: impl Fn(Minor) -> bool) -> Option<Requirement> {
    let mut ranges = Vec::new();
    let mut start = 0;
    for run in among.chunk_by(|a, b| chosen(*a) == chosen(*b)) {
        let end = start + run.len();
        if chosen(run[0]) {
            let from = (start > 0).then(|| format!("python_version >= '{}'", run[0]));
            let until = among.get(end).map(|next| format!("python_version < '{next}'"));
            ranges.push(from.into_iter().chain(until).collect::<Vec<_>>().join(" and "));
        }
        start = end;
    }
    Some(if ranges.first()?.is_empty() { requirement.clone() } else { requirement.and_marker(&ranges.join(" or ")) })
}

/// The first version such as `3.10` in `python-3.10.4`, `>=3.10` or `3.10.*`.
pub fn first_in(text: &str) -> Option<Minor> {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit() && c != '.');
    numbers.find_map(|number| number.parse().ok()).filter(|Minor(major, _)| (2..=3).contains(major))
}
