//! Submodules, each a hardened checkout of its own.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};
use envbuild_store::{Layer, Store};
use git2::{ObjectType, Oid};

use crate::address::joined;
use crate::changes::is_safe;
use crate::{Checkout, Repo};

/// For one checkout, at every depth together.
pub const MOST_SUBMODULES: usize = 200;

impl Repo {
    /// One layer with every submodule that can be had, and a note for each that cannot.
    pub(crate) fn submodules(
        &self,
        store: &Store,
        tree: Oid,
        left: &mut usize,
    ) -> Result<(Option<Layer>, Vec<String>)> {
        let (git, mut found, mut notes) = (self.git()?, Vec::new(), Vec::new());
        let tree = git.find_tree(tree).map_err(|error| self.lacks(&error))?;
        let manifest = tree.get_name(".gitmodules").and_then(|entry| git.find_blob(entry.id()).ok());
        for (path, url) in manifest.map(|blob| declared(&decode(blob.content()))).unwrap_or_default() {
            let entry = tree.get_path(Path::new(&path)).ok().filter(|entry| entry.kind() == Some(ObjectType::Commit));
            let Some(commit) = entry.map(|entry| entry.id()) else { continue };
            match self.submodule(store, &url, commit, left) {
                Ok(checkout) => {
                    notes.extend(checkout.notes.iter().map(|note| format!("in {path}: {note}")));
                    found.push((path, checkout));
                }
                Err(error) => notes.push(format!("the submodule {path} is empty: {}", error.cause)),
            }
        }
        if found.is_empty() {
            return Ok((None, notes));
        }
        let inputs: Vec<_> = found.iter().map(|(path, checkout)| (path, &checkout.layers)).collect();
        let layer = store.layer("submodules", &inputs, |root| {
            found.iter().try_for_each(|(path, checkout)| {
                fs::create_dir_all(root.join(path)).doing(|| format!("make the folder of the submodule {path}"))?;
                checkout.link_into(&root.join(path))
            })
        })?;
        Ok((Some(layer), notes))
    }

    fn submodule(&self, store: &Store, url: &str, commit: Oid, left: &mut usize) -> Result<Checkout> {
        *left = left.checked_sub(1).ok_or_else(|| Error::build(format!("there are over {MOST_SUBMODULES}")))?;
        let url = joined(self.origin.as_deref(), url);
        let url = url.ok_or_else(|| Error::build("its address is relative to an `origin` that is not known"))?;
        let repo = Self::third_party(&url, &self.access)?;
        repo.lay_out(store, repo.resolve(&commit.to_string())?, left)
    }
}

/// The URL for each path. git's own parser is not used, since it would follow an `include` to the host's files.
fn declared(gitmodules: &str) -> BTreeMap<String, String> {
    let mut sections = vec![BTreeMap::new()];
    for line in gitmodules.lines().map(str::trim) {
        if line.starts_with('[') {
            sections.push(BTreeMap::new());
        } else if let (Some((key, value)), Some(section)) = (line.split_once('='), sections.last_mut()) {
            let value = value.split(" #").next().unwrap_or_default().trim().trim_matches('"');
            section.insert(key.trim().to_lowercase(), value.trim_end_matches('/').to_owned());
        }
    }
    let pairs = sections.into_iter().filter_map(|mut section| Some((section.remove("path")?, section.remove("url")?)));
    pairs.filter(|(path, _)| path.split('/').all(|name| is_safe(name.as_bytes()))).collect()
}
