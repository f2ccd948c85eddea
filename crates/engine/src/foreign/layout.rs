//! What a job sees of a foreign environment.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use envbuild_keys::Installation;
use envbuild_model::plan::{Plan, Setup};
use envbuild_model::{Context, PREFIX, Result, in_testbed};
use envbuild_runtime::{PATH, SPARE, lock_system, system_root};
use envbuild_store::Layer;
use walkdir::{DirEntry, WalkDir};

use crate::build::Tree;
use crate::{Environment, Part, Task};

/// All that is lent of the interpreter under a virtual environment, whose prefix may be a home folder's `.local`.
const INTERPRETER: [&str; 4] = ["bin", "include", "lib", "lib64"];
/// How the names of the files end that a build leaves in a checkout, outside its `.egg-info`.
const PRODUCTS: [&str; 2] = [".so", "version.py"];

/// A foreign environment before a commit is put into it.
pub(super) struct Site {
    pub installation: Installation,
    pub root: Layer,
    /// The folder that is seen at each place.
    pub places: BTreeMap<String, Part>,
    pub variables: BTreeMap<String, String>,
    /// Whether it is an unpacked image, and so holds nothing of the host's.
    pub is_image: bool,
}

impl Task<'_> {
    /// A prefix of this machine at its own path, on the root that the commit's own environment would have.
    pub(super) fn lend_prefix(&self, dir: &Path, plan: &Plan) -> Result<Site> {
        let installation = Installation::at(dir)?;
        let (executor, offline) = (self.engine.executor()?, self.engine.settings.access.offline);
        let packages: Vec<_> = plan.packages.system.iter().map(|package| package.value.clone()).collect();
        let system = || system_root(executor, &lock_system(executor, &packages, offline)?, offline);
        let root = self.journal.stage("system", "base system", system)?;

        let mut lent = vec![installation.prefix.clone()];
        lent.extend(installation.bases.iter().flat_map(|base| INTERPRETER.map(|folder| format!("{base}/{folder}"))));
        if !installation.self_contained {
            // It was linked against this machine's libraries.
            lent.retain(|place| !place.starts_with("/usr/"));
            lent.push("/usr".to_owned());
        }
        // The environment's own files name its base, so they must not be able to lead to any other folder.
        let is_folder = |place: &String| Path::new(place).symlink_metadata().is_ok_and(|there| there.is_dir());
        let places = lent.into_iter().filter(is_folder).map(|place| (place.clone(), Part::of(&root, &place))).collect();
        Ok(Site { installation, root, places, variables: BTreeMap::new(), is_image: false })
    }

    pub(super) fn lay_out(&self, site: &Site, mut setup: Setup) -> Result<Environment> {
        let Installation { prefix, python, .. } = &site.installation;
        // The environment's own idea of where the project stands cannot be `/testbed`, so the path says it.
        let roots = setup.projects.iter().flat_map(|project| match project.import_roots.as_slice() {
            [] => std::slice::from_ref(&project.dir),
            roots => roots,
        });
        let mut roots: Vec<_> = roots.map(|root| in_testbed(root)).collect();
        roots.extend(setup.variables.get("PYTHONPATH").cloned());
        let mut variables = site.variables.clone();
        let path = variables.remove("PATH").map_or(PATH.to_owned(), |own| format!("{own}:{PATH}"));
        variables.append(&mut setup.variables);
        variables.insert("PYTHONPATH".to_owned(), roots.join(":"));
        variables.insert("PATH".to_owned(), format!("{SPARE}:{prefix}/bin:{path}"));
        variables.insert("CONDA_PREFIX".to_owned(), prefix.clone());
        setup.variables = variables;

        let (store, tree) = (&self.engine.store, self.tree()?);
        let testbed = tree.parts.iter().cloned().chain(self.products(site, &tree)?).collect();
        let mut environment = Environment::new(store, site.root.clone(), Vec::new(), testbed, setup)?;
        environment.stacks.remove(PREFIX);
        environment.stacks.extend(site.places.iter().map(|(place, part)| (place.clone(), vec![part.clone()])));
        // Some environments have only a `python3`.
        if !python.ends_with("/python") {
            let link = |folder: &Path| symlink(python, folder.join("python")).doing(|| "link the interpreter");
            environment.stacks.insert(SPARE.to_owned(), vec![store.layer("alias", python, link)?.into()]);
        }
        Ok(environment)
    }

    /// What the project's build left in the checkout that it was installed from. That checkout's tracked files and
    /// history stay out, and so does, on the host, whatever else its user keeps there.
    fn products(&self, site: &Site, tree: &Tree) -> Result<Option<Part>> {
        let Some(checkout) = &site.installation.checkout else { return Ok(None) };
        let inside = |path: &str| if site.is_image { site.root.path().join(&path[1..]) } else { PathBuf::from(path) };
        let (checkout, prefix) = (inside(checkout), inside(&site.installation.prefix));
        let [git, index] = [".git", ".git/index"].map(|name| checkout.join(name));
        let is_plain = !git.is_symlink() && !index.is_symlink() && index.is_file();
        let index = if is_plain { git2::Index::open(&index).ok() } else { None };
        let tracked = index.iter().flat_map(git2::Index::iter);
        let tracked: HashSet<_> = tracked.map(|entry| entry.path).collect();

        let is_apart = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_environment = entry.path() == prefix || name == "site-packages";
            entry.depth() > 0 && (is_environment || name.starts_with('.') || name == "__pycache__")
        };
        let entries = WalkDir::new(&checkout).sort_by_file_name().into_iter().filter_entry(|entry| !is_apart(entry));
        let product = |entry: DirEntry| {
            let path = entry.path().strip_prefix(&checkout).ok()?.to_str()?.to_owned();
            let is_built =
                site.is_image || path.contains(".egg-info/") || PRODUCTS.iter().any(|end| path.ends_with(end));
            let is_untracked = !tree.files.contains_key(&path) && !tracked.contains(path.as_bytes());
            let file = entry.metadata().ok().filter(|file| file.is_file() && is_built && is_untracked)?;
            Some((path, file.len(), file.modified().ok()))
        };
        let files: Vec<_> = entries.flatten().filter_map(product).collect();
        let layer = self.engine.store.layer("borrowed", &(&checkout, &files), |draft| {
            files.iter().try_for_each(|(path, ..)| {
                let copy = draft.join(path);
                let copied = fs::create_dir_all(copy.parent().unwrap_or(draft));
                copied.and_then(|()| fs::copy(checkout.join(path), &copy)).map(drop).doing(|| format!("copy {path}"))
            })
        })?;
        Ok(Some(layer.into()))
    }
}
