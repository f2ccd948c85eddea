//! What a base holds, and the changes that make a Debian root into one.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use envbuild_model::{Context, Result};
use envbuild_store::Owner;
use serde::Deserialize;

use super::tree;
use crate::layout::FOLDERS;
use crate::{HOME, USER};

pub(super) const TEXT: &str = include_str!("../../data/base.toml");

#[derive(Deserialize)]
pub struct Recipe {
    pub release: String,
    pub image: String,
    pub packages: Vec<String>,
    pub dpkg_options: Vec<String>,
    pub finish: String,
    files: BTreeMap<String, String>,
}

pub fn recipe() -> &'static Recipe {
    static RECIPE: LazyLock<Recipe> = LazyLock::new(|| toml::from_str(TEXT).expect("base.toml is valid"));
    &RECIPE
}

impl Recipe {
    /// Writes our files, mount points and account into a root that has just been unpacked.
    pub(super) fn furnish(&self, root: &Path) -> Result<()> {
        for (path, text) in &self.files {
            tree::put(root, path, text)?;
        }
        tree::put(root, "/etc/dpkg/dpkg.cfg.d/envbuild", &(self.dpkg_options.join("\n") + "\n"))?;
        FOLDERS.iter().try_for_each(|folder| tree::make_folder(root, folder).map(drop))?;

        let Owner { uid, gid } = Owner::current();
        add_entry(root, "passwd", &format!("{USER}:x:{uid}:{gid}::{HOME}:/bin/bash"))?;
        add_entry(root, "shadow", &format!("{USER}:*:::::::"))?;
        add_entry(root, "group", &format!("{USER}:x:{gid}:"))
    }
}

/// The entry goes right after root's, so that it wins if Debian gives its number to another name.
fn add_entry(root: &Path, table: &str, entry: &str) -> Result<()> {
    let path = tree::make_folder(root, "/etc")?.join(table);
    let text = if path.is_symlink() { Ok(String::new()) } else { fs::read_to_string(&path) };
    let text = text.doing(|| format!("read {}", path.display()))?;
    let (first, rest) = text.split_once('\n').unwrap_or((&text, ""));
    tree::put(root, &format!("/etc/{table}"), &format!("{first}\n{entry}\n{rest}"))
}
