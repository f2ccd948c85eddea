//! Compiling on a second core what a run is likely to import.
//!
//! A new release or interpreter has new bytecode, but a repository's runs import much the same paths as before.

use std::collections::BTreeSet;
use std::path::PathBuf;

use envbuild_model::{Minor, Result};
use envbuild_runtime::Job;

use super::{Warm, Warmth, shown};

const MEMO: &str = "imported";
/// Stands for the interpreter's folder in a path that is kept.
const ANY_PYTHON: &str = "lib/python*/";
/// Before this one, a reader may see half a file of bytecode.
const FIRST_PYTHON: Minor = Minor(3, 4);
/// Fewer are compiled sooner than another interpreter starts.
const FEWEST: usize = 8;
/// A command line has room for twice as many paths of this length.
const MOST: usize = 4000;
const LONGEST: usize = 250;

impl Warmth<'_> {
    fn imported(&self, place: &str) -> BTreeSet<String> {
        self.store.recall(MEMO, &(self.identity, &self.purpose, place)).unwrap_or_default()
    }

    fn own_folder(&self) -> String {
        format!("lib/python{}/", self.python)
    }

    pub(super) fn note_imported<'s>(&self, place: &str, sources: impl Iterator<Item = &'s String>) -> Result<()> {
        let (mut imported, folder) = (self.imported(place), self.own_folder());
        let before = imported.len();
        imported.extend(sources.map(|source| source.replacen(&folder, ANY_PYTHON, 1)));
        if imported.len() == before {
            return Ok(());
        }
        self.store.remember(MEMO, &(self.identity, &self.purpose, place), &imported)
    }

    /// The sources at `place` that earlier runs imported, less those that are `compiled`.
    pub(super) fn likely(&self, place: &str, roots: &[PathBuf], compiled: &BTreeSet<String>) -> Vec<String> {
        let folder = self.own_folder();
        let imported = self.imported(place).into_iter().map(|source| source.replacen(ANY_PYTHON, &folder, 1));
        let missing = imported.filter(|source| self.python >= FIRST_PYTHON && !compiled.contains(source));
        let kept = missing.filter(|source| shown(roots, source).is_some_and(|(file, _)| self.keeps(&file)));
        kept.map(|source| format!("{place}/{source}")).collect()
    }
}

/// Has a process beside the job's own compile what is likely to be imported. It is no child of that one, and ends with it.
pub(crate) fn compile_ahead<'w>(job: &mut Job, stacks: impl IntoIterator<Item = &'w Warm<'w>>) {
    let likely = stacks.into_iter().flat_map(|warm| &warm.likely);
    let sources: Vec<_> = likely.filter(|source| source.len() <= LONGEST).take(MOST).cloned().collect();
    if sources.len() < FEWEST {
        return;
    }
    let (count, compile) = (job.argv.len(), "nice python -I -S -m compileall -q");
    let own: String = (1..=count).map(|place| format!(r#" "${{{place}}}""#)).collect();
    let script = format!(r#"(shift {count}; {compile} "$@" >/dev/null 2>&1 &); exec{own}"#);
    job.argv.splice(..0, ["/bin/sh", "-c", &script, "sh"].map(String::from));
    job.argv.extend(sources);
}
