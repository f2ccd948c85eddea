//! Finding a repository, and a commit in it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};
use git2::{ErrorCode, Oid, Repository};

use crate::address::{Address, github_url, is_slug, mirrored, redact};
use crate::clone::Mirror;
use crate::{Access, git};

pub const INCOMPLETE: &str = "use a full clone: `git fetch --refetch --no-filter` completes a partial one";

/// A repository that is only ever read. Threads can share it.
#[derive(Clone)]
pub struct Repo {
    pub(crate) git_dir: PathBuf,
    /// Where the objects and refs are, which differs for a linked working tree.
    pub(crate) common_dir: PathBuf,
    pub(crate) label: String,
    /// The address that the relative URLs of submodules start from.
    pub(crate) origin: Option<String>,
    pub(crate) mirror: Option<Mirror>,
    pub(crate) access: Access,
}

impl Repo {
    /// Opens a path (a working tree, a folder in one, or a bare clone), a git URL or `owner/name`.
    pub fn open(what: &str, access: &Access) -> Result<Self> {
        if Path::new(what).exists() {
            Self::at_path(Path::new(what), true, access)
        } else if Address::parse(what).is_some() {
            Self::at_url(what, access)
        } else if is_slug(what) {
            Self::named(what, access)
        } else {
            let cause = format!("there is no such path as `{}`", redact(what));
            Err(Error::input(cause, "give the path of a clone, a git URL or owner/name"))
        }
    }

    pub(crate) fn named(slug: &str, access: &Access) -> Result<Self> {
        let place = mirrored(slug, access.mirror.as_deref())?;
        let repo = if Address::parse(&place).is_some() {
            Self::at_url(&place, access)?
        } else if Path::new(&place).exists() {
            Self::at_path(Path::new(&place), false, access)?
        } else {
            let cause = format!("`{slug}` is not a path, and the mirror has no {}", redact(&place));
            return Err(Error::input(cause, "clone it there, or check `--mirror`"));
        };
        Ok(Self { label: slug.to_owned(), origin: Some(github_url(slug)), ..repo })
    }

    pub(crate) fn at_url(url: &str, access: &Access) -> Result<Self> {
        let mirror = Mirror::open(url, access)?;
        let repo = Self::at_path(&mirror.git_dir, false, access)?;
        Ok(Self { label: redact(url), origin: Some(url.to_owned()), mirror: Some(mirror), ..repo })
    }

    fn at_path(path: &Path, search: bool, access: &Access) -> Result<Self> {
        let hint = "give a git clone that you can read";
        let git = git::open(path, search).map_err(|error| match error.code() {
            ErrorCode::NotFound => Error::input(format!("{} is not in a git repository", path.display()), hint),
            _ => Error::input(format!("cannot open {}: {}", path.display(), error.message()), hint),
        })?;
        // libgit2 takes the parent of a `.git` that was copied under another name for its work tree.
        let work_tree = git.workdir().filter(|folder| folder.join(".git").exists());
        Ok(Self {
            git_dir: git.path().to_owned(),
            common_dir: git.commondir().to_owned(),
            label: work_tree.unwrap_or(git.path()).components().as_path().display().to_string(),
            origin: git.config().and_then(|config| config.get_string("remote.origin.url")).ok(),
            mirror: None,
            access: access.clone(),
        })
    }

    /// A handle for one thread.
    pub fn git(&self) -> Result<Repository> {
        git::open(&self.git_dir, false).doing(|| format!("open {}", self.label))
    }

    /// What [`Repo::open`] takes to find it again: `owner/name`, a URL without credentials or an absolute path.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// The commit that a revision names. A clone in the store is fetched if it lacks it or the name can move.
    pub fn resolve(&self, revision: &str) -> Result<Oid> {
        let found = self.find(revision)?;
        let Some(mirror) = self.mirror.as_ref().filter(|_| !self.access.offline) else {
            return found.ok_or_else(|| self.unknown(revision));
        };
        if let Some(commit) = found
            && self.is_fixed(revision, commit)?
        {
            return Ok(commit);
        }
        mirror.update()?;
        let is_ref = revision.starts_with("refs/") && git2::Reference::is_valid_name(revision);
        if is_ref || (revision.len() == 40 && is_hash(revision) && self.find(revision)?.is_none()) {
            mirror.ask_for(revision)?;
        }
        self.find(revision)?.ok_or_else(|| self.unknown(revision))
    }

    pub(crate) fn find(&self, revision: &str) -> Result<Option<Oid>> {
        let git = self.git()?;
        match git.revparse_single(revision).and_then(|object| object.peel_to_commit()) {
            Ok(commit) => Ok(Some(commit.id())),
            Err(error) if error.code() == ErrorCode::Ambiguous => {
                Err(Error::input(format!("`{revision}` names several objects of {}", self.label), "give more digits"))
            }
            Err(_) => Ok(None),
        }
    }

    /// Whether a revision starts from a hash or a tag.
    pub(crate) fn is_fixed(&self, revision: &str, commit: Oid) -> Result<bool> {
        let start = revision.split(['~', '^']).next().unwrap_or_default();
        let is_tag =
            self.git()?.find_reference(&format!("refs/tags/{}", start.trim_start_matches("refs/tags/"))).is_ok();
        Ok(is_tag || (is_hash(start) && (start != revision || commit.to_string().starts_with(&start.to_lowercase()))))
    }

    fn unknown(&self, revision: &str) -> Error {
        let (kind, hint) = if !self.shallow().is_empty() {
            ("the shallow clone ", "run `git fetch --unshallow` in it")
        } else if self.mirror.is_some() && self.access.offline {
            ("the store's clone of ", "check the revision, or build it once online")
        } else if self.partial().is_some() {
            ("the partial clone ", "check the revision, or run `git fetch` in it")
        } else {
            ("", "check the revision; `git fetch` brings newer commits")
        };
        Error::input(format!("{kind}{} has no commit `{revision}`", self.label), hint)
    }

    /// The commits at which a shallow clone's history is cut.
    pub(crate) fn shallow(&self) -> BTreeSet<String> {
        decode(&fs::read(self.common_dir.join("shallow")).unwrap_or_default()).lines().map(str::to_owned).collect()
    }

    /// For a partial clone, the names of its packs, which change when it gains objects.
    pub(crate) fn partial(&self) -> Option<BTreeSet<String>> {
        let files = self.common_dir.join("objects/pack").read_dir().ok()?.flatten();
        let names: BTreeSet<String> = files.filter_map(|file| file.file_name().into_string().ok()).collect();
        names.iter().any(|name| name.ends_with(".promisor")).then_some(names)
    }

    /// The error for a commit or a tree that cannot be read.
    pub(crate) fn lacks(&self, error: &git2::Error) -> Error {
        Error::input(format!("cannot read {}: {}", self.label, error.message()), INCOMPLETE)
    }
}

pub(crate) fn is_hash(text: &str) -> bool {
    (4..=40).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
