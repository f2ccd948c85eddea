//! A locked distribution as a layer. Source is built apart from any checkout, and only its wheel is kept.

use std::path::{Path, PathBuf};

use envbuild_checkout::git_dependency;
use envbuild_index::unpack_source;
use envbuild_model::lock::{Artifact, Package};
use envbuild_model::plan::Build;
use envbuild_model::repair::Stage;
use envbuild_model::text::decode;
use envbuild_model::{Date, Error, Fault, Name, Requirement, Result};
use envbuild_runtime::{Mount, SPARE};
use envbuild_store::{Layer, Owner, Scratch, link_tree, parallel, plain_text};
use serde::{Deserialize, Serialize};

use super::driver::{self, Order};
use super::{Asking, Installed, Unbuilt, install};
use crate::environment::overlay;
use crate::ground::Ground;
use crate::{Part, Step, Task};

/// The first day that a zip archive can hold, which stands for today in a dependency's build.
const EPOCH: i64 = 315_619_200;
const DOWNLOADS_AT_ONCE: usize = 8;

/// A dependency's source, laid out for one build.
struct Source {
    mount: Mount,
    /// The folders of the host that the mount shows, top first.
    layers: Vec<PathBuf>,
    /// The folder to build, relative to the mount.
    folder: String,
    build: Build,
    /// What the mount stands on.
    _held: (Scratch, Vec<Part>),
}

/// What makes one build of a package differ from another.
#[derive(Serialize)]
pub(super) struct Recipe<'a>(&'a Artifact, Option<(&'a std::collections::BTreeMap<String, String>, Vec<Recipe<'a>>)>);

impl<'a> Recipe<'a> {
    fn of(package: &'a Package) -> Self {
        Self(&package.artifact, package.build.as_ref().map(|build| (&build.variables, Self::all(&build.tools))))
    }

    pub fn all(packages: &'a [Package]) -> Vec<Self> {
        packages.iter().map(Self::of).collect()
    }
}

impl Task<'_> {
    pub(crate) fn install_all(&self, ground: &Ground, packages: &[Package]) -> Step<Vec<Installed>> {
        let found = packages.iter().map(|package| self.find_installed(ground, package)).collect::<Option<_>>();
        let install = |package: &_| self.install(ground, package, Asking::Settled).map_err(Unbuilt::into_halt);
        found.map_or_else(|| parallel::map_on(DOWNLOADS_AT_ONCE, packages, install), Ok)
    }

    /// One layer with the files of all. Where two hold the same path, the later wins.
    pub(crate) fn merged(&self, installed: &[Installed]) -> Result<Layer> {
        let parts: Vec<_> = installed.iter().map(Installed::files).collect();
        let link = |draft: &Path| parts.iter().try_for_each(|part| link_tree(&part.path(), draft));
        self.engine.store.layer("packages", &parts, link)
    }

    fn find_installed(&self, ground: &Ground, package: &Package) -> Option<Installed> {
        let store = &self.engine.store;
        let layer = match package.artifact.is_wheel() {
            true => store.find_layer("wheel", &(&package.artifact, ground.python)),
            false => store.find_layer("built", &built_key(package, ground)).or_else(|| {
                store.layer_named(&store.recall::<String>("pure-build", &built_key(package, &ground.version))?)
            }),
        };
        layer.map(|layer| Installed { layer })
    }

    pub(crate) fn install(&self, ground: &Ground, package: &Package, asking: Asking) -> Result<Installed, Unbuilt> {
        if let Some(installed) = self.find_installed(ground, package) {
            return Ok(installed);
        }
        let stage = Stage::Dependency(vec![Requirement::pin(&package.name, &package.version)]);
        let layer = match package.artifact.is_wheel() {
            true => self.install_wheel(ground.python, &package.name, &package.artifact).map_err(Unbuilt::from),
            false => self.build_dependency(ground, package, asking, &stage),
        };
        layer.map(|layer| Installed { layer }).map_err(|unbuilt| unbuilt.at(stage))
    }

    fn build_dependency(
        &self,
        ground: &Ground,
        package: &Package,
        asking: Asking,
        stage: &Stage,
    ) -> Result<Layer, Unbuilt> {
        let (store, mut is_pure) = (&self.engine.store, false);
        let layer = store.layer("built", &built_key(package, ground), |draft| {
            let Source { mount, layers, folder, mut build, _held } = self.source(&package.name, &package.artifact)?;
            let locked = package.build.clone().unwrap_or_default();
            build.variables = locked.variables;
            let delivery = self.drive(Order {
                subject: &format!("{} {}", package.name, package.version),
                stage: stage.clone(),
                ground,
                build: &build,
                tools: &locked.tools,
                crates: self.crates(ground, &layers, &folder, locked.crates_as_of)?,
                asking,
                mounts: vec![mount],
                folder: format!("{SPARE}/{folder}"),
                import_roots: None,
                epoch: EPOCH,
            })?;
            is_pure = delivery.is_pure;
            Ok::<_, Unbuilt>(install(&delivery.wheel, ground.python, draft)?)
        })?;
        // What needed a Debian package to build must not seem to build without it.
        if is_pure && ground.root.name().starts_with("base/") {
            store.remember("pure-build", &built_key(package, &ground.version), &layer)?;
        }
        Ok(layer)
    }

    fn source(&self, name: &Name, artifact: &Artifact) -> Result<Source> {
        let scratch = self.engine.store.scratch()?;
        let Artifact::Git { git, commit, subdirectory } = artifact else {
            let root = scratch.dir("source")?;
            let folder = unpack_source(&self.engine.sources.fetch(name, artifact)?, &root)?;
            Owner::current().adopt(&root)?;
            return Ok(Source {
                build: build_of(&plain_text(&folder.join("pyproject.toml")).unwrap_or_default()),
                folder: folder.strip_prefix(&root).unwrap_or(Path::new("")).to_string_lossy().into_owned(),
                layers: vec![root.clone()],
                mount: Mount::Writable { from: root, to: SPARE.to_owned() },
                _held: (scratch, Vec::new()),
            });
        };
        let access = &self.engine.settings.access;
        let (repo, commit, _) = git_dependency(&format!("git+{git}@{commit}"), Date::MAX_UTC, access)?;
        let layers = repo.checkout(&self.engine.store, commit).map_err(theirs)?.layers;
        let parts: Vec<Part> = layers.into_iter().map(Part::from).collect();
        let (git, path) = (repo.git()?, Path::new(subdirectory).join("pyproject.toml"));
        let blob = git.revparse_single(&format!("{commit}:{}", path.display())).and_then(|found| found.peel_to_blob());
        Ok(Source {
            build: build_of(&blob.map(|blob| decode(blob.content())).unwrap_or_default()),
            folder: subdirectory.clone(),
            layers: parts.iter().map(Part::path).collect(),
            // A build can be larger than a throwaway overlay, which lives in memory.
            mount: overlay(SPARE, &parts, Some(scratch.dir("changes")?)),
            _held: (scratch, parts),
        })
    }
}

fn built_key<'a>(package: &'a Package, toolchain: &'a impl Serialize) -> impl Serialize + 'a {
    (Recipe::of(package), toolchain, driver::KEY.as_str())
}

/// The tools that a dependency's source declares.
pub(crate) fn declared_build(task: &Task, name: &Name, artifact: &Artifact) -> Result<Vec<Requirement>> {
    if let Some(requires) = task.engine.store.recall("declared-build", artifact) {
        return Ok(requires);
    }
    let requires = task.source(name, artifact)?.build.requires;
    task.engine.store.remember("declared-build", artifact, &requires)?;
    Ok(requires)
}

/// An address that a repository gives is not the user's input, so it is the build that fails over a bad one.
fn theirs(error: Error) -> Error {
    match error.fault {
        Fault::Input => Error::build(format!("a git dependency cannot be had: {}", error.cause)),
        _ => error,
    }
}

/// What the text of a `pyproject.toml` says of the build.
fn build_of(pyproject: &str) -> Build {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "kebab-case")]
    struct Table {
        requires: Vec<String>,
        build_backend: Option<String>,
        backend_path: Vec<String>,
    }
    let read = || toml::from_str::<toml::Table>(pyproject).ok()?.remove("build-system")?.try_into::<Table>().ok();
    let table = read().unwrap_or_default();
    let mut requires: Vec<Requirement> = table.requires.iter().filter_map(|line| line.parse().ok()).collect();
    if table.build_backend.as_ref().is_none_or(|backend| backend.starts_with("setuptools")) {
        requires.extend(["setuptools", "wheel"].map(|name| Requirement::named(&Name::new(name))));
    }
    Build { backend: table.build_backend, backend_path: table.backend_path, requires, ..Build::default() }
}
