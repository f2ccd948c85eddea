//! What lies under every package: the root file system and the interpreter.

use std::fs;

use envbuild_index::Metadata;
use envbuild_model::lock::{CondaPackage, Lock, System};
use envbuild_model::plan::Plan;
use envbuild_model::repair::Stage;
use envbuild_model::text::decode;
use envbuild_model::{Error, Minor, Reasoned, Result};
use envbuild_runtime::{lock_system, system_root};
use envbuild_store::{Layer, parallel, sorted_names};
use serde::Serialize;

use crate::{Halt, Part, Step, Task};

/// It is the toolchain too, so it serialises as the part of a build's key that stands for that.
#[derive(Clone, Serialize)]
pub(crate) struct Ground {
    pub python: Minor,
    /// The interpreter's exact version.
    pub version: String,
    pub root: Layer,
    pub interpreter: Layer,
    /// They change far more often than the interpreter, and no build depends on them.
    #[serde(skip)]
    pub zones: Option<Layer>,
    /// What `interpreter` is made of.
    #[serde(skip)]
    conda: Vec<CondaPackage>,
}

impl Ground {
    /// The stack of a prefix with these distributions in it.
    pub fn under(&self, distributions: Layer) -> Vec<Part> {
        [distributions, self.interpreter.clone()].into_iter().chain(self.zones.clone()).map(Part::from).collect()
    }

    pub fn package(&self, name: &str) -> Option<&CondaPackage> {
        self.conda.iter().find(|package| package.name == name)
    }

    /// The Python distributions that came as conda packages. The index is not asked for these.
    pub fn distributions(&self) -> Vec<Metadata> {
        let site = self.interpreter.path().join(self.python.site_packages());
        let read = |name: String| {
            let path = site.join(name);
            let text = [path.join("METADATA"), path.join("PKG-INFO"), path].iter().find_map(|at| fs::read(at).ok())?;
            Metadata::parse(&decode(&text)).ok()
        };
        let names = sorted_names(&site).into_iter();
        names.filter(|name| name.ends_with(".dist-info") || name.ends_with(".egg-info")).filter_map(read).collect()
    }
}

/// The files of a [`Ground`], as a lock lists them.
pub(crate) struct Foundation {
    pub python: Minor,
    pub system: System,
    pub conda: Vec<CondaPackage>,
}

impl Foundation {
    pub fn of(lock: &Lock) -> Self {
        Self { python: lock.python, system: lock.system.clone(), conda: lock.conda.clone() }
    }

    pub fn version(&self) -> Result<&str> {
        let python = self.conda.iter().find(|package| package.name == "python");
        let missing = || Error::input("the lock has no interpreter", "write it again with `envbuild lock`");
        python.map(|package| package.version.as_str()).ok_or_else(missing)
    }
}

impl Task<'_> {
    pub(crate) fn lock_foundation(&self, plan: &Plan) -> Step<Foundation> {
        let names = |list: &[Reasoned<String>]| list.iter().map(|item| item.value.clone()).collect::<Vec<_>>();
        let (python, offline) = (plan.python.chosen, self.engine.settings.access.offline);
        let asked = plan.python.version.clone().unwrap_or_else(|| python.to_string());
        let system = || lock_system(self.engine.executor()?, &names(&plan.packages.system), offline);
        let conda = || {
            let specs = names(&plan.packages.conda);
            let mut packages = self.engine.sources.conda_solve(&asked, &specs)?;
            if !specs.iter().any(|spec| spec.starts_with(CondaPackage::TIME_ZONES))
                && let Some(zones) = self.engine.sources.time_zones(plan.as_of)?
            {
                packages.retain(|package| !package.is_time_zones());
                packages.insert(packages.partition_point(|package| package.name < zones.name), zones);
            }
            Ok(packages)
        };
        let (system, conda) = parallel::both(
            || self.journal.stage("system", "base system", system),
            || self.journal.stage("interpreter", &format!("finding Python {python}"), conda),
        )
        .map_err(|error| Halt::from(error).at(Stage::Interpreter))?;
        Ok(Foundation { python, system, conda })
    }

    pub(crate) fn ground(&self, foundation: &Foundation) -> Step<Ground> {
        let version = foundation.version()?.to_owned();
        let (zones, conda): (Vec<_>, Vec<_>) = foundation.conda.iter().cloned().partition(CondaPackage::is_time_zones);
        let root = || {
            let root = system_root(self.engine.executor()?, &foundation.system, self.engine.settings.access.offline)?;
            Ok((zones.first().map(|package| self.zones(package, &root)).transpose()?, root))
        };
        let interpreter = || self.engine.sources.conda_layer(&conda);
        let ((zones, root), interpreter) = parallel::both(
            || self.journal.stage("system", "system packages", root),
            || self.journal.stage("interpreter", &format!("Python {version}"), interpreter),
        )
        .map_err(|error| Halt::from(error).at(Stage::Interpreter))?;
        Ok(Ground { python: foundation.python, version, root, interpreter, zones, conda })
    }
}
