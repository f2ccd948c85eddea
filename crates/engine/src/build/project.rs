//! A folder of the checkout, installed editable.

use std::collections::BTreeMap;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::Path;

use envbuild_checkout::Oid;
use envbuild_model::lock::Package;
use envbuild_model::plan::{Build, Project};
use envbuild_model::repair::Stage;
use envbuild_model::{Context, Date, Error, Minor, PREFIX, Result, TESTBED, in_testbed, is_plain_path, key_of};
use envbuild_runtime::{Mount, PATH, SPARE};
use envbuild_store::{Owner, parallel, sorted_names};

use super::dependency::Recipe;
use super::driver::{self, Order};
use super::{Asking, INSTALLED, Installed, PRODUCTS, Unbuilt, install, products, reuse};
use crate::environment::{files_layer, overlay};
use crate::ground::Ground;
use crate::{Part, Task};

/// The commit, laid out.
pub(crate) struct Tree {
    /// Top first.
    pub parts: Vec<Part>,
    /// The tracked files.
    pub files: BTreeMap<String, Oid>,
    /// The commit's time, in seconds since 1970.
    pub epoch: i64,
    pub notes: Vec<String>,
    /// What names the patch among `parts`, if there is one. No commit's build ever takes anything from its build.
    pub patch: Option<String>,
}

impl Tree {
    /// The tags that a build can see, and take its version from. A commit may gain one at any time.
    fn tags(&self) -> Vec<String> {
        let histories = self.parts.iter().filter(|part| part.layer.kind() == "git");
        histories.filter_map(|part| fs::read_to_string(part.path().join(".git/packed-refs")).ok()).collect()
    }
}

impl Task<'_> {
    pub(crate) fn tree(&self) -> Result<Tree> {
        self.journal.stage("checkout", "checkout", || {
            let checkout = self.repo.checkout(&self.engine.store, self.commit)?;
            let git = self.repo.git()?;
            let epoch = git.find_commit(self.commit).doing(|| format!("read {}", self.commit))?.time().seconds();
            let parts = checkout.layers.into_iter().map(Part::from).collect();
            Ok(Tree { parts, files: self.repo.files(self.commit)?, epoch, notes: checkout.notes, patch: None })
        })
    }

    /// Builds a project, unless this repository has a build that read nothing but files that are the same here.
    pub(crate) fn build_project(
        &self,
        ground: &Ground,
        tree: &Tree,
        (project, build): (&Project, &Build),
        tools: &[Package],
        asking: Asking,
    ) -> Result<Installed, Unbuilt> {
        let store = &self.engine.store;
        let place = (&project.dir, &project.import_roots);
        let recipe = key_of(&(self.identity, place, build, Recipe::all(tools), ground, driver::KEY.as_str()));
        let key = (&recipe, tree.patch.clone().unwrap_or_else(|| self.commit.to_string()), tree.tags());
        let reused = || tree.patch.is_none().then(|| reuse::find(store, &recipe, &tree.files))?;
        if let Some(layer) = store.find_layer("project", &key).or_else(reused) {
            return Ok(Installed { layer });
        }
        let stage = || Stage::Build(project.dir.clone());
        let mut reads = None;
        let layer = store.layer("project", &key, |draft| {
            let scratch = store.scratch()?;
            let changes = scratch.dir("changes")?;
            let given = given_files(self, build)?;
            let parts: Vec<Part> = tree.parts.iter().cloned().chain(given).collect();
            let (build, cache) = self.with_compiler_cache(build, tree)?;
            let layers: Vec<_> = parts.iter().map(Part::path).collect();
            let delivery = self.drive(Order {
                subject: project.name.as_ref().map_or("the project", |name| name.as_str()),
                stage: stage(),
                ground,
                build: &build,
                tools,
                crates: self.crates(ground, &layers, &project.dir, Date::from_timestamp(tree.epoch, 0))?,
                asking,
                mounts: [overlay(TESTBED, &parts, Some(changes.clone()))].into_iter().chain(cache).collect(),
                folder: in_testbed(&project.dir),
                import_roots: Some(project.import_roots.iter().map(|root| in_testbed(root)).collect()),
                epoch: tree.epoch,
            })?;
            install(&delivery.wheel, ground.python, draft)?;
            mark_editable(&draft.join(INSTALLED), ground.python, &project.dir)?;
            products::gather(&changes, &tree.files, &draft.join(PRODUCTS))?;
            reads = delivery.reads.filter(|_| tree.patch.is_none());
            Ok(())
        });
        let layer = layer.map_err(|unbuilt: Unbuilt| unbuilt.at(stage()))?;
        if let Some(reads) = reads {
            reuse::keep(store, &recipe, &tree.files, reads, &layer)?;
        }
        Ok(Installed { layer })
    }

    /// Sends the compilers of a native build through ccache, with a cache that only this repository uses.
    fn with_compiler_cache(&self, build: &Build, tree: &Tree) -> Result<(Build, Option<Mount>)> {
        let mut build = build.clone();
        if !build.native {
            return Ok((build, None));
        }
        let cache = self.engine.store.area(&format!("objects/{}", self.identity))?;
        Owner::current().adopt_top(&cache)?;
        let variables = [
            ("PATH", format!("/usr/lib/ccache:{PREFIX}/bin:{PATH}")),
            ("CCACHE_DIR", SPARE.to_owned()),
            ("CCACHE_MAXSIZE", "1G".to_owned()),
            ("CCACHE_COMPILERCHECK", "content".to_owned()),
            // Every header must be opened, or the watch on the build's reads would miss it.
            ("CCACHE_NOINODECACHE", "1".to_owned()),
            ("MAKEFLAGS", format!("-j{}", parallel::cores())),
        ];
        for (name, value) in variables {
            build.variables.entry(name.to_owned()).or_insert(value);
        }
        let to = SPARE.to_owned();
        let mount = match tree.patch {
            Some(_) => Mount::Overlay { lower: vec![cache], keep: None, to },
            None => Mount::Writable { from: cache, to },
        };
        Ok((build, Some(mount)))
    }

    /// A layer that puts the folders of the projects that are not built on the path.
    pub(crate) fn path_layer(&self, python: Minor, projects: &[Project]) -> Result<Option<Part>> {
        let roots = projects.iter().filter(|project| project.build.is_none()).flat_map(|project| &project.import_roots);
        let lines: String =
            roots.filter(|root| !root.contains(['\n', '\r'])).map(|root| in_testbed(root) + "\n").collect();
        let file = [(format!("{}/__testbed__.pth", python.site_packages()), lines.as_str())];
        (!lines.is_empty()).then(|| Ok(files_layer(&self.engine.store, &file)?.into())).transpose()
    }
}

/// The untracked files that a build is given. They lie under the checkout, so none hides a tracked file.
fn given_files(task: &Task, build: &Build) -> Result<Option<Part>> {
    if let Some(path) = build.files.keys().find(|path| !is_plain_path(path)) {
        return Err(Error::input(
            format!("the build file `{path}` lies outside the checkout"),
            "give a path from its root",
        ));
    }
    let files: Vec<_> = build.files.iter().map(|(path, text)| (path, text.as_str())).collect();
    (!files.is_empty()).then(|| Ok(files_layer(&task.engine.store, &files)?.into())).transpose()
}

/// Records where the project was installed from, as PEP 610 has it. After `setup.py develop` the metadata in
/// the checkout is the only one, or each entry point would be found twice.
fn mark_editable(prefix: &Path, python: Minor, folder: &str) -> Result<()> {
    let site = prefix.join(python.site_packages());
    let origin = serde_json::json!({"dir_info": {"editable": true}, "url": format!("file://{}", in_testbed(folder))});
    let mark = || -> std::io::Result<()> {
        let names = sorted_names(&site);
        let is_linked = names.iter().any(|name| name.ends_with(".egg-link"));
        for name in names.iter().filter(|name| name.ends_with(".dist-info")) {
            if is_linked {
                fs::remove_dir_all(site.join(name))?;
            } else {
                fs::write(site.join(name).join("direct_url.json"), origin.to_string())?;
                let mut record = OpenOptions::new().append(true).open(site.join(name).join("RECORD"))?;
                writeln!(record, "{name}/direct_url.json,,")?;
            }
        }
        Ok(())
    };
    mark().doing(|| format!("write in {}", site.display()))
}
