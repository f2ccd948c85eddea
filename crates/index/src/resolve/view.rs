//! The index as one query sees it, and a record of what the resolver looked at.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use envbuild_model::{Error, Name, Requirement, Result, Specifiers, Version};
use futures_util::StreamExt;
use futures_util::future::try_join_all;
use futures_util::stream::FuturesUnordered;
use tokio::sync::{OnceCell, Semaphore};

use super::Query;
use super::shelf::{Offer, Shelf};
use crate::Metadata;
use crate::simple::Index;

const REQUESTS_AT_ONCE: usize = 32;

pub type Versions = BTreeMap<Name, Version>;

pub struct View {
    pub index: Index,
    /// Without the entries whose markers do not hold.
    pub query: Query,
    pub python: Version,
    /// What the repository itself says about each project.
    direct: BTreeMap<Name, Vec<Requirement>>,
    shelves: Once<Name, Result<Arc<Shelf>>>,
    needs: Once<(Name, Version), Arc<Needs>>,
    requests: Semaphore,
    seen: Mutex<Seen>,
}

/// What one release needs.
#[derive(Default)]
pub struct Needs {
    pub requires: Vec<Requirement>,
    pub guessed: bool,
    /// Its own metadata excludes the interpreter, though the index's page did not say so.
    pub unfit: bool,
    /// Why this is unknown. It matters only if the release is picked, since uv also reads ahead.
    pub error: Option<Error>,
}

#[derive(Default)]
pub struct Seen {
    pub shelves: BTreeMap<Name, Arc<Shelf>>,
    pub releases: BTreeMap<(Name, Version), Arc<Needs>>,
    /// Why a page could not be served.
    pub error: Option<Error>,
    /// Releases that are now shown or hidden, whatever their shelf says.
    revised: BTreeMap<(Name, Version), bool>,
}

/// Values that are each made once, by whoever asks first.
struct Once<K, V>(Mutex<BTreeMap<K, Arc<OnceCell<V>>>>);

impl<K: Ord, V: Clone> Once<K, V> {
    async fn get(&self, key: K, make: impl Future<Output = V>) -> V {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(|| make).await.clone()
    }
}

impl View {
    pub fn new(index: Index, query: &Query) -> Result<Self> {
        let python = query.python_version.parse().map_err(|why| Error::input(why, "name a Python such as 3.7.12"))?;
        let mut query = query.clone();
        for list in [&mut query.requirements, &mut query.constraints, &mut query.overrides, &mut query.pins] {
            list.retain(|requirement| requirement.applies_on(&python, &[]));
        }
        query.requirements.extend(query.local.iter().map(|project| Requirement::named(&project.name)));
        let mut direct: BTreeMap<Name, Vec<Requirement>> = BTreeMap::new();
        let of_local = query.local.iter().flat_map(|project| &project.requires);
        let of_local = of_local.filter(|needed| needed.applies_on(&python, &extras_in_marker(needed)));
        let given = [&query.requirements, &query.constraints, &query.overrides, &query.pins].into_iter().flatten();
        for requirement in given.chain(of_local) {
            direct.entry(requirement.name().clone()).or_default().push(requirement.clone());
        }
        let (shelves, needs) = (Once(Mutex::default()), Once(Mutex::default()));
        let requests = Semaphore::new(REQUESTS_AT_ONCE);
        Ok(Self { index, query, python, direct, shelves, needs, requests, seen: Mutex::default() })
    }

    pub fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn local(&self, name: &Name) -> Option<&Metadata> {
        self.query.local.iter().find(|project| project.name == *name)
    }

    /// The range that counts for a requirement: its own, unless it is overridden.
    pub fn range<'a>(&'a self, requirement: &'a Requirement) -> &'a Specifiers {
        self.query.overrides.iter().rfind(|it| it.name() == requirement.name()).unwrap_or(requirement).specifiers()
    }

    pub fn applicable(&self, requires: &[Requirement], extras: &[Name]) -> Vec<Requirement> {
        let applies = |needed: &&Requirement| needed.applies_on(&self.python, extras);
        requires.iter().filter(applies).map(Requirement::without_marker).collect()
    }

    pub async fn shelf(&self, name: &Name) -> Result<Arc<Shelf>> {
        let make = async {
            let _turn = self.requests.acquire().await;
            let date = self.query.dates.get(name).copied().unwrap_or(self.query.as_of);
            let direct = self.direct.get(name).map_or(&[][..], Vec::as_slice);
            Ok(Arc::new(Shelf::new(
                self.index.history(name, date).await?,
                self.query.python,
                &self.python,
                date,
                direct,
            )))
        };
        self.shelves.get(name.clone(), make).await
    }

    pub async fn needs(&self, name: &Name, shelf: &Shelf, offer: &Offer) -> Arc<Needs> {
        // A build may report another version than its file does, as when it appends the day's date.
        let is_renamed = |built: &Version| built.release() == offer.version.release() && shelf.offer(built).is_none();
        let built = || self.query.built.iter().filter(|built| built.name == *name && !offer.file.is_wheel());
        let built =
            built().find(|it| it.version == offer.version).or_else(|| built().find(|it| is_renamed(&it.version)));
        let make = async {
            if let Some(built) = built {
                return Needs { requires: built.requires.clone(), ..Needs::default() };
            }
            self.declared(name, offer).await.unwrap_or_else(|error| Needs { error: Some(error), ..Needs::default() })
        };
        self.needs.get((name.clone(), offer.version.clone()), async { Arc::new(make.await) }).await
    }

    async fn declared(&self, name: &Name, offer: &Offer) -> Result<Needs> {
        let turn = self.requests.acquire().await;
        let declared = self.index.declared(name, &offer.file).await?;
        drop(turn);
        let (mut requires, guessed) = (declared.requires, !offer.file.is_wheel());
        if guessed {
            // What the author's own platform needed must not rule the release out before its build has spoken.
            let mut possible = try_join_all(requires.iter().map(|it| self.is_possible(it))).await?.into_iter();
            requires.retain(|_| possible.next() == Some(true));
        }
        let unfit = declared.requires_python.is_some_and(|range| !range.contains(&self.python));
        Ok(Needs { requires, guessed, unfit, error: None })
    }

    async fn is_possible(&self, needed: &Requirement) -> Result<bool> {
        if self.local(needed.name()).is_some() || !needed.applies_on(&self.python, &[]) {
            return Ok(true);
        }
        Ok(self.shelf(needed.name()).await?.offers.iter().any(|offer| self.range(needed).contains(&offer.version)))
    }

    /// Walks the likely solution ahead of uv, which decides one project at a time.
    pub async fn prefetch(self: Arc<Self>) {
        let (mut walking, mut visited) = (FuturesUnordered::new(), BTreeSet::new());
        let mut found = Some(self.query.requirements.clone());
        while let Some(requirements) = found {
            let new = requirements.into_iter().filter(|it| visited.insert((it.name().clone(), it.extras().to_vec())));
            walking.extend(new.map(|requirement| self.likely_needs(requirement)));
            found = walking.next().await.map(Option::unwrap_or_default);
        }
    }

    async fn likely_needs(&self, wanted: Requirement) -> Option<Vec<Requirement>> {
        if let Some(project) = self.local(wanted.name()) {
            return Some(self.applicable(&project.requires, wanted.extras()));
        }
        let shelf = self.shelf(wanted.name()).await.ok()?;
        let limits = || self.direct.get(wanted.name()).into_iter().flatten().chain([&wanted]);
        let suits = |offer: &&Offer| offer.shown && limits().all(|limit| self.range(limit).contains(&offer.version));
        let needs = self.needs(wanted.name(), &shelf, shelf.offers.iter().rfind(suits)?).await;
        Some(self.applicable(&needs.requires, wanted.extras()))
    }

    /// Shows what the releases that uv tried have asked for by name, and hides those that proved unfit.
    /// Says whether that is reason to solve again.
    pub fn revise(&self, solution: Option<&Versions>) -> bool {
        let seen = &mut *self.seen();
        let was_tried = |(name, version): &(Name, Version)| {
            solution.is_none_or(|picked| picked.get(name).is_some_and(|picked| version >= picked))
        };
        let mut changes = Vec::new();
        for (release, needs) in seen.releases.iter().filter(|(release, _)| was_tried(release)) {
            if needs.unfit {
                changes.push((release.clone(), false));
                continue;
            }
            for needed in needs.requires.iter().filter(|it| it.applies_on(&self.python, &extras_in_marker(it))) {
                let Some(shelf) = seen.shelves.get(needed.name()) else { continue };
                let (range, moved) = (self.range(needed), self.query.dates.get(&release.0).copied());
                let unveiled = shelf.unveiled_by(range).into_iter().chain(shelf.stand_in(range, moved));
                let hidden = unveiled.map(|index| &shelf.offers[index]).filter(|offer| !offer.shown);
                changes.extend(hidden.map(|offer| ((needed.name().clone(), offer.version.clone()), true)));
            }
        }
        changes.retain(|(release, show)| seen.revised.get(release).is_none_or(|shown| *shown && !show));
        let again = changes.iter().any(|(_, show)| *show || solution.is_none());
        seen.revised.extend(changes);
        again
    }
}

impl Seen {
    pub fn shows(&self, name: &Name, offer: &Offer) -> bool {
        self.revised.get(&(name.clone(), offer.version.clone())).copied().unwrap_or(offer.shown)
    }
}

/// The extras that a marker might ask for. Old metadata does not list its extras, so the quoted words stand in.
pub fn extras_in_marker(requirement: &Requirement) -> Vec<Name> {
    let marker = requirement.marker().filter(|marker| marker.contains("extra")).unwrap_or_default();
    let quoted = marker.split(['"', '\'']).skip(1).step_by(2);
    quoted.filter_map(|word| word.parse().ok()).collect::<BTreeSet<Name>>().into_iter().collect()
}
