//! Bytecode that one run compiled, kept for the next.
//!
//! A repository's code wrote it, so it serves that repository alone. A run is given only the bytecode of sources
//! that it has itself, so nothing of another commit can be read from it.
//!
//! A compiler's warning may be an error to a project's tests, and bytecode would hide it. Such sources are compiled by
//! each run, so that a plan which works in one store works in any.

mod ahead;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use envbuild_evidence::compiler_may_warn;
use envbuild_model::lock::Package;
use envbuild_model::{Context, Minor, Result, TESTBED, key_of};
use envbuild_runtime::{Job, Mount};
use envbuild_store::{Layer, Owner, Scratch, Store, make_plain, plain_text};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

pub(crate) use self::ahead::compile_ahead;
use crate::build::Tree;
use crate::ground::Ground;
use crate::{Environment, Part, Task};

/// How many compiled forms of one path are kept.
const KEPT_A_PATH: usize = 12;
/// Stands for the rewriter's tag in a path that is kept.
const ANY_TAG: &str = "-pytest-*.pyc";
const LARGEST_FILE: u64 = 16 << 20;
/// The kinds of layer: what runs happened to compile, and all that a lock has compiled beforehand.
pub const WARM: &str = "bytecode";
pub const PRECOMPILED: &str = "precompiled";

/// The bytecode of one repository under one interpreter.
#[derive(Clone)]
pub(crate) struct Warmth<'a> {
    store: &'a Store,
    identity: &'a str,
    scope: String,
    /// What rewrites test modules, whose bytecode holds for it alone.
    rewriter: String,
    /// How that names itself in the name of a file.
    tag: String,
    /// What the run is for, since that decides what it imports.
    purpose: String,
    kind: &'static str,
    python: Minor,
}

/// Compiled forms by the path of their source.
type Catalogue = BTreeMap<String, Vec<Compiled>>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Compiled {
    path: String,
    /// The source's time, which follows from its content, and its size.
    source: (i64, u64),
    rewriter: Option<String>,
}

/// One stack of layers, with its bytecode on top, for the length of a run.
pub(crate) struct Warm<'a> {
    warmth: Warmth<'a>,
    place: String,
    parts: Vec<Part>,
    state: State,
    /// The sources that have no bytecode yet and are likely to be imported.
    likely: Vec<String>,
}

enum State {
    /// An earlier run had this very stack.
    Known(Layer),
    New {
        known: PathBuf,
        changes: PathBuf,
    },
}

impl<'a> Task<'a> {
    pub(crate) fn warmth(&self, ground: &Ground, packages: &[Package], purpose: &str) -> Warmth<'a> {
        let pytest = packages.iter().find(|package| package.name.as_str() == "pytest");
        let version = pytest.map(|pytest| pytest.version.to_string()).unwrap_or_default();
        Warmth {
            store: &self.engine.store,
            identity: self.identity,
            scope: key_of(&(self.identity, &ground.version, WARM)),
            kind: WARM,
            python: ground.python,
            tag: format!("-pytest-{version}.pyc"),
            rewriter: version,
            purpose: purpose.to_owned(),
        }
    }
}

impl<'a> Warmth<'a> {
    /// For a checkout that brings its own pytest. Its `version` changes with each commit, and its rewriter seldom.
    pub fn with_own_pytest(self, version: &str, tree: &Tree) -> Self {
        let rewriter = tree.files.iter().find(|(path, _)| path.ends_with("_pytest/assertion/rewrite.py"));
        let rewriter = rewriter.map_or_else(|| version.to_owned(), |(_, blob)| blob.to_string());
        Self { rewriter, tag: format!("-pytest-{version}.pyc"), ..self }
    }

    /// For compiling every module beforehand. No other kind of run is given that bytecode.
    pub fn beforehand(self) -> Self {
        Self { scope: key_of(&(&self.scope, &self.purpose)), kind: PRECOMPILED, ..self }
    }

    /// Lets `run` set a job up with the environment's mounts, and gives the environment with all that is compiled by then.
    pub fn during<T>(
        &self,
        environment: &Environment,
        run: impl FnOnce(&dyn Fn(&mut Job)) -> Result<T>,
    ) -> Result<(T, Environment)> {
        let scratch = self.store.scratch()?;
        let stacks = environment.stacks.iter().map(|(place, parts)| self.open(place, parts, &scratch));
        let stacks = stacks.collect::<Result<Vec<_>>>()?;
        let result = run(&|job| {
            job.mounts = stacks.iter().map(Warm::mount).collect();
            compile_ahead(job, &stacks);
        })?;
        let stacks = stacks.into_iter().map(|warm| Ok((warm.place.clone(), warm.close()?))).collect::<Result<_>>()?;
        Ok((result, Environment { stacks, ..environment.clone() }))
    }

    /// Lays out the bytecode that is known for the sources in `parts`.
    pub fn open(&self, place: &str, parts: &[Part], scratch: &Scratch) -> Result<Warm<'a>> {
        let warm = |state, likely| Warm {
            warmth: self.clone(),
            place: place.to_owned(),
            parts: parts.to_vec(),
            state,
            likely,
        };
        if let Some(layer) = self.store.find_layer(self.kind, &self.key(place, parts)) {
            return Ok(warm(State::Known(layer), Vec::new()));
        }
        let name = key_of(&place);
        let (known, changes) = (scratch.dir(&format!("{name}-known"))?, scratch.dir(&format!("{name}-changes"))?);
        let (pool, roots) = (self.pool()?, parts.iter().map(Part::path).collect::<Vec<_>>());
        let mut compiled = BTreeSet::new();
        for (source, forms) in self.catalogue(place) {
            let Some((_, stamp)) = shown(&roots, &source) else { continue };
            let fits = |form: &&Compiled| {
                form.source == stamp && form.rewriter.as_ref().is_none_or(|rewriter| *rewriter == self.rewriter)
            };
            for form in forms.iter().filter(fits) {
                // What the pool has lost is compiled again.
                let linked =
                    link(&pool.join(key_of(&(place, form))), &known.join(form.path.replace(ANY_TAG, &self.tag)));
                if linked.is_ok() {
                    compiled.insert(source.clone());
                }
            }
        }
        Owner::current().adopt(&known)?;
        Ok(warm(State::New { known, changes }, self.likely(place, &roots, &compiled)))
    }

    fn keeps(&self, source: &Path) -> bool {
        self.kind == PRECOMPILED || !plain_text(source).is_some_and(|text| compiler_may_warn(&text, self.python))
    }

    /// A project's editable files change from commit to commit and hold next to no code, so a prefix goes by the rest.
    fn key<'k>(&'k self, place: &'k str, parts: &'k [Part]) -> impl Serialize + 'k {
        let counts = move |part: &&Part| place == TESTBED || part.layer.kind() != "project";
        let rewriter = (place == TESTBED).then_some((&self.rewriter, &self.tag));
        (&self.scope, &self.purpose, place, rewriter, parts.iter().filter(counts).collect::<Vec<_>>())
    }

    fn pool(&self) -> Result<PathBuf> {
        self.store.area(&format!("bytecode/{}", self.scope))
    }

    fn catalogue(&self, place: &str) -> Catalogue {
        self.store.recall("bytecode", &(&self.scope, place)).unwrap_or_default()
    }
}

impl Warm<'_> {
    pub fn mount(&self) -> Mount {
        let (top, keep) = match &self.state {
            State::Known(layer) => (layer.path(), None),
            State::New { known, changes } => (known.as_path(), Some(changes.clone())),
        };
        let lower = [top.to_owned()].into_iter().chain(self.parts.iter().map(Part::path)).collect();
        Mount::Overlay { lower, keep, to: self.place.clone() }
    }

    /// Keeps what the run compiled, and gives the stack with all its bytecode on top.
    pub fn close(self) -> Result<Vec<Part>> {
        let Self { warmth, place, parts, state, .. } = self;
        let layer = match state {
            State::Known(layer) => layer,
            State::New { known, changes } => {
                harvest(&warmth, &place, &parts, &changes, &known)?;
                let take = |draft: &Path| fs::rename(&known, draft).doing(|| format!("keep {}", known.display()));
                warmth.store.layer(warmth.kind, &warmth.key(&place, &parts), take)?
            }
        };
        Ok([layer.into()].into_iter().chain(parts).collect())
    }
}

fn harvest(warmth: &Warmth, place: &str, parts: &[Part], changes: &Path, known: &Path) -> Result<()> {
    let (pool, roots) = (warmth.pool()?, parts.iter().map(Part::path).collect::<Vec<_>>());
    let mut found = Vec::new();
    for entry in WalkDir::new(changes).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        let Some(path) = entry.path().strip_prefix(changes).ok().and_then(Path::to_str) else { continue };
        let Some((source, rewritten)) = source_of(path) else { continue };
        // A source that the run changed is not the one in the layers, and tracked bytecode stays as it is.
        let is_own = changes.join(&source).symlink_metadata().is_ok() || shown(&roots, path).is_some();
        let is_small = entry.path().symlink_metadata().is_ok_and(|metadata| metadata.len() <= LARGEST_FILE);
        let Some((file, stamp)) = shown(&roots, &source).filter(|_| is_small && !is_own) else { continue };
        let rewriter = rewritten.then(|| warmth.rewriter.clone());
        let form = Compiled { path: path.replace(&warmth.tag, ANY_TAG), source: stamp, rewriter };
        if !warmth.keeps(&file) || make_plain(entry.path()).is_err() {
            continue;
        }
        let (pooled, given) = (pool.join(key_of(&(place, &form))), known.join(path));
        // Bytecode that the run was given and compiled again was of no use, as when a loss of power has emptied it.
        let _ = fs::remove_file(&given).and_then(|()| fs::remove_file(&pooled));
        // The pool may have it already, from a run beside this one.
        let _ = (link(entry.path(), &pooled), link(entry.path(), &given));
        found.push((source, form));
    }
    if found.is_empty() {
        return Ok(());
    }
    let _alone = warmth.store.hold(&format!("bytecode-{}", warmth.scope))?;
    warmth.note_imported(place, found.iter().filter(|(_, form)| form.rewriter.is_none()).map(|(source, _)| source))?;
    let mut catalogue = warmth.catalogue(place);
    for (source, form) in found {
        let forms = catalogue.entry(source).or_default();
        forms.retain(|known| *known != form);
        forms.insert(0, form);
        for dropped in forms.drain(KEPT_A_PATH.min(forms.len())..) {
            let _ = fs::remove_file(pool.join(key_of(&(place, &dropped))));
        }
    }
    warmth.store.remember("bytecode", &(&warmth.scope, place), &catalogue)
}

/// The source that bytecode at `path` was compiled from, and whether pytest rewrote it.
fn source_of(path: &str) -> Option<(String, bool)> {
    let stem = path.strip_suffix(".pyc")?;
    let Some((folder, name)) = stem.rsplit_once("__pycache__/") else { return Some((format!("{stem}.py"), false)) };
    let (module, tag) = name.split_once('.').filter(|_| !name.contains('/'))?;
    Some((format!("{folder}{module}.py"), tag.to_ascii_lowercase().contains("pytest")))
}

/// The plain file that a stack shows at `path`, with its time and size. No link is followed: one may lead anywhere on
/// the host, and a folder of bytecode laid over it would hide it.
fn shown(roots: &[PathBuf], path: &str) -> Option<(PathBuf, (i64, u64))> {
    'layers: for root in roots {
        let ends = path.match_indices('/').map(|(end, _)| end).chain([path.len()]);
        for end in ends {
            let Ok(found) = root.join(&path[..end]).symlink_metadata() else { continue 'layers };
            // Anything but a folder on the way hides whatever lies below.
            if end == path.len() || !found.is_dir() {
                return (end == path.len() && found.is_file()).then(|| (root.join(path), (found.mtime(), found.len())));
            }
        }
    }
    None
}

fn link(from: &Path, to: &Path) -> std::io::Result<()> {
    fs::hard_link(from, to).or_else(|_| {
        to.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::hard_link(from, to)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_behind_a_link_has_no_bytecode() {
        let layers = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let roots = [0, 1].map(|place| layers[place].path().to_owned());
        for folder in ["real", "moved"] {
            fs::create_dir(roots[1].join(folder)).unwrap();
            fs::write(roots[1].join(folder).join("a.py"), "").unwrap();
        }
        std::os::unix::fs::symlink(roots[1].join("real"), roots[0].join("moved")).unwrap();
        assert!(shown(&roots, "real/a.py").is_some());
        assert_eq!(shown(&roots, "moved/a.py"), None);
    }

    #[test]
    fn bytecode_is_traced_to_its_source() {
        assert_eq!(source_of("a/__pycache__/b.cpython-39.pyc"), Some(("a/b.py".into(), false)));
        assert_eq!(source_of("__pycache__/b.cpython-39-pytest-6.2.5.pyc"), Some(("b.py".into(), true)));
        assert_eq!(source_of("a/__pycache__/b.cpython-27-PYTEST.pyc"), Some(("a/b.py".into(), true)));
        assert_eq!(source_of("a/b.pyc"), Some(("a/b.py".into(), false)));
        assert_eq!(source_of("a/b.py"), None);
    }
}
