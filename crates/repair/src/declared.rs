//! What the repository and the plan say about a distribution.

use envbuild_model::evidence::Install;
use envbuild_model::plan::Plan;
use envbuild_model::repair::Edit;
use envbuild_model::{Name, Origin, Requirement};

use crate::Attempt;

/// A larger extra brings too much that nobody asked for.
const MAX_EXTRA: usize = 6;

/// Whether a spec decided this distribution's version.
pub(crate) fn is_fixed_by_spec(plan: &Plan, name: &Name) -> bool {
    let packages = &plan.packages;
    let wants = packages.wants.iter().map(|want| (&want.requirement, &want.origin));
    let limits = [&packages.constraints, &packages.pins, &packages.overrides].into_iter().flatten();
    wants.chain(limits.map(|limit| (&limit.value, &limit.origin))).any(|(requirement, origin)| {
        requirement.name() == name && is_limited(requirement) && matches!(origin, Origin::Spec(_))
    })
}

pub(crate) fn is_limited(requirement: &Requirement) -> bool {
    !requirement.specifiers().is_empty() || requirement.url().is_some()
}

impl<'a> Attempt<'a> {
    fn applies(&self, requirement: &Requirement) -> bool {
        requirement.applies(self.python(), &[])
    }

    /// What the metadata of the built projects requires outright.
    pub(crate) fn own_requirements(&self) -> impl Iterator<Item = &'a Requirement> {
        let built = self.plan.setup.projects.iter().filter(|project| project.build.is_some());
        built.flat_map(|project| self.evidence.outright(project)).filter(|requirement| self.applies(requirement))
    }

    /// The requirements on a distribution that resolution starts from, the project's own first.
    pub(crate) fn roots(&self, name: &Name) -> Vec<&'a Requirement> {
        let extras = self.plan.setup.projects.iter().flat_map(|project| self.evidence.of_extras(project));
        let wants = self.plan.packages.wants.iter().map(|want| &want.requirement);
        let all = self.own_requirements().chain(wants).chain(extras);
        all.filter(|requirement| requirement.name() == name && self.applies(requirement)).collect()
    }

    /// Whether the plan asks for a distribution and may stop doing so.
    pub(crate) fn is_optional(&self, name: &Name) -> bool {
        let mut wants = self.plan.packages.wants.iter().filter(|want| want.requirement.name() == name);
        !self.roots(name).is_empty()
            && wants.all(|want| want.optional && !matches!(want.origin, Origin::Spec(_)))
            && self.own_requirements().all(|requirement| requirement.name() != name)
    }

    /// The first requirement that the repository states anywhere on a distribution that `fits`.
    pub(crate) fn stated(&self, fits: impl Fn(&Name) -> bool) -> Option<Requirement> {
        let evidence = self.evidence;
        let of_packages = evidence.packages.iter().flat_map(|package| {
            let sets = package.extras.values().chain(package.groups.values()).chain(&package.build_requires);
            package.requires.iter().chain(sets.flatten()).chain(&package.setup_requires).map(|cited| &cited.value)
        });
        let files = evidence.requirement_files.values().map(|file| &file.installs);
        let jobs = evidence.jobs.iter().map(|job| &job.installs);
        let installs = files.chain(jobs).chain(evidence.conda_files.values().map(|file| &file.installs)).flatten();
        let installed = installs.filter_map(|install| match &install.value {
            Install::Requirement(requirement) => Some(requirement),
            _ => None,
        });
        let locked = evidence.locks.iter().flat_map(|lock| &lock.pins).map(|cited| &cited.value);
        let mut all = of_packages.chain(installed).chain(locked);
        all.find(|it| fits(it.name()) && !self.is_own(it.name()) && self.applies(it)).map(Requirement::without_marker)
    }

    /// A requirement on a distribution, as the plan or else the repository words it.
    pub(crate) fn as_stated(&self, name: &Name) -> Requirement {
        let planned = self.roots(name).first().map(|root| root.without_marker());
        planned.or_else(|| self.stated(|other| other == name)).unwrap_or_else(|| Requirement::named(name))
    }

    /// The smallest extra that holds all of these. What stands beside them there is likely to be missed next.
    pub(crate) fn extra_with(&self, missing: &[Requirement]) -> Option<Edit> {
        let built = self.plan.setup.projects.iter().filter(|project| project.build.is_some());
        let packages = built.filter_map(|project| self.evidence.package_in(&project.dir));
        let extras = packages.flat_map(|package| package.extras.iter().map(move |extra| (package, extra)));
        let (package, (extra, _)) = extras
            .filter(|(_, (extra, listed))| listed.len() <= MAX_EXTRA && !extra.as_str().starts_with("doc"))
            .filter(|(_, (_, listed))| missing.iter().all(|one| listed.iter().any(|it| it.value.name() == one.name())))
            .min_by_key(|(_, (_, listed))| listed.len())?;
        Some(Edit::Extra { dir: package.dir.clone(), extra: extra.clone() })
    }
}
