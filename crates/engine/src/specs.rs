//! Finding the spec of a commit: the files and the git questions that selection needs.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use envbuild_checkout::{Oid, Repo};
use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result, key_of};
use envbuild_spec::{History, MOST_BYTES, OWN_FILE, Spec, SpecFile, Subject, select};
use git2::Repository;
use serde::Serialize;

use crate::Choices;

/// How much later than a descendant a commit may be dated, through a wrong clock.
const CLOCK_SKEW: i64 = 30 * 24 * 60 * 60;

/// The specs in a user's folder.
#[derive(Clone, Debug, Default, Serialize)]
pub struct SpecFolder {
    #[serde(skip)]
    files: Arc<[SpecFile]>,
    /// Stands for the files where a request is remembered.
    digest: String,
}

impl SpecFolder {
    /// Reads every `.toml` file of a folder, in the order of their names.
    pub fn read(folder: &Path) -> Result<Self> {
        let hint = "give `--specs` a folder of .toml files";
        let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<std::path::PathBuf> = paths.given(|| format!("read {}", folder.display()), hint)?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml") && path.is_file());
        paths.sort();
        if paths.is_empty() {
            return Err(Error::input(format!("{} holds no spec", folder.display()), hint));
        }
        let mut texts = Vec::new();
        for path in paths {
            let mut bytes = Vec::new();
            let read = File::open(&path).and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes));
            read.given(|| format!("read {}", path.display()), hint)?;
            texts.push((path.file_name().unwrap_or_default().display().to_string(), decode(&bytes).to_string()));
        }
        let files = texts.iter().map(|(name, text)| SpecFile::parse_outside(name, text)).collect::<Result<_>>()?;
        Ok(Self { files, digest: key_of(&texts) })
    }
}

pub(crate) fn find(repo: &Repo, commit: Oid, choices: &Choices) -> Result<Option<Spec>> {
    if choices.no_spec {
        return Ok(None);
    }
    let git = repo.git()?;
    let found = git.find_commit(commit).doing(|| format!("read {commit}"))?;
    let own = found.tree().ok().and_then(|tree| git.find_blob(tree.get_name(OWN_FILE)?.id()).ok());
    let own = own.map(|blob| SpecFile::parse(OWN_FILE, &decode(blob.content()))).transpose()?;
    let history = Ancestry { git: &git, commit, time: found.time().seconds() };
    let subject = Subject { history: &history, name: repo.label(), version: choices.version.as_deref() };
    select(subject, &choices.specs.files, own.as_ref())
}

struct Ancestry<'a> {
    git: &'a Repository,
    commit: Oid,
    time: i64,
}

impl Ancestry<'_> {
    fn find(&self, commit: &str) -> Option<git2::Commit<'_>> {
        self.git.find_commit(commit.parse().ok()?).ok()
    }
}

impl History for Ancestry<'_> {
    fn holds(&self, commit: &str) -> bool {
        self.find(commit).is_some()
    }

    /// Dates rule out the later versions, each of which would cost a walk over all the commits in between.
    fn reaches(&self, commit: &str) -> bool {
        let earlier = self.find(commit).filter(|other| other.time().seconds() <= self.time.saturating_add(CLOCK_SKEW));
        earlier.is_some_and(|other| {
            other.id() == self.commit || self.git.graph_descendant_of(self.commit, other.id()).unwrap_or(false)
        })
    }
}
