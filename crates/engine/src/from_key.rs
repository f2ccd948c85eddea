//! Replaying a key. The planner never sees one: its finished plan is overruled here.

use std::collections::BTreeMap;

use envbuild_keys::Key;
use envbuild_model::plan::{Plan, Want};
use envbuild_model::{Date, Fault, Minor, Name, Origin, Requirement, Result, Version};
use envbuild_store::parallel;
use serde::Serialize;

use crate::Engine;

/// How many pages of the index are awaited at once.
pub(crate) const LOOKUPS: usize = 8;

/// As much of a key as the package sources can give.
#[derive(Clone, Debug, Serialize)]
pub struct FromKey {
    pub(crate) name: String,
    pub(crate) date: Option<Date>,
    pub(crate) minor: Option<Minor>,
    /// The key's exact interpreter, if conda-forge has it.
    python: Option<String>,
    /// Each version with the date of its release.
    releases: BTreeMap<Name, (Version, Date)>,
    /// Distributions that the key has, or may have, at a version that it does not give.
    open: Vec<Name>,
    /// What cannot be replayed.
    pub(crate) notes: Vec<String>,
}

impl Engine {
    /// The date of a release, unless the index lacks it. A local part such as `+cpu` is no other release.
    pub(crate) fn released(&self, name: &Name, version: &Version) -> Result<Option<Date>> {
        let public = version.as_str().split('+').next().and_then(|text| text.parse::<Version>().ok());
        let releases = self.sources.releases(name)?;
        Ok(releases.into_iter().find(|(it, _)| it == version || Some(it) == public.as_ref()).map(|(_, date)| date))
    }

    pub fn key_date(&self, key: &Key) -> Result<Option<Date>> {
        key.date(|name, version| self.released(name, version))
    }

    /// Looks up what `key` names. The record of its replay calls it `name`.
    pub fn look_up(&self, key: &Key, name: &str) -> Result<FromKey> {
        let mut notes = Vec::new();
        let mut python = key.python.clone();
        if let Some(version) = &key.python {
            match self.sources.conda_solve(version, &[]) {
                Err(error) if error.fault == Fault::Build => {
                    notes.push(format!("conda-forge has no Python {version}, so another patch release stands in"));
                    python = None;
                }
                solved => drop(solved?),
            }
        }
        let versions: Vec<_> = key.versions().collect();
        let dates = parallel::map_on(LOOKUPS, &versions, |(name, version)| self.released(name, version))?;
        let mut releases = BTreeMap::new();
        for ((name, version), date) in versions.into_iter().zip(dates) {
            match date {
                Some(date) => drop(releases.insert(name.clone(), (version, date))),
                None => notes.push(format!("the index has no {name} {version}, so it is not replayed")),
            }
        }
        let unversioned = key.distributions.iter().filter(|(_, entry)| entry.version.is_none()).map(|(name, _)| name);
        let open = unversioned.chain(&key.unlisted).cloned().collect();
        Ok(FromKey {
            name: name.to_owned(),
            date: self.key_date(key)?,
            minor: key.minor(),
            python,
            releases,
            open,
            notes,
        })
    }
}

impl FromKey {
    /// Makes `plan` want the key's distributions and no others.
    pub(crate) fn overrule(&self, plan: &mut Plan) {
        let origin = Origin::Flag("--from-key".to_owned());
        let own: Vec<_> = plan.setup.projects.iter().filter_map(|project| project.name.clone()).collect();
        let releases = || self.releases.iter().filter(|(name, _)| !own.contains(name));
        let pins = || releases().map(|(name, (version, _))| Requirement::pin(name, version));
        let packages = &mut plan.packages;
        packages.wants.retain(|want| self.open.contains(want.requirement.name()));
        // One that does not build may be dropped; the audit then shows it as missing.
        packages.wants.extend(pins().map(|requirement| Want { requirement, origin: origin.clone(), optional: true }));
        packages.overrides = pins().map(|pin| origin.decides(pin)).collect();
        (packages.constraints, packages.pins) = Default::default();
        let later = releases().filter(|(_, (_, released))| *released > plan.as_of);
        packages.dates.extend(later.map(|(name, (_, released))| (name.clone(), origin.decides(*released))));
        plan.setup.projects.iter_mut().for_each(|project| project.extras.clear());
        if self.minor == Some(plan.python.chosen) {
            // Each patch release is built against the libraries of its own day.
            plan.packages.conda.retain(|library| !matches!(library.origin, Origin::Default(_)));
            (plan.python.version, plan.python.why) =
                match plan.packages.conda.iter().any(|library| matches!(library.origin, Origin::Spec(_))) {
                    true => (None, "the key has this minor, and the spec's conda packages decide the rest".to_owned()),
                    false => (self.python.clone(), "the key has it".to_owned()),
                };
        }
    }

    /// Takes back what repairs did to the key's versions, or added beside them.
    pub(crate) fn confine(&self, plan: &mut Plan) {
        let origin = Origin::Flag("--from-key".to_owned());
        let packages = &mut plan.packages;
        packages.wants.retain(|want| want.origin == origin || self.open.contains(want.requirement.name()));
        packages.overrides.retain(|forced| forced.origin == origin);
        packages.constraints.retain(|limit| !self.releases.contains_key(limit.value.name()));
        plan.setup.projects.iter_mut().for_each(|project| project.extras.clear());
    }
}
