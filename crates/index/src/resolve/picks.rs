//! From the versions that uv chose to real files and requirements.

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::lock::Artifact;
use envbuild_model::{Context, Name, Result, Version};
use futures_util::future::try_join_all;

use super::Pick;
use super::shelf::{Offer, Shelf, Standing};
use super::view::{Versions, View};

pub async fn collect(view: &View, versions: &Versions) -> Result<Vec<Pick>> {
    let extras = extras_in_use(view, versions);
    let remote = versions.iter().filter(|(name, _)| view.local(name).is_none());
    try_join_all(remote.map(|(name, version)| pick(view, name, version, extras.get(name)))).await
}

async fn pick(view: &View, name: &Name, version: &Version, extras: Option<&BTreeSet<Name>>) -> Result<Pick> {
    let shelf = view.shelf(name).await?;
    let offer = shelf.offer(version).ok_or("it was not offered").doing(|| format!("take {name} {version} from uv"))?;
    let needs = view.needs(name, &shelf, offer).await;
    if let Some(error) = &needs.error {
        return Err(error.clone());
    }
    let extras: Vec<Name> = extras.into_iter().flatten().cloned().collect();
    let (mut requires, mut distinct) = (view.applicable(&needs.requires, &extras), BTreeSet::new());
    requires.retain(|needed| distinct.insert(needed.clone()));
    let is_newer = |it: &&Offer| it.standing == Standing::Ordinary && it.version > *version;
    let newest = shelf.offers.iter().rev().filter(is_newer).find(|it| view.seen().shows(name, it));
    Ok(Pick {
        name: name.clone(),
        version: offer.version.clone(),
        artifact: Artifact::File { file: offer.file.name.clone(), sha256: view.index.sha256(&offer.file).await? },
        released: offer.released,
        requires,
        guessed: needs.guessed,
        wheels_for: offer.wheels_for.clone(),
        held_back: newest.map(|newest| newest.version.clone()),
        doubt: doubt(view, name, &shelf, offer),
    })
}

fn extras_in_use(view: &View, versions: &Versions) -> BTreeMap<Name, BTreeSet<Name>> {
    let seen = view.seen();
    let (mut in_use, mut pending) = (BTreeMap::<Name, BTreeSet<Name>>::new(), view.query.requirements.clone());
    while let Some(wanted) = pending.pop() {
        let name = wanted.name();
        if in_use.get(name).is_some_and(|known| wanted.extras().iter().all(|extra| known.contains(extra))) {
            continue;
        }
        in_use.entry(name.clone()).or_default().extend(wanted.extras().iter().cloned());
        let picked = || Some(&seen.releases.get(&(name.clone(), versions.get(name)?.clone()))?.requires);
        if let Some(requires) = view.local(name).map(|project| &project.requires).or_else(picked) {
            pending.extend(view.applicable(requires, wanted.extras()));
        }
    }
    in_use
}

/// A pick is in doubt if it stands in for a lost release, or if a newer one fell for want of a lost project.
fn doubt(view: &View, name: &Name, shelf: &Shelf, offer: &Offer) -> Option<String> {
    if !shelf.existed() {
        return Some(format!("the index has no {name} from before {}", offer.released.date_naive()));
    }
    let seen = view.seen();
    let newer = seen.releases.range((name.clone(), offer.version.clone())..).skip(1);
    let lost = newer.take_while(|((other, _), _)| other == name).filter_map(|((_, version), needs)| {
        let is_lost = |needed: &Name| seen.shelves.get(needed).is_some_and(|shelf| shelf.releases.is_empty());
        let needed = view.applicable(&needs.requires, &[]).into_iter().find(|needed| is_lost(needed.name()))?;
        Some(format!("{name} {version} was passed over: it needs {}, which is gone from the index", needed.name()))
    });
    lost.last()
}
