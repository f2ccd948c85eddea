//! A failed attempt, and the questions that remedies ask of it.

use envbuild_model::evidence::Evidence;
use envbuild_model::lock::Lock;
use envbuild_model::plan::{Plan, Project};
use envbuild_model::repair::{Edit, Failure, Repair, Stage};
use envbuild_model::{Date, Minor, Name, Requirement, Version};
use envbuild_plan::knowledge::distribution_for;

use crate::tables::MODULES;

/// A plan that did not give a ready environment.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub evidence: &'a Evidence,
    pub plan: &'a Plan,
    /// Absent where the attempt failed before it had one.
    pub lock: Option<&'a Lock>,
    pub failure: &'a Failure,
    /// The repairs that were tried, whether or not they helped.
    pub done: &'a [Repair],
}

impl<'a> Attempt<'a> {
    pub(crate) fn python(&self) -> Minor {
        self.plan.python.chosen
    }

    /// The date at which a distribution is seen.
    pub(crate) fn date_of(&self, name: &Name) -> Date {
        self.plan.packages.dates.get(name).map_or(self.plan.as_of, |date| date.value)
    }

    pub(crate) fn edits(&self) -> impl Iterator<Item = &'a Edit> + use<'a> {
        self.done.iter().map(|repair| &repair.edit)
    }

    pub(crate) fn is_build(&self) -> bool {
        matches!(self.failure.stage, Stage::Dependency(_) | Stage::Build(_))
    }

    /// The dependency whose build failed.
    pub(crate) fn building(&self) -> Option<Name> {
        match &self.failure.stage {
            Stage::Dependency(chain) => chain.first().map(|pin| pin.name().clone()),
            _ => None,
        }
    }

    /// The folder of the checkout whose build failed.
    pub(crate) fn project(&self) -> Option<&'a Project> {
        let Stage::Build(dir) = &self.failure.stage else { return None };
        self.plan.setup.projects.iter().find(|project| project.dir == *dir)
    }

    /// Adds requirements where the failure was: to the build, or to the environment.
    pub(crate) fn require(&self, requires: Vec<Requirement>) -> Edit {
        if self.is_build() { Edit::BuildRequires { of: self.building(), requires } } else { Edit::Add(requires) }
    }

    pub(crate) fn locked(&self, name: &Name) -> Option<&'a Version> {
        self.lock?.packages.iter().find(|package| package.name == *name).map(|package| &package.version)
    }

    /// Whether the checkout itself holds a distribution of this name.
    pub(crate) fn is_own(&self, name: &Name) -> bool {
        self.evidence.packages.iter().filter_map(|package| package.name.as_ref()).any(|own| own.value == *name)
    }

    /// Whether a module belongs to a project that is already importable.
    pub(crate) fn is_own_module(&self, module: &str) -> bool {
        self.plan.setup.projects.iter().flat_map(|project| &project.modules).any(|own| is_within(module, own))
    }

    /// The distribution that the curated tables give for a module.
    pub(crate) fn curated(&self, module: &str) -> Option<Name> {
        let carrier = MODULES.carried_by.get(top_of(module)).map(|name| Name::new(name));
        carrier.or_else(|| distribution_for(module, self.python(), self.plan.as_of))
    }

    /// The locked distribution that a module is part of.
    pub(crate) fn owner(&self, module: &str) -> Option<Name> {
        let names = || self.lock.into_iter().flat_map(|lock| &lock.packages).map(|package| &package.name);
        let curated = self.curated(module).filter(|name| self.locked(name).is_some());
        curated.or_else(|| names().find(|name| is_named_after(name, top_of(module))).cloned())
    }

    /// Whether the checkout's code cannot do without a distribution.
    pub(crate) fn is_imported(&self, name: &Name) -> bool {
        let outright = self.evidence.code.imports.iter().filter(|import| !import.value.optional);
        outright
            .map(|import| import.value.module.as_str())
            .any(|module| is_named_after(name, top_of(module)) || self.curated(module).as_ref() == Some(name))
    }
}

pub(crate) fn top_of(module: &str) -> &str {
    module.split('.').next().unwrap_or(module)
}

/// Whether `module` is `package` or lies in it.
pub(crate) fn is_within(module: &str, package: &str) -> bool {
    module.strip_prefix(package).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Whether a distribution's name is a module's, but for a usual affix.
pub(crate) fn is_named_after(name: &Name, module: &str) -> bool {
    let module = Name::new(module.trim_start_matches('_'));
    let (name, module) = (name.as_str(), module.as_str());
    name == module
        || name.strip_suffix(module).is_some_and(|prefix| MODULES.prefixes.has(prefix))
        || name.strip_prefix(module).is_some_and(|suffix| MODULES.suffixes.has(suffix))
}
