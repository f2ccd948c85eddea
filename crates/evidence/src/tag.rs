//! The nearest ancestor tag that reads as a version.

use std::collections::{BTreeMap, BinaryHeap, HashSet};

use envbuild_model::Version;
use git2::{ObjectType, Oid, Repository};

/// How many commits are visited where the build needs the tag, and where it is only shown.
pub const FAR: usize = 20_000;
pub const NEAR: usize = 100;

/// Walks back from the commit, newest first. Of several tags on one commit, the highest version wins.
pub fn nearest(repo: &Repository, commit: Oid, limit: usize) -> Option<String> {
    let mut tags = version_tags(repo).filter(|tags| !tags.is_empty())?;
    let mut seen = HashSet::from([commit]);
    let mut queue = BinaryHeap::from([(0, commit)]);
    for _ in 0..limit {
        let (_, id) = queue.pop()?;
        if let Some((_, name)) = tags.remove(&id) {
            return Some(name);
        }
        // A shallow clone lacks some parents.
        let parents = repo.find_commit(id).ok()?.parent_ids().filter(|parent| seen.insert(*parent)).collect::<Vec<_>>();
        queue.extend(parents.into_iter().filter_map(|id| Some((repo.find_commit(id).ok()?.time().seconds(), id))));
    }
    None
}

fn version_tags(repo: &Repository) -> Option<BTreeMap<Oid, (Version, String)>> {
    let mut tags = BTreeMap::new();
    for reference in repo.references_glob("refs/tags/*").ok()?.flatten() {
        let Ok(name) = reference.shorthand() else { continue };
        let Some(tag) = version_of(name).map(|version| (version, name.to_owned())) else { continue };
        let peeled = reference.target_peel().or_else(|| Some(reference.peel(ObjectType::Commit).ok()?.id()));
        if let Some(id) = peeled.filter(|id| tags.get(id).is_none_or(|known| *known < tag)) {
            tags.insert(id, tag);
        }
    }
    Some(tags)
}

/// `1.2`, `v1.2rc1` or `name-1.2`.
pub fn version_of(tag: &str) -> Option<Version> {
    let text = tag.trim_start_matches(|c: char| !c.is_ascii_digit());
    text.contains('.').then(|| text.parse().ok())?
}
