//! Which spec, if any, holds for a commit.

use envbuild_model::Result;

use crate::{Spec, SpecFile};

/// The path and the text of each file in `specs/`.
const FILES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/official.rs"));

/// What selection asks of git, about full commit hashes.
pub trait History {
    /// Whether the clone holds this commit at all.
    fn holds(&self, commit: &str) -> bool;
    /// Whether this is the commit to be built, or one of its ancestors.
    fn reaches(&self, commit: &str) -> bool;
}

/// The commit that a spec is sought for.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub history: &'a dyn History,
    /// How the user named the repository.
    pub name: &'a str,
    /// A row's `version`.
    pub version: Option<&'a str>,
}

/// The first that applies among the user's files, the repository's own and the official ones.
pub fn select(subject: Subject, users: &[SpecFile], own: Option<&SpecFile>) -> Result<Option<Spec>> {
    let mut theirs = users.iter().filter(|file| subject.is_of(file)).chain(own);
    if let Some(spec) = theirs.find_map(|file| subject.pick(file)) {
        return Ok(Some(spec));
    }
    for (path, text) in FILES {
        // What stands before the first table tells the repository, so only one file is ever parsed whole.
        let head = text.split("\n[").next().unwrap_or(text);
        if subject.is_of(&SpecFile::official(path, head)?)
            && let Some(spec) = subject.pick(&SpecFile::official(path, text)?)
        {
            return Ok(Some(spec));
        }
    }
    Ok(None)
}

/// Every built-in file.
pub fn official_files() -> Result<Vec<SpecFile>> {
    FILES.iter().map(|(path, text)| SpecFile::official(path, text)).collect()
}

impl Subject<'_> {
    /// The name serves where the root cannot: in a shallow clone, or for a file that gives none.
    fn is_of(&self, file: &SpecFile) -> bool {
        let name = self.name.trim_end_matches('/').trim_end_matches(".git").to_lowercase();
        let is_named = |repository: &String| {
            name.strip_suffix(&repository.to_lowercase())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with(['/', ':']))
        };
        file.repository.as_ref().is_some_and(is_named) || file.roots.iter().any(|root| self.history.holds(root))
    }

    fn pick(&self, file: &SpecFile) -> Option<Spec> {
        let labelled =
            file.specs.iter().find(|spec| spec.recipe.label.as_deref().is_none_or(|own| Some(own) == self.version));
        labelled.or_else(|| self.by_range(file)).cloned()
    }

    /// Release branches get merged into later ones, so several ranges may have started. The latest version counts.
    fn by_range<'f>(&self, file: &'f SpecFile) -> Option<&'f Spec> {
        let started = |spec: &&Spec| spec.recipe.from.as_ref().is_some_and(|from| self.history.reaches(&from.0));
        let latest = file.specs.iter().rfind(started)?;
        latest.recipe.until.as_ref().is_none_or(|until| !self.history.reaches(&until.0)).then_some(latest)
    }
}
