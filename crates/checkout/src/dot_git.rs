//! The hardened `.git`: detached at the commit, with its ancestors and their tags, and no remote or reflog.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use envbuild_model::{Context, Error, Result};
use envbuild_store::{Layer, Store, link_tree};
use git2::{Odb, OdbLookupFlags, Oid, Repository};

use crate::Repo;

/// A file's inode, owner and change time differ in every mount, so git is told to go by its size and time.
const CONFIG: &str = "\
[core]
\trepositoryformatversion = 0
\tfilemode = true
\tbare = false
\tlogAllRefUpdates = false
\tcheckStat = minimal
\ttrustctime = false
[gc]
\tauto = 0
[submodule]
\tactive = .
";

#[derive(Default)]
struct Tags {
    /// The lines of `packed-refs`.
    refs: BTreeSet<String>,
    /// The objects of annotated tags, one a line.
    objects: BTreeSet<String>,
}

impl Repo {
    /// Everything in `.git` but the index, which goes with the files.
    pub(crate) fn dot_git(&self, store: &Store, commit: Oid) -> Result<Layer> {
        let (git, mut packs) = (self.git()?, self.history(store, commit)?);
        // A commit is an ancestor exactly if the packs hold it, which saves a walk of the history.
        let odb = Odb::new().doing(|| "read packs")?;
        for pack in &packs {
            odb.add_disk_alternate(&pack.path().to_string_lossy()).doing(|| format!("read the layer {pack}"))?;
        }
        let is_ancestor = |id| odb.exists_ext(id, OdbLookupFlags::NO_REFRESH);
        let tags = tags(&git, is_ancestor).map_err(|error| self.lacks(&error))?;
        if !tags.objects.is_empty() {
            let objects: String = tags.objects.into_iter().collect();
            packs.push(store.layer("tags", &objects, |folder| self.pack(store, folder, &[], &objects))?);
        }
        let cuts = self.shallow().into_iter().filter(|cut| cut.parse().is_ok_and(is_ancestor));
        let files = [
            ("HEAD", format!("{commit}\n")),
            ("config", CONFIG.to_owned()),
            ("packed-refs", tags.refs.into_iter().collect()),
            ("shallow", cuts.map(|cut| cut + "\n").collect()),
        ];
        store.layer("git", &(&files, &packs), |root| write(&root.join(".git"), &files, &packs))
    }
}

fn tags(git: &Repository, is_ancestor: impl Fn(Oid) -> bool) -> Result<Tags, git2::Error> {
    let mut tags = Tags::default();
    for reference in git.references_glob("refs/tags/*")?.flatten() {
        let (Ok(name), Some(id)) = (reference.name(), reference.target()) else { continue };
        if reference.target_peel().is_some_and(|commit| !is_ancestor(commit)) {
            continue;
        }
        let (mut target, mut objects) = (id, Vec::new());
        while !is_ancestor(target)
            && let Ok(tag) = git.find_tag(target)
        {
            objects.push(format!("{target}\n"));
            target = tag.target_id();
        }
        if is_ancestor(target) && git2::Reference::is_valid_name(name) {
            tags.refs.insert(format!("{id} {name}\n"));
            tags.objects.extend(objects);
        }
    }
    Ok(tags)
}

fn write(dot_git: &Path, files: &[(&str, String)], packs: &[Layer]) -> Result<(), Error> {
    let doing = || format!("write {}", dot_git.display());
    for folder in ["objects/pack", "refs/heads", "refs/tags"] {
        fs::create_dir_all(dot_git.join(folder)).doing(doing)?;
    }
    for (name, text) in files.iter().filter(|(_, text)| !text.is_empty()) {
        fs::write(dot_git.join(name), text).doing(doing)?;
    }
    packs.iter().try_for_each(|pack| link_tree(&pack.path().join("pack"), &dot_git.join("objects/pack")))
}
