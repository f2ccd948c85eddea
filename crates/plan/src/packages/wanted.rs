//! Everything that is to be installed, as it accumulates from one source after another.

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::evidence::Package;
use envbuild_model::plan::{Packages, Want};
use envbuild_model::{Cited, INSTALLERS, Name, Origin, Reasoned, Requirement};

use super::ranges::{compatible, public};
use super::siblings;
use super::table::TABLE;
use crate::Context;
use crate::notes::Notes;

/// How many ranges are kept for one distribution, since each is compared with every other.
pub(super) const MOST_RANGES: usize = 16;

pub(crate) struct Wanted<'a> {
    pub context: Context<'a>,
    /// The folders to install, by their place among the evidence's packages, with the extras left to their metadata.
    pub projects: BTreeMap<usize, BTreeSet<Name>>,
    pub system: Vec<Reasoned<String>>,
    pub conda: Vec<Reasoned<String>>,
    pub(super) constraints: BTreeMap<Name, Vec<Reasoned<Requirement>>>,
    /// What the projects' metadata will require.
    pub(super) through_metadata: Vec<Cited<Requirement>>,
    /// Tools that were named and are left out.
    pub(super) tooling: Vec<Cited<Requirement>>,
    /// Files, extras and groups already taken, since they may refer to each other.
    pub(super) taken: BTreeSet<String>,
    /// How many extras lead to the one being taken.
    pub(super) depth: usize,
    wants: Vec<Want>,
    /// Whatever is wanted or comes through metadata, with its places in `wants`.
    names: BTreeMap<Name, Vec<usize>>,
}

impl<'a> Wanted<'a> {
    pub fn new(context: Context<'a>) -> Self {
        Self {
            context,
            projects: BTreeMap::new(),
            system: Vec::new(),
            conda: Vec::new(),
            constraints: BTreeMap::new(),
            through_metadata: Vec::new(),
            tooling: Vec::new(),
            taken: BTreeSet::new(),
            depth: 0,
            wants: Vec::new(),
            names: BTreeMap::new(),
        }
    }

    /// The place of the checkout's package of that name, unless a release stands in for it.
    pub(super) fn own(&self, name: &Name) -> Option<usize> {
        let named = |package: &Package| package.name.as_ref().is_some_and(|own| own.value == *name);
        let evidence = self.context.evidence;
        evidence.packages.iter().position(named).filter(|&place| siblings::obstacle(evidence, place).is_none())
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.wants.iter().map(|want| &want.requirement).chain(self.through_metadata.iter().map(|cited| &cited.value))
    }

    /// How many distributions are asked for, plumbing aside.
    pub fn weight(&self) -> usize {
        self.names.keys().filter(|name| !TABLE.plumbing.has(name.as_str())).count()
    }

    /// Whether anything is asked for beyond the projects themselves and the installers.
    pub fn adds_to_project(&self) -> bool {
        self.wants.iter().any(|want| !INSTALLERS.contains(&want.requirement.name().as_str()))
            || self.projects.values().any(|extras| !extras.is_empty())
    }

    pub fn has(&self, name: &Name) -> bool {
        self.names.contains_key(name) || self.own(name).is_some_and(|place| self.projects.contains_key(&place))
    }

    /// Whether a distribution, one that brings it, or a rival for its module is there already.
    pub(super) fn provides(&self, name: &Name) -> bool {
        let rivals = TABLE.rivals.iter().filter(|rivals| rivals.has(name.as_str())).flat_map(|rivals| rivals.iter());
        let bringers = TABLE.brings.iter().filter(|(_, brought)| brought.has(name.as_str()));
        self.has(name) || rivals.chain(bringers.map(|(by, _)| by.as_str())).any(|other| self.has(&Name::new(other)))
    }

    pub(super) fn expect_from_metadata(&mut self, requirement: &Cited<Requirement>) {
        self.names.entry(requirement.value.name().clone()).or_default();
        self.through_metadata.push(requirement.clone());
    }

    /// Adds a want. Of two that exclude each other the later wins, as it does when pip runs twice.
    pub fn want(&mut self, requirement: &Requirement, origin: Origin, notes: &mut Notes) {
        let requirement = public(requirement);
        let places = self.names.entry(requirement.name().clone()).or_default();
        let says_nothing_new = |old: &Requirement| *old == requirement || requirement == Requirement::named(old.name());
        if places.iter().any(|&place| says_nothing_new(&self.wants[place].requirement)) {
            return;
        }
        if places.len() >= MOST_RANGES {
            if let Origin::File(at) = &origin
                && self.taken.insert(format!("ranges {}", requirement.name()))
            {
                notes.warn(at, format!("only the first {MOST_RANGES} ranges of {} count", requirement.name()));
            }
            return;
        }
        for &place in places.iter() {
            let old = &mut self.wants[place];
            let clash = !compatible(&old.requirement, &requirement);
            if clash {
                let (was, by) = (&old.requirement, &old.origin);
                notes.conflict(format!("{by} asks for {was}, but {origin} for {requirement}: the latter wins"));
            }
            if clash || old.requirement == Requirement::named(requirement.name()) {
                *old = Want { requirement, origin, optional: old.optional };
                return;
            }
        }
        places.push(self.wants.len());
        self.wants.push(Want { requirement, origin, optional: true });
    }

    /// Adds a distribution without which no test runs.
    pub fn need(&mut self, name: &Name, origin: Origin, notes: &mut Notes) {
        if let Some(place) = self.own(name) {
            return self.add_project(place, &[], notes);
        }
        self.want(&Requirement::named(name), origin, notes);
        self.insist(name);
    }

    /// Marks the wants of a distribution as not to be dropped.
    pub(super) fn insist(&mut self, name: &Name) {
        for &place in self.names.get(name).into_iter().flatten() {
            self.wants[place].optional = false;
        }
    }

    pub fn add_system(&mut self, package: String, origin: Origin) {
        if self.system.iter().all(|known| known.value != package) {
            self.system.push(origin.decides(package));
        }
    }

    /// The final list, in which the project's own requirements outrank whatever contradicts them.
    pub fn finish(mut self, notes: &mut Notes) -> Packages {
        let pins = super::lock::pins(&self, notes);
        for own in &self.through_metadata {
            for &place in self.names.get(own.value.name()).into_iter().flatten() {
                let Want { requirement, origin, .. } = &mut self.wants[place];
                if !compatible(requirement, &own.value) {
                    let (at, required) = (&own.at, &own.value);
                    notes
                        .conflict(format!("{origin} asks for {requirement}, but {at} for {required}: the latter wins"));
                    *requirement = Requirement::named(required.name());
                }
            }
        }
        for required in
            self.wants.iter().map(|want| &want.requirement).chain(self.through_metadata.iter().map(|own| &own.value))
        {
            let Some(limits) = self.constraints.get_mut(required.name()) else { continue };
            for limit in limits.extract_if(.., |limit| !compatible(&limit.value, required)) {
                notes.conflict(format!(
                    "{} allows only {}, but {required} is required: the latter wins",
                    limit.origin, limit.value
                ));
            }
        }
        let Self { wants, constraints, system, conda, .. } = self;
        let constraints = constraints.into_values().flatten().collect();
        Packages { wants, constraints, pins, system, conda, ..Packages::default() }
    }
}
