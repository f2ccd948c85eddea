//! Reading a spec file, and checking what its schema cannot.

use std::ops::Range;

use envbuild_model::plan::Runner;
use envbuild_model::{Error, Result, is_plain_path};
use toml::Spanned;

use crate::format::{Document, Recipe};
use crate::stages::Entry;
use crate::{OFFICIAL, Spec};

/// The size of the largest spec file. Versions and lists multiply what is written, so they have limits too.
pub const MOST_BYTES: usize = 256 << 10;
const MOST_VERSIONS: usize = 200;
const MOST_ENTRIES: usize = 2000;

/// The specs of one repository.
#[derive(Clone, Debug)]
pub struct SpecFile {
    pub(crate) repository: Option<String>,
    pub(crate) roots: Vec<String>,
    /// Oldest first. A file with no version has one spec, with no label.
    pub(crate) specs: Vec<Spec>,
}

struct Reader<'a> {
    path: &'a str,
    text: &'a str,
    official: bool,
}

impl SpecFile {
    /// Reads a user's file. `path` names it in errors and in plans.
    pub fn parse(path: &str, text: &str) -> Result<Self> {
        Reader { path, text, official: false }.read()
    }

    /// Reads a user's file that lies outside the repository, and so has to say which one it is for.
    pub fn parse_outside(path: &str, text: &str) -> Result<Self> {
        let file = Self::parse(path, text)?;
        if file.repository.is_none() && file.roots.is_empty() {
            let hint = "add `roots`, as `git rev-list --max-parents=0 HEAD` prints them";
            return Err(Error::input(format!("{path}:1: the spec names neither `roots` nor a `repository`"), hint));
        }
        Ok(file)
    }

    pub(crate) fn official(path: &str, text: &str) -> Result<Self> {
        Reader { path, text, official: true }.read()
    }

    pub fn specs(&self) -> &[Spec] {
        &self.specs
    }
}

impl Reader<'_> {
    fn read(&self) -> Result<SpecFile> {
        if self.text.len() > MOST_BYTES {
            return Err(self.error(0..0, &format!("a spec may have {} KiB at most", MOST_BYTES >> 10)));
        }
        let document: Document =
            toml::from_str(self.text).map_err(|error| self.error(error.span().unwrap_or_default(), error.message()))?;
        let Recipe { label, from, until, like, .. } = &document.common;
        let common = self.text.find("[common]").unwrap_or_default();
        if label.is_some() || from.is_some() || until.is_some() || like.is_some() {
            return Err(self.error(common..common, "`label`, `from`, `until` and `like` belong in a [[version]]"));
        }
        if let Some(excess) = document.version.get(MOST_VERSIONS) {
            return Err(self.error(excess.span(), &format!("a spec may have {MOST_VERSIONS} versions at most")));
        }
        let mut specs: Vec<Spec> = Vec::new();
        for version in &document.version {
            let recipe = inherit(version.get_ref(), &document.common, &specs);
            let recipe = recipe.map_err(|why| self.error(version.span(), &why))?;
            specs.push(self.spec(&document, recipe, version.span())?);
        }
        if specs.is_empty() {
            specs.push(self.spec(&document, document.common.clone(), common..common)?);
        }
        let roots = document.roots.into_iter().map(|root| root.0).collect();
        Ok(SpecFile { repository: document.repository, roots, specs })
    }

    fn spec(&self, document: &Document, recipe: Recipe, at: Range<usize>) -> Result<Spec> {
        check(&recipe).map_err(|why| self.error(at, &why))?;
        let mut stages = Vec::new();
        let mut count = 0;
        for stage in recipe.stages.iter().flatten() {
            let mut entries = Vec::new();
            for entry in stage {
                let written = match entry.get_ref().strip_prefix('@') {
                    Some(name) => {
                        let unknown = || self.error(entry.span(), &format!("[lists] has no `{name}`"));
                        document.lists.get(name).ok_or_else(unknown)?.as_slice()
                    }
                    None => std::slice::from_ref(entry),
                };
                for written in written {
                    entries.push(self.entry(written)?);
                }
                if count + entries.len() > MOST_ENTRIES {
                    return Err(self.error(entry.span(), &format!("stages may have {MOST_ENTRIES} entries at most")));
                }
            }
            count += entries.len();
            stages.push(entries);
        }
        let source = match &document.repository {
            Some(repository) if self.official => format!("{OFFICIAL}{repository}"),
            // No file of a user's passes for an official one by its name.
            _ if crate::is_official(self.path) => format!("./{}", self.path),
            _ => self.path.to_owned(),
        };
        let name = recipe.label.iter().fold(source, |source, label| format!("{source} {label}"));
        Ok(Spec { name, official: self.official, stages: recipe.stages.is_some().then_some(stages), recipe })
    }

    fn entry(&self, written: &Spanned<String>) -> Result<Entry> {
        match written.get_ref().strip_prefix("-r ") {
            Some(path) => Ok(Entry::File(path.trim().to_owned())),
            None => written.get_ref().parse().map(Entry::Requirement).map_err(|why| self.error(written.span(), &why)),
        }
    }

    fn error(&self, at: Range<usize>, why: &str) -> Error {
        let line = 1 + self.text.bytes().take(at.start).filter(|&byte| byte == b'\n').count();
        let hint = "correct the spec (docs/specs.md has the format), or pass `--no-spec`";
        Error::input(format!("{}:{line}: {}", self.path, why.trim().replace(char::is_control, " ")), hint)
    }
}

fn inherit(version: &Recipe, common: &Recipe, earlier: &[Spec]) -> Result<Recipe, String> {
    let labelled = |label| earlier.iter().map(|spec| &spec.recipe).find(|known| known.label.as_ref() == Some(label));
    let label = version.label.as_ref().ok_or("the version has no `label`")?;
    if labelled(label).is_some() {
        return Err(format!("the label `{label}` is taken"));
    }
    let base = match &version.like {
        Some(like) => labelled(like).ok_or_else(|| format!("no earlier version has the label `{like}`"))?,
        None => common,
    };
    Ok(version.clone().or(base))
}

fn check(recipe: &Recipe) -> Result<(), String> {
    if recipe.until.is_some() && recipe.from.is_none() {
        return Err("`until` needs a `from`".into());
    }
    let has_script = |runner| matches!(runner, Runner::Sympy | Runner::Script);
    if recipe.tests.as_ref().is_some_and(|tests| has_script(tests.runner) && tests.program.is_empty()) {
        return Err("this runner needs `tests.program`".into());
    }
    let files = recipe.build.iter().flat_map(|build| build.files.keys());

    if let Some(path) = files.chain(recipe.tests.iter().flat_map(|tests| &tests.dir)).find(|path| !is_plain_path(path))
    {
        return Err(format!("`{path}` is not a plain path from the checkout's root"));
    }
    let is_word = |word: &str, marks: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && word.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
    };
    if let Some(package) = recipe.system.iter().flatten().find(|package| !is_word(package, "+-.")) {
        return Err(format!("`{package}` is not the name of a Debian package"));
    }
    let variables = recipe.variables.iter().chain(recipe.build.iter().map(|build| &build.variables));
    match variables.flat_map(|variables| variables.keys()).find(|name| !is_word(name, "_")) {
        Some(name) => Err(format!("`{name}` is not the name of a variable")),
        None => Ok(()),
    }
}
