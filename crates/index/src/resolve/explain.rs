//! Why there is no solution, in terms of the real index.

use std::collections::BTreeMap;

use envbuild_model::{Name, Requirement, Version};

use super::Unsolvable;
use super::shelf::{Shelf, Standing};
use super::view::{Seen, View, extras_in_marker};

const MOST_LINES: usize = 40;

/// What the index lacks comes first, since uv's `report` knows only that a page had nothing to offer.
pub fn unsolvable(view: &View, report: &str) -> Unsolvable {
    let seen = view.seen();
    let mut names: Vec<Name> = Vec::new();
    for word in report.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').map(Name::new) {
        if (seen.shelves.contains_key(&word) || view.local(&word).is_some()) && !names.contains(&word) {
            names.push(word);
        }
    }
    let of_local = view.query.local.iter().flat_map(|project| &project.requires);
    let of_tried = seen.releases.iter().rev().filter(|((name, _), _)| names.contains(name));
    let asked = view.query.requirements.iter().chain(&view.query.constraints).chain(of_local);
    let asked: Vec<&Requirement> = asked.chain(of_tried.flat_map(|(_, needs)| &needs.requires)).collect();
    let mut lacks = BTreeMap::new();
    for wanted in
        asked.iter().filter(|it| names.contains(it.name()) && it.applies_on(&view.python, &extras_in_marker(it)))
    {
        if let Some(lack) = seen.shelves.get(wanted.name()).and_then(|shelf| lack(view, &seen, shelf, wanted)) {
            lacks.entry(wanted.name()).or_insert(lack);
        }
    }
    names.sort_by_key(|name| !lacks.contains_key(name));

    let mut surrogates = BTreeMap::new();
    let offered = names.iter().filter_map(|name| seen.shelves.get(name)).flat_map(|shelf| &shelf.releases);
    for version in offered.map(|(version, _)| version).chain(view.query.local.iter().map(|it| &it.version)) {
        surrogates.insert(version.standard(), version);
    }
    let lines = report.lines().map(|line| line.trim_start_matches(|c: char| !c.is_ascii() || c.is_whitespace()));
    let lines = lines.take_while(|line| !line.starts_with("hint:")).filter(|line| !line.is_empty());
    let lines: Vec<String> = lines.map(|line| real_versions(line.trim_start_matches("cause: "), &surrogates)).collect();
    let (python, date) = (&view.python, view.query.as_of.date_naive());
    let mut message: Vec<String> = lacks.into_values().collect();
    message.push(format!("no set of versions satisfies the requirements on Python {python} as of {date}:"));
    message.push(envbuild_model::text::tail(&lines.join("\n"), MOST_LINES));
    Unsolvable { message: message.join("\n"), names }
}

/// Why nothing satisfies `wanted` even taken alone, if that is so.
fn lack(view: &View, seen: &Seen, shelf: &Shelf, wanted: &Requirement) -> Option<String> {
    let (name, range, date) = (wanted.name(), view.range(wanted), shelf.date.date_naive());
    let offers = || shelf.offers.iter().filter(|offer| range.contains(&offer.version));
    if offers().any(|offer| seen.shows(name, offer)) {
        return None;
    }
    let wanted = if shelf.existed() { format!("{name}{range}") } else { name.to_string() };
    let matching = shelf.releases.iter().filter(|(version, _)| range.contains(version));
    Some(match matching.min_by_key(|(_, released)| released) {
        None if shelf.releases.is_empty() => format!("{name} is not on the index {}", view.index.label()),
        None => format!("{name}{range} matches no release on the index {}", view.index.label()),
        Some((first, released)) if *released > shelf.date => {
            format!("{wanted} had no release by {date}: the first is {first}, released {}", released.date_naive())
        }
        Some(_) if offers().any(|offer| offer.standing == Standing::Yanked) => {
            format!("{wanted} had only yanked releases on {date}")
        }
        Some(_) => format!("{wanted} had no release for Python {} by {date}", view.query.python),
    })
}

fn real_versions(line: &str, surrogates: &BTreeMap<String, &Version>) -> String {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !".+".contains(c);
    let real = |piece: &str| {
        let word = piece.trim_end_matches(is_separator).trim_end_matches('.');
        surrogates.get(word).map_or(piece.to_owned(), |version| format!("{version}{}", &piece[word.len()..]))
    };
    line.split_inclusive(is_separator).map(real).collect()
}
