//! The root file system: a Debian base, and Debian packages on top of it.

mod apt;
mod base;
mod bootstrap;
mod catalogue;
mod debs;
mod install;
mod mirror;
mod recipe;
mod tree;

use std::collections::BTreeSet;

use envbuild_model::lock::System;
use envbuild_model::{Error, Result};
use envbuild_store::Layer;

use self::apt::Apt;
use self::base::Base;
pub(crate) use self::bootstrap::mmdebstrap_version;
pub use self::recipe::{Recipe, recipe};
use crate::Executor;

/// Fixes the base, and the exact files that add `packages` to it. One store always gives the same answer.
pub fn lock_system(executor: &Executor, packages: &[String], offline: bool) -> Result<System> {
    let store = executor.store();
    if let Some(name) = packages.iter().find(|name| !catalogue::is_package_name(name)) {
        return Err(catalogue::unknown(name));
    }
    let base = Base::current(executor, offline)?;
    let system = |debs| System { release: recipe().release.clone(), base: base.id.clone(), debs };
    if packages.is_empty() {
        return Ok(system(Vec::new()));
    }
    let mut wanted: BTreeSet<&str> = packages.iter().map(String::as_str).collect();
    let installed = catalogue::installed(base.layer.path())?;
    wanted.retain(|name| !installed.contains_key(*name));
    if wanted.is_empty() {
        return Ok(system(Vec::new()));
    }
    let question = (&base.id, &wanted);
    if let Some(debs) = store.recall("system", &question) {
        return Ok(system(debs));
    }
    let wanted: Vec<&str> = wanted.iter().copied().collect();
    if offline {
        return Err(not_offline(&format!("Debian's {}", wanted.join(", "))));
    }
    let apt = Apt::open(executor, base.layer.path())?;
    // Whoever held apt before us may have answered the same question.
    if let Some(debs) = store.recall("system", &question) {
        return Ok(system(debs));
    }
    let debs = apt.resolve(&wanted)?;
    debs::fetch(&apt, &debs)?;
    store.remember("system", &question, &debs)?;
    Ok(system(debs))
}

/// The root file system that a lock names, and no other.
pub fn system_root(executor: &Executor, system: &System, offline: bool) -> Result<Layer> {
    if system.release != recipe().release {
        let cause = format!("the lock wants Debian {:?}, and this envbuild has {}", system.release, recipe().release);
        return Err(Error::input(cause, "write the lock again with `envbuild lock`"));
    }
    let base = Base::named(executor, &system.base, offline)?.layer;
    if system.debs.is_empty() {
        return Ok(base);
    }
    debs::check(&system.debs)?;
    executor.store().layer("system", &(&base, &system.debs), |root| {
        let missing = debs::missing(executor.store(), &system.debs);
        if offline && !missing.is_empty() {
            return Err(not_offline(&format!("Debian's {}", debs::list(&missing))));
        }
        if !missing.is_empty() {
            debs::fetch(&Apt::open(executor, base.path())?, &system.debs)?;
        }
        tree::overlay_onto(base.path(), root)?;
        install::packages(executor, root, &system.debs)?;
        executor.store().share(root, 0)
    })
}

fn not_offline(what: &str) -> Error {
    Error::infrastructure(format!("the store lacks {what}"), "run the same command once without `--offline`")
}
