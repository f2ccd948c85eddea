//! Dependencies that are given by an address: a git repository or an archive.

use envbuild_checkout::{archive_as_git, git_dependency};
use envbuild_index::{Metadata, Query};
use envbuild_model::lock::{Artifact, Package};
use envbuild_model::repair::Stage;
use envbuild_model::{Context, Date, Error, Name, Requirement, Result};

use super::solve::{Solver, bare, names};
use crate::build::{Asking, Unbuilt};
use crate::{Halt, Step};

impl Solver<'_> {
    /// Locks every direct dependency that the query leads to, and makes each a local release of the query.
    pub(super) fn lock_direct(&self, query: &mut Query) -> Step<Vec<Package>> {
        let mut packages = Vec::new();
        while let Some(requirement) = next_direct(query) {
            let locked = self.lock_address(&requirement, query.as_of);
            let (package, metadata) = locked.map_err(|halt| halt.at(Stage::Dependency(vec![requirement.clone()])))?;
            let applies = |required: &&Requirement| required.applies(query.python, requirement.extras());
            let requires = names(metadata.requires.iter().filter(applies));
            // A bare address is named after its repository. Under that name it would lie over the index's release.
            let mut name = requirement.name().clone();
            if name != metadata.name && query.local.iter().all(|local| local.name != metadata.name) {
                for asked in query.requirements.iter_mut().filter(|asked| **asked == requirement) {
                    name = metadata.name.clone();
                    *asked = Requirement::new(&name, requirement.extras(), &Default::default());
                }
            }
            packages.push(Package { name: name.clone(), version: metadata.version.clone(), requires, ..package });
            query.local.push(Metadata { name, ..metadata });
        }
        Ok(packages)
    }

    fn lock_address(&self, requirement: &Requirement, as_of: Date) -> Step<(Package, Metadata)> {
        let (artifact, date) = self.artifact(requirement.url().unwrap_or_default(), as_of)?;
        let package = bare(requirement.name(), &"0".parse().map_err(Error::build)?, &artifact);
        if !artifact.is_wheel() {
            return self.lock_source(package, date, &[]);
        }
        let installed = self.task.install(self.ground, &package, Asking::Settled).map_err(Unbuilt::into_halt)?;
        Ok::<_, Halt>((package, installed.metadata()?))
    }

    /// What an address held on the date, and when that was made.
    fn artifact(&self, address: &str, as_of: Date) -> Result<(Artifact, Date)> {
        let (engine, as_git) = (self.task.engine, archive_as_git(address));
        let address = as_git.as_deref().unwrap_or(address);
        if address.starts_with("http") {
            let url = address.split('#').next().unwrap_or(address);
            let (_, sha256) = engine.sources.fetch_url(url)?;
            return Ok((Artifact::Url { url: envbuild_checkout::redact(url), sha256 }, as_of));
        }
        if !address.starts_with("git") {
            return Err(Error::build(format!(
                "cannot fetch {}: it is neither git nor HTTP",
                envbuild_checkout::redact(address)
            )));
        }
        let (repo, commit, subdirectory) = git_dependency(address, as_of, &engine.settings.access)?;
        let seconds = repo.git()?.find_commit(commit).doing(|| format!("read {commit}"))?.time().seconds();
        let artifact = Artifact::Git { git: repo.label().to_owned(), commit: commit.to_string(), subdirectory };
        Ok((artifact, Date::from_timestamp(seconds, 0).unwrap_or(as_of)))
    }
}

/// A requirement with an address that applies, and that neither an override nor a local release answers.
fn next_direct(query: &Query) -> Option<Requirement> {
    let mut reached: Vec<&Requirement> = query.requirements.iter().filter(|r| r.applies(query.python, &[])).collect();
    let mut next = 0;
    while let Some(&requirement) = reached.get(next) {
        let local = query.local.iter().filter(|local| local.name == *requirement.name());
        let required = local.flat_map(|local| &local.requires);
        let new = required.filter(|r| r.applies(query.python, requirement.extras()) && !reached.contains(r));
        reached.extend(new.collect::<Vec<_>>());
        next += 1;
    }
    let is_answered = |name: &Name| {
        query.local.iter().any(|local| local.name == *name) || query.overrides.iter().any(|r| r.name() == name)
    };
    let mut open = reached.into_iter().filter(|requirement| !is_answered(requirement.name()));
    open.find_map(|requirement| {
        // A committed lock may give the address, or the very commit, of a dependency.
        let pinned = query.pins.iter().find(|pin| pin.name() == requirement.name() && pin.url().is_some());
        pinned.or(requirement.url().map(|_| requirement)).cloned()
    })
}
