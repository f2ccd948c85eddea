//! Building a checkout's projects again once a patch has touched their sources.

use envbuild_checkout::Oid;
use envbuild_index::Query;
use envbuild_model::lock::{Lock, Package};
use envbuild_model::record::Record;
use envbuild_model::{Error, Requirement, Result};

use crate::lock::Locked;
use crate::{Engine, Environment, Part, Progress, Step, Task};

pub struct Patched<'a> {
    /// What the patch changed in the checkout, and the paths of the files that it wrote.
    pub changes: Part,
    pub written: &'a [String],
    /// What may be installed, should the patched projects require it.
    pub extra_wheels: &'a [Requirement],
}

pub struct Rebuilt {
    pub environment: Environment,
    /// The extra wheels that were installed, with their own requirements.
    pub added: Vec<Requirement>,
    /// What the patched projects newly require and the environment does not have.
    pub lacking: Vec<Requirement>,
}

impl Engine {
    /// A record's environment with its projects built from a patched checkout, by the tools of its lock.
    pub fn rebuild(&self, record: &Record, patched: &Patched, progress: &dyn Progress) -> Result<Rebuilt> {
        self.replaying(record, progress, |task, locked| task.rebuild(locked, patched))
    }
}

impl Task<'_> {
    fn rebuild(&self, mut locked: Locked, patched: &Patched) -> Step<Rebuilt> {
        let before = self.unmet(&locked)?;
        let tree = &mut locked.tree;
        tree.parts.insert(0, patched.changes.clone());
        tree.files.extend(patched.written.iter().map(|path| (path.clone(), Oid::ZERO_SHA1)));
        tree.patch = Some(patched.changes.layer.name().to_owned());

        let is_named = |required: &Requirement| patched.extra_wheels.iter().any(|it| it.name() == required.name());
        let new = self.unmet(&locked)?.into_iter().filter(|required| !before.contains(required));
        let (named, lacking): (Vec<_>, _) = new.partition(is_named);
        let wheels = self.wheels_for(&locked, &named, patched.extra_wheels)?;
        let added = wheels.iter().map(|wheel| Requirement::pin(&wheel.name, &wheel.version)).collect();
        locked.lock.packages.retain(|package| wheels.iter().all(|wheel| wheel.name != package.name));
        locked.lock.packages.extend(wheels);
        Ok(Rebuilt { environment: self.provision(&locked)?.environment, added, lacking })
    }

    /// The projects' requirements that no locked package meets.
    fn unmet(&self, Locked { lock, ground, tree, .. }: &Locked) -> Step<Vec<Requirement>> {
        let built = self.projects(lock, ground, tree)?;
        let built = built.iter().map(|project| project.metadata()).collect::<Result<Vec<_>>>()?;
        let is_met = |required: &Requirement| {
            let meets = |it: &Package| it.name == *required.name() && required.specifiers().contains(&it.version);
            lock.packages.iter().any(meets) || built.iter().any(|project| project.name == *required.name())
        };
        let required = built.iter().flat_map(|project| &project.requires).filter(|it| it.applies(lock.python, &[]));
        Ok(required.filter(|required| !is_met(required)).map(Requirement::without_marker).collect())
    }

    /// The wheels that meet `required` as of the lock's date, less what is installed already.
    fn wheels_for(&self, locked: &Locked, required: &[Requirement], limits: &[Requirement]) -> Result<Vec<Package>> {
        if required.is_empty() {
            return Ok(Vec::new());
        }
        let Lock { python, as_of, packages, .. } = &locked.lock;
        let query = Query {
            requirements: required.to_vec(),
            constraints: limits.to_vec(),
            pins: packages.iter().map(|package| Requirement::pin(&package.name, &package.version)).collect(),
            ..Query::new(*python, &locked.ground.version, *as_of)
        };
        let refused = |cause| Error::input(cause, "give `--extra-wheel` a release that had a wheel on the row's date");
        let mut picks = self.engine.sources.resolve(&query)?.map_err(|unsolvable| refused(unsolvable.message))?;
        picks.retain(|pick| !packages.iter().any(|it| (&it.name, &it.version) == (&pick.name, &pick.version)));
        if let Some(source) = picks.iter().find(|pick| !pick.artifact.is_wheel()) {
            return Err(refused(format!("{} {} has no wheel for Python {python}", source.name, source.version)));
        }
        Ok(picks.iter().map(|pick| crate::lock::bare(&pick.name, &pick.version, &pick.artifact)).collect())
    }
}
