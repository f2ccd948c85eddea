//! The versions that a committed lock fixes.

use envbuild_model::evidence::{CommittedLock, Evidence};
use envbuild_model::{Reasoned, Requirement, Source};

use super::{Wanted, has_password, ranges};
use crate::Context;
use crate::notes::Notes;

/// The lock of the main project, or of the workspace around it.
pub(crate) fn committed_lock(evidence: &Evidence) -> Option<&CommittedLock> {
    let home = evidence.packages.first().map_or("", |package| &package.dir);
    let kinds = ["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock"];
    let paths = [home, ""].into_iter().flat_map(|dir| kinds.map(|kind| crate::suite::join(dir, kind)));
    paths.into_iter().find_map(|path| evidence.locks.iter().find(|lock| lock.file == path))
}

pub(super) fn pins(wanted: &Wanted, notes: &mut Notes) -> Vec<Reasoned<Requirement>> {
    let Context { evidence, python, .. } = wanted.context;
    let Some(lock) = committed_lock(evidence) else { return Vec::new() };
    if let Some(required) = lock.requires_python.as_ref().filter(|required| !required.value.admits(python)) {
        notes.conflict(format!("{} locks for Python {}, not {python}: the date wins", required.at, required.value));
        return Vec::new();
    }
    let usable = |pin: &Requirement| {
        pin.applies(python, &[]) && wanted.own(pin.name()).is_none() && !pin.url().is_some_and(has_password)
    };
    let pins: Vec<Reasoned<Requirement>> = lock
        .pins
        .iter()
        .filter(|pin| usable(&pin.value))
        .map(|pin| pin.at.cite(ranges::public(&pin.value)).into())
        .collect();
    if !pins.is_empty() {
        notes.cite(&Source::new(&lock.file, 1), format!("locks {} versions, which outrank the date", pins.len()));
    }
    pins
}
