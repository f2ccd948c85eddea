//! A commit's history as a short chain of packs that other commits share.
//!
//! A commit's rank is read from its hash, as in a skip list, and its pack holds what was added since the nearest
//! first-parent ancestor of a higher rank. A large pack stops sooner, at an ancestor of its own rank that has a pack
//! or that an expected commit will need.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Error, Result};
use envbuild_store::{Layer, Store};
use git2::{Oid, Repository};

use crate::repo::INCOMPLETE;
use crate::{Repo, git, parallel};

const KIND: &str = "history";
/// The zero bits that a hash starts with, for each rank. Commits of the top rank chain on each other.
const RANKS: [u32; 3] = [4, 8, 12];
/// The rank from which a pack spans thousands of commits.
const LARGE: usize = 2;

/// What makes the same commit's history differ between copies: where it is cut, and which objects are absent.
type Gaps = (BTreeSet<String>, Option<(Vec<u8>, BTreeSet<String>)>);

fn rank(commit: Oid) -> usize {
    let zeros = commit.as_bytes().first_chunk().copied().map_or(0, u32::from_be_bytes).leading_zeros();
    RANKS.iter().filter(|needed| zeros >= **needed).count()
}

/// The commit whose history a pack leaves out.
fn below_of(layer: &Layer) -> Option<Oid> {
    fs::read_to_string(layer.path().join("below")).ok()?.parse().ok()
}

impl Repo {
    /// Object folders that together hold what `commit` reaches, and nothing else.
    pub(crate) fn history(&self, store: &Store, commit: Oid) -> Result<Vec<Layer>> {
        let place = || self.common_dir.as_os_str().as_bytes().to_vec();
        let (git, gaps): (_, Gaps) = (self.git()?, (self.shallow(), self.partial().map(|packs| (place(), packs))));
        let (mut links, mut next) = (Vec::new(), Some(commit));
        while let Some(tip) = next {
            next = self.link_below(store, &git, tip, &gaps)?;
            links.push((tip, next));
        }
        // The oldest are the largest, and start first.
        links.reverse();
        let layers = parallel::map(&links, |(tip, below)| {
            store.layer(KIND, &(tip.to_string(), &gaps), |objects| {
                let below = below.map(|below| below.to_string()).unwrap_or_default();
                let range = if below.is_empty() { format!("{tip}\n") } else { format!("{tip}\n^{below}\n") };
                let missing = if gaps.1.is_some() { "--missing=allow-any" } else { "--missing=error" };
                self.pack(store, objects, &["--revs", missing], &range)?;
                fs::write(objects.join("below"), below).doing(|| format!("write in {}", objects.display()))
            })
        })?;
        // Another process may have packed a link first, onto another commit.
        let is_whole = layers.iter().zip(&links).all(|(layer, (_, below))| below_of(layer) == *below);
        if is_whole { Ok(layers) } else { self.history(store, commit) }
    }

    fn link_below(&self, store: &Store, git: &Repository, tip: Oid, gaps: &Gaps) -> Result<Option<Oid>> {
        let packed = |commit: Oid| store.find_layer(KIND, &(commit.to_string(), gaps));
        if let Some(layer) = packed(tip) {
            return Ok(below_of(&layer));
        }
        let wanted = (rank(tip) + 1).min(RANKS.len());
        let mut is_needed = false;
        let mut is_link = |commit: Oid| {
            is_needed |= self.access.expected.contains(&commit);
            rank(commit) >= wanted || (rank(commit) >= LARGE && (is_needed || packed(commit).is_some()))
        };
        let mut ancestors = self.first_parents(git, tip).skip(1).map(|commit| commit.map(|commit| commit.id()));
        ancestors.find(|commit| commit.as_ref().ok().is_none_or(|commit| is_link(*commit))).transpose()
    }

    /// Writes one pack into `objects/pack`, copying the deltas that exist. An object whose base is in another pack is
    /// tried against its two neighbours, which halves the pack and is quicker than compressing it whole.
    pub(crate) fn pack(&self, store: &Store, objects: &Path, options: &[&str], input: &str) -> Result<()> {
        let (scratch, doing) = (store.scratch()?, || format!("pack the history of {}", self.label));
        let stand_in = self.stand_in(scratch.path()).doing(doing)?;
        fs::create_dir(objects.join("pack")).doing(doing)?;
        let mut pack = git::command(&stand_in);
        pack.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_CONFIG_GLOBAL", "/dev/null")]);
        pack.args(["-c", "pack.writeReverseIndex=false", "-c", "core.commitGraph=false", "-c", "core.fsync=none"]);
        pack.args(["pack-objects", "--quiet", "--window=2", "--depth=4095", "--delta-base-offset", "--compression=1"]);
        // With several threads, the deltas would depend on their timing.
        pack.arg("--threads=1");
        git::run(pack.args(options).arg(objects.join("pack/pack")), input)?.map_err(|why| {
            let cause = format!("cannot {}: {why}", doing());
            if ["bad object", "bad tree", "missing", "corrupt", "not read"].iter().any(|sign| why.contains(sign)) {
                return Error::input(cause, INCOMPLETE);
            }
            Error::infrastructure(cause, "check the store's disk, then run the same command again")
        })
    }

    /// An empty repository that borrows this one's objects, so that git sees none of its configuration.
    fn stand_in(&self, folder: &Path) -> std::io::Result<PathBuf> {
        fs::create_dir(folder.join("refs"))?;
        fs::create_dir_all(folder.join("objects/info"))?;
        fs::write(folder.join("HEAD"), "ref: refs/heads/none\n")?;
        fs::write(folder.join("objects/info/alternates"), self.common_dir.join("objects").as_os_str().as_bytes())?;
        let shallow: String = self.shallow().iter().map(|commit| format!("{commit}\n")).collect();
        if !shallow.is_empty() {
            fs::write(folder.join("shallow"), shallow)?;
        }
        Ok(folder.to_owned())
    }
}
