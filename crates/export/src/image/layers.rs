//! Which files go in which layer: those that most images share come first.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use envbuild_engine::{Engine, Environment, Part};
use envbuild_model::lock::{Artifact, Lock, Package, System};
use envbuild_model::text::decode;
use envbuild_model::{Context, PREFIX, Result, TESTBED};
use envbuild_runtime::{HOME, USER, system_root};
use envbuild_store::parallel;

use super::UID;
use super::files::{Entry, Files};

pub(super) const WHEELHOUSE: &str = "/opt/wheelhouse";
pub(super) const TOOLS: &str = "/opt/tools";
/// A pack of git objects this large gets a layer of its own, which later commits share.
const LARGE_PACK: u64 = 1 << 20;
const MOST_PACK_LAYERS: usize = 8;
/// The kinds of the prefix's layers that commits share. Any other is the project's.
const INTERPRETER: [&str; 2] = ["conda", "zones"];
const DEPENDENCIES: [&str; 2] = ["packages", "precompiled"];
/// What may tell of the host's mirrors, proxies or passwords.
const OF_THE_HOST: [&str; 5] =
    ["/etc/apt/auth.conf", "/etc/apt/auth.conf.d", "/etc/machine-id", "/var/lib/apt/lists", "/var/log"];

pub(super) type Layers = Vec<(&'static str, Files)>;

/// The base, the system packages, the interpreter and the dependencies.
pub(super) fn shared(engine: &Engine, lock: &Lock, environment: &Environment) -> Result<Layers> {
    let bare = System { debs: Vec::new(), ..lock.system.clone() };
    let base = root(system_root(engine.executor()?, &bare, true)?.path())?;
    let system = root(environment.root.path())?.over(&base);
    let mut layers = vec![("base", base), ("system packages", system)];
    layers.push(("interpreter", stack(environment, PREFIX, |kind| INTERPRETER.contains(&kind))?));
    layers.push(("dependencies", stack(environment, PREFIX, |kind| DEPENDENCIES.contains(&kind))?));
    layers.push(("wheelhouse", wheelhouse(engine, lock)?));
    Ok(layers)
}

/// The history, the checkout with what its build made, and the editable install.
pub(super) fn of_the_commit(environment: &Environment) -> Result<Layers> {
    let mut checkout = stack(environment, TESTBED, |_| true)?;
    let folder = Path::new(&TESTBED[1..]).join(".git/objects/pack");
    let size = |entry: &Entry| if let Entry::File { found, .. } = entry { found.len() } else { 0 };
    let mut packs: Vec<(u64, PathBuf)> = checkout.0.iter().map(|(path, entry)| (size(entry), path.clone())).collect();
    packs.retain(|(size, path)| {
        *size >= LARGE_PACK && path.starts_with(&folder) && path.extension() == Some("pack".as_ref())
    });
    packs.sort_by(|a, b| b.cmp(a));
    let mut layers = Layers::new();
    for (_, path) in packs.iter().take(MOST_PACK_LAYERS) {
        let mut pack = checkout.take(path);
        pack.0.extend(checkout.take(path.with_extension("idx")).0);
        layers.push(("history", pack));
    }
    layers.push(("checkout", checkout));
    let is_shared = |kind: &str| INTERPRETER.contains(&kind) || DEPENDENCIES.contains(&kind);
    layers.push(("project", stack(environment, PREFIX, |kind| !is_shared(kind))?));
    Ok(layers)
}

pub(super) fn tools(folder: &Path) -> Result<Files> {
    fs::read_dir(folder).given(|| format!("open {}", folder.display()), "give `--tools` a folder")?;
    Files::of(TOOLS, [folder.to_owned()].into_iter())
}

/// Bytecode is left out, since it depends on what has run in this store, unless the lock has it compiled beforehand.
fn stack(environment: &Environment, place: &str, wanted: impl Fn(&str) -> bool) -> Result<Files> {
    let parts =
        environment.stacks[place].iter().filter(|part| part.layer.kind() != "bytecode" && wanted(part.layer.kind()));
    Files::of(place, parts.map(Part::path))
}

/// A root as a standalone image needs it: with the folders that an executor would mount, and the same user everywhere.
fn root(folder: &Path) -> Result<Files> {
    let mut files = Files::of("/", [folder.to_owned()].into_iter())?;
    for path in OF_THE_HOST.iter().chain(&["/dev"]) {
        files.take(path);
    }
    let folders = [("/dev", 0o755), ("/root", 0o700), ("/tmp", 0o1777), ("/var/log", 0o755), ("/var/tmp", 0o1777)];
    folders.into_iter().for_each(|(path, mode)| files.put(path, Entry::Folder { mode }));
    let accounts =
        [("passwd", format!("{USER}:x:{UID}:{UID}::{HOME}:/bin/bash")), ("group", format!("{USER}:x:{UID}:"))];
    for (table, ours) in accounts {
        files.take(format!("/etc/{table}-"));
        if let Some(Entry::File { from, .. }) = files.0.get(&Path::new("etc").join(table)) {
            let text = decode(&fs::read(from).doing(|| format!("read {}", from.display()))?);
            let lines = text.lines().map(|line| if line.split(':').next() == Some(USER) { &ours } else { line });
            files.text(&format!("/etc/{table}"), lines.flat_map(|line| [line, "\n"]).collect::<String>());
        }
    }
    Ok(files)
}

/// What pip needs to build the checkout again with no index. Everything else that it could ask for is installed.
fn wheelhouse(engine: &Engine, lock: &Lock) -> Result<Files> {
    let mut wanted = BTreeMap::new();
    let mut pending: Vec<&Package> = lock.build_tools.values().flatten().collect();
    while let Some(tool) = pending.pop() {
        if let Artifact::File { file, .. } = &tool.artifact {
            wanted.entry(file).or_insert(tool);
        }
        pending.extend(tool.build.iter().flat_map(|build| &build.tools));
    }
    let wanted: Vec<_> = wanted.into_iter().collect();
    let fetched = parallel::map(&wanted, |(_, tool)| engine.sources().fetch(&tool.name, &tool.artifact))?;
    let mut files = Files::default();
    files.put(WHEELHOUSE, Entry::Folder { mode: 0o755 });
    for ((name, _), from) in wanted.iter().zip(fetched) {
        files.copy(&format!("{WHEELHOUSE}/{name}"), from)?;
    }
    // Older setuptools fetches `setup_requires` itself, and heeds none of pip's variables.
    let settings = format!("[easy_install]\nindex_url = file://{WHEELHOUSE}\nfind_links = file://{WHEELHOUSE}\n");
    files.put("/root", Entry::Folder { mode: 0o700 });
    ["/root", HOME].iter().for_each(|home| files.text(&format!("{home}/.pydistutils.cfg"), &settings));
    Ok(files)
}
