//! Committed locks.

use std::collections::BTreeMap;

use envbuild_model::evidence::CommittedLock;
use envbuild_model::{Cited, Minor, Name, Requirement, Source};

use crate::packaging::ranges;
use crate::toml_file::{self, Toml};
use crate::tree::Tree;
use crate::{path, pip, versions, yaml};

/// The locks that stand in a folder.
pub fn read(tree: &Tree, dir: &str) -> Vec<CommittedLock> {
    let in_toml = ["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"].map(|name| path::child(dir, name));
    let in_toml = in_toml.into_iter().filter_map(|file| toml_lock(tree, file));
    in_toml.chain(pipfile_lock(tree, path::child(dir, "Pipfile.lock"))).collect()
}

/// The four formats differ only in the names of their keys.
fn toml_lock(tree: &Tree, file: String) -> Option<CommittedLock> {
    let lock = toml_file::parse(tree, &file, &without_file_lists(&tree.text(&file)?));
    let target = lock.items_at("metadata.targets").first().and_then(|target| target.key("requires_python"));
    let python = lock.key("requires-python").or(lock.get("metadata.python-versions")).or(target);
    let requires_python = python.and_then(|python| Some(python.at.cite(ranges::python_range(python.as_str()?)?)));
    let mut by_name: BTreeMap<Name, Vec<_>> = BTreeMap::new();
    for package in lock.items_at("package").iter().chain(lock.items_at("packages")) {
        if let Some(pin) = pin(package) {
            by_name.entry(pin.value.name().clone()).or_default().push((pin, package));
        }
    }
    let pins = by_name.into_values().flat_map(|forks| match &forks[..] {
        [(only, _)] => vec![only.clone()],
        _ => forked(forks),
    });
    Some(CommittedLock { file, requires_python, pins: pins.collect() })
}

/// Nine tenths of a lock list files and hashes. Their lines are blanked before parsing.
fn without_file_lists(text: &str) -> String {
    let lists_file = |line: &str| {
        let line = line.trim();
        line.ends_with("},") && ["{ url = ", "{url = ", "{file = "].iter().any(|start| line.starts_with(start))
    };
    text.lines().flat_map(|line| [if lists_file(line) { "" } else { line }, "\n"]).collect()
}

/// `None` for a folder of the checkout.
fn pin(package: &Toml) -> Option<Cited<Requirement>> {
    let name = package.key("name")?;
    let first = |keys: &[&str]| keys.iter().find_map(|key| package.str_at(key));
    let kind = package.str_at("source.type");
    let folder =
        first(&["source.editable", "source.virtual", "source.directory", "source.path", "path", "directory.path"]);
    if folder.is_some() || matches!(kind, Some("directory" | "file")) {
        return None;
    }
    let subdirectory = first(&["source.subdirectory", "subdirectory", "vcs.subdirectory"]);
    let git = first(&["git", "vcs.url"]).or(package.str_at("source.url").filter(|_| kind == Some("git")));
    let archive = first(&["source.url", "url", "archive.url"]).filter(|_| kind.is_none_or(|kind| kind == "url"));
    let tail = if let Some(address) = package.str_at("source.git") {
        let (address, commit) = address.split_once('#')?;
        let (url, query) = address.split_once('?').unwrap_or((address, ""));
        let subdirectory = query.split('&').find_map(|part| part.strip_prefix("subdirectory="));
        pip::git_address(url, Some(commit), subdirectory.map(|dir| dir.replace("%2F", "/")).as_deref())
    } else if let Some(url) = git {
        let commit = first(&["source.resolved_reference", "source.reference", "revision", "vcs.commit-id"]);
        pip::git_address(url, commit, subdirectory)
    } else if let Some(url) = archive {
        format!(" @ {url}")
    } else {
        format!("=={}", package.str_at("version")?)
    };
    Some(name.at.cite(pip::requirement(&format!("{}{tail}", name.as_str()?)).ok()?))
}

/// Of several versions of one distribution, each interpreter gets the highest that is locked for it on Linux.
fn forked(mut forks: Vec<(Cited<Requirement>, &Toml)>) -> Vec<Cited<Requirement>> {
    forks.sort_by_cached_key(|(pin, _)| pin.value.specifiers().pinned());
    let conditions = forks.iter().map(|(pin, package)| {
        let by_group = package.entries_at("markers").iter().flat_map(|(_, marker)| marker.strings());
        let markers = ["resolution-markers", "markers", "marker"].iter().flat_map(|key| package.strings_at(key));
        let marked: Vec<_> = markers.chain(by_group).map(|marker| pin.value.and_marker(&marker.value)).collect();
        let range =
            ["python-versions", "requires_python", "requires-python"].iter().find_map(|key| package.str_at(key));
        (marked, range.and_then(ranges::python_range))
    });
    let conditions: Vec<_> = conditions.collect();
    let winner = |python: Minor| {
        conditions.iter().rposition(|(marked, range)| {
            (marked.is_empty() || marked.iter().any(|pin| pin.applies(python, &[])))
                && range.as_ref().is_none_or(|range| range.admits(python))
        })
    };
    let among: Vec<_> = versions::pythons().collect();
    let winners: BTreeMap<_, _> = among.iter().map(|python| (*python, winner(*python))).collect();
    let narrowed = forks.iter().enumerate().filter_map(|(place, (pin, _))| {
        Some(pin.at.cite(versions::only_for(&pin.value, &among, |python| winners[&python] == Some(place))?))
    });
    narrowed.collect()
}

/// JSON is read as the YAML that it is, for the lines.
fn pipfile_lock(tree: &Tree, file: String) -> Option<CommittedLock> {
    let lock = yaml::read(tree, &file)?;
    let mut pins = BTreeMap::new();
    for (name, entry) in lock.get("develop").entries().chain(lock.get("default").entries()) {
        let text = |key| entry.get(key).text();
        let address = text("git").map(|url| pip::git_address(url, text("ref"), text("subdirectory")));
        let tail = address.or_else(|| text("version").map(str::to_owned));
        if let Some(pin) = tail.and_then(|tail| pip::requirement(&format!("{name}{tail}")).ok()) {
            pins.insert(pin.name().clone(), Source::new(&file, entry.line).cite(pin));
        }
    }
    Some(CommittedLock { file, requires_python: None, pins: pins.into_values().collect() })
}
