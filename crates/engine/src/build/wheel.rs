//! A wheel of the index as a layer, unpacked once for all the interpreters that it suits.

use std::fs;
use std::path::Path;

use envbuild_model::lock::Artifact;
use envbuild_model::{Context, INSTALLERS, Minor, Name, Result, key_of};
use envbuild_store::{Layer, link_tree};

use super::{INSTALLED, install};
use crate::Task;

/// From this size on a wheel is kept only unpacked.
const LARGE: u64 = 1 << 20;
/// From this size on a file is worth looking for in other releases. Smaller ones are often equal within one release.
const WORTH_SHARING: u64 = 4 << 10;

impl Task<'_> {
    pub(crate) fn install_wheel(&self, python: Minor, name: &Name, wheel: &Artifact) -> Result<Layer> {
        let store = &self.engine.store;
        let _alone = store.hold(&format!("unpacking-{}", key_of(wheel)))?;
        store.layer("wheel", &(wheel, python), |draft| {
            let earlier: Option<Minor> = store.recall("unpacked-for", wheel);
            if let Some((other, twin)) =
                earlier.and_then(|other| Some((other, store.find_layer("wheel", &(wheel, other))?)))
            {
                link_tree(twin.path(), draft)?;
                return rehome(&draft.join(INSTALLED), other, python);
            }
            let file = self.engine.sources.fetch(name, wheel)?;
            install(&file, python, draft)?;
            store.share(draft, WORTH_SHARING)?;
            // Headers and the installers' scripts are named after the interpreter.
            if draft.join(INSTALLED).join("include").exists() || INSTALLERS.contains(&name.as_str()) {
                return Ok(());
            }
            store.remember("unpacked-for", wheel, &python)?;
            if file.metadata().is_ok_and(|file| file.len() >= LARGE) {
                fs::remove_file(&file).doing(|| format!("remove {}", file.display()))?;
            }
            Ok(())
        })
    }
}

/// Moves what was installed for one interpreter to where another looks for it.
fn rehome(prefix: &Path, from: Minor, to: Minor) -> Result<()> {
    let [from, to] = [from, to].map(|python| prefix.join(format!("lib/python{python}")));
    fs::rename(&from, to).doing(|| format!("move {}", from.display()))
}
