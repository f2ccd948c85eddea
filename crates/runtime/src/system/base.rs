//! Finds the base in the store, else in the user's cache, else makes it.

use std::fs;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Error, Result, sha256};
use envbuild_store::{Layer, Owner, Store, is_sha256};
use serde::Serialize;

use super::apt::Apt;
use super::recipe::{self, recipe};
use super::{bootstrap, catalogue, debs, install, not_offline, tree};
use crate::Executor;
use crate::docker::Engine;
use crate::watch::Running;

const KIND: &str = "base";
const LOCK_AGAIN: &str = "copy the store that wrote the lock, or write a new lock with `envbuild lock`";

pub(super) struct Base {
    /// `sha256:` and the digest of the package list, after `name@digest+` if it grew from a pulled image.
    pub id: String,
    pub layer: Layer,
}

/// Where a new base starts from.
enum Origin<'a> {
    /// Debian's image if a registry answers, else a bootstrap.
    Any,
    Image(&'a str),
    Bootstrap,
}

impl Base {
    /// The base that this store uses for new locks.
    pub fn current(executor: &Executor, offline: bool) -> Result<Self> {
        let store = executor.store();
        let current = |holder: &Store| holder.recall::<String>(KIND, &key(""));
        if let Some(base) = current(store).and_then(|id| Self::find(store, &id)) {
            return Ok(base);
        }
        let cache = Cache::hold(store)?;
        let mut known = [current(store), current(&cache.store)].into_iter().flatten();
        let base = match known.find_map(|id| cache.share(store, &id).transpose()) {
            Some(base) => base?,
            None if offline => return Err(not_offline("the Debian base")),
            None => {
                let base = make(executor, Origin::Any)?;
                cache.keep(&base);
                let _ = cache.store.remember(KIND, &key(""), &base.id);
                base
            }
        };
        store.remember(KIND, &key(""), &base.id)?;
        Ok(base)
    }

    /// The base that a lock names.
    pub fn named(executor: &Executor, id: &str, offline: bool) -> Result<Self> {
        let store = executor.store();
        if let Some(base) = Self::find(store, id) {
            return Ok(base);
        }
        let origin = origin_of(id)?;
        let cache = Cache::hold(store)?;
        if let Some(base) = cache.share(store, id)? {
            return Ok(base);
        }
        if offline {
            return Err(not_offline(&format!("the Debian base {id}")));
        }
        let cannot = |why: &str| format!("cannot get the lock's base {id}: {why}");
        let base = make(executor, origin).map_err(|error| Error { cause: cannot(&error.cause), ..error })?;
        cache.keep(&base);
        if base.id != id {
            return Err(Error::infrastructure(cannot(&format!("Debian's packages now give {}", base.id)), LOCK_AGAIN));
        }
        Ok(base)
    }

    fn find(holder: &Store, id: &str) -> Option<Self> {
        Some(Self { id: id.to_owned(), layer: holder.find_layer(KIND, &key(id))? })
    }

    fn copy_to(&self, holder: &Store) -> Result<Self> {
        let layer = holder.layer(KIND, &key(&self.id), |root| tree::overlay_onto(self.layer.path(), root))?;
        Ok(Self { id: self.id.clone(), layer })
    }
}

/// Besides its packages, a base depends on our own files and on the account that it was made for.
fn key(id: &str) -> impl Serialize {
    let Owner { uid, gid } = Owner::current();
    (id, recipe::TEXT, uid, gid)
}

/// A lock may come from anyone, so the only image that it can make us pull is Debian's.
fn origin_of(id: &str) -> Result<Origin<'_>> {
    let is_digest = |text: &str| text.strip_prefix("sha256:").is_some_and(is_sha256);
    let is_debian = |image: &str| {
        image
            .split_once('@')
            .is_some_and(|(name, digest)| recipe().image.split(':').next() == Some(name) && is_digest(digest))
    };
    match id.split_once('+') {
        None if is_digest(id) => Ok(Origin::Bootstrap),
        Some((image, packages)) if is_debian(image) && is_digest(packages) => Ok(Origin::Image(image)),
        _ => Err(Error::input(format!("{id:?} does not name a base"), "write the lock again with `envbuild lock`")),
    }
}

fn make(executor: &Executor, origin: Origin) -> Result<Base> {
    let _running = Running::begin()?;
    let scratch = executor.store().scratch()?;
    let root = scratch.dir("root")?;
    let pull = |image: &str| Engine::connect().and_then(|engine| Ok((engine.pull(image)?, engine)));
    let pulled = match origin {
        Origin::Any => pull(&recipe().image).ok(),
        Origin::Image(image) => {
            let hint = format!("let a Docker engine pull it (on either backend), {LOCK_AGAIN}");
            Some(pull(image).map_err(|error| Error::infrastructure(error.cause, hint))?)
        }
        Origin::Bootstrap => None,
    };
    match &pulled {
        Some((image, engine)) => {
            tree::unpack(engine.export(image, scratch.path())?, &root).doing(|| format!("unpack {image}"))?
        }
        None => bootstrap::run(scratch.path(), &root)?,
    }
    complete(executor, &root)?;

    let packages: String =
        catalogue::installed(&root)?.iter().map(|(name, build)| format!("{name} {build}\n")).collect();
    let image = pulled.map(|(image, _)| image + "+").unwrap_or_default();
    let id = format!("{image}sha256:{}", sha256(packages));
    let layer = executor.store().layer(KIND, &key(&id), |draft| fs::rename(&root, draft).doing(|| "keep the base"))?;
    Ok(Base { id, layer })
}

/// Adds what a Debian root lacks of the recipe.
fn complete(executor: &Executor, root: &Path) -> Result<()> {
    recipe().furnish(root)?;
    Owner::current().adopt(root)?;
    let installed = catalogue::installed(root)?;
    let lacking: Vec<&str> =
        recipe().packages.iter().map(String::as_str).filter(|name| !installed.contains_key(*name)).collect();
    if !lacking.is_empty() {
        let apt = Apt::open(executor, root)?;
        let debs = apt.resolve(&lacking)?;
        debs::fetch(&apt, &debs)?;
        install::packages(executor, root, &debs)?;
    }
    install::amend(executor, root, &recipe().finish, None, "finish the Debian base")
}

/// A second store, in the user's cache folder, through which all of that user's stores share their bases.
struct Cache {
    store: Store,
    /// Held so that two processes do not both make a base.
    _turn: fs::File,
}

impl Cache {
    /// A user whose cache cannot be written shares nothing.
    fn hold(own: &Store) -> Result<Self> {
        let xdg = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let folder = xdg.or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let hold = |store: Store| Ok(Self { _turn: store.hold(KIND)?, store });
        let checked = |store: Store| store.once_a_boot(|| store.remove_torn(&[])).map(|()| store);
        let open = |folder: PathBuf| Store::open(&folder.join("envbuild/bases")).and_then(checked).and_then(hold).ok();
        let shared = folder.and_then(open);
        shared.map_or_else(|| hold(own.clone()), Ok)
    }

    /// The base `id` in `store`, if either place has it.
    fn share(&self, store: &Store, id: &str) -> Result<Option<Base>> {
        Base::find(store, id).or_else(|| Base::find(&self.store, id)).map(|base| base.copy_to(store)).transpose()
    }

    /// Failing to keep a copy costs only time.
    fn keep(&self, base: &Base) {
        let _ = base.copy_to(&self.store);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_can_name_only_debians_image() {
        let digest = format!("sha256:{}", sha256(""));
        assert!(matches!(origin_of(&digest), Ok(Origin::Bootstrap)));
        assert!(
            matches!(origin_of(&format!("debian@{digest}+{digest}")), Ok(Origin::Image(image)) if image == format!("debian@{digest}"))
        );
        for id in [
            String::new(),
            "sha256:00".into(),
            format!("other/debian@{digest}+{digest}"),
            format!("debian:sid+{digest}"),
        ] {
            assert!(origin_of(&id).is_err(), "{id}");
        }
    }
}
