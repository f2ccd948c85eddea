//! One build in one container: it sees its source and its tools, and has no network.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use envbuild_model::lock::Package;
use envbuild_model::plan::Build;
use envbuild_model::repair::{Failure, Stage};
use envbuild_model::text::{decode, tail};
use envbuild_model::{Context, PREFIX, Result, key_of};
use envbuild_runner::{DIR_IN, DIR_OUT, HARNESS};
use envbuild_runtime::{Job, Mount, Output};
use envbuild_store::{Scratch, parallel};
use serde::de::DeserializeOwned;
use serde_json::json;

use super::crates::Crates;
use super::{Asking, Unbuilt};
use crate::bytecode::compile_ahead;
use crate::environment::{activated, files_layer, overlay};
use crate::ground::Ground;
use crate::{Halt, Task};

macro_rules! driver {
    ($($path:literal,)+) => { &[$(($path, include_str!(concat!("../../driver/", $path)))),+] };
}

const FILES: &[(&str, &str)] = driver![
    "build.py",
    "_envbuild_driver/__init__.py",
    "_envbuild_driver/backends.py",
    "_envbuild_driver/downloads.py",
    "_envbuild_driver/legacy.py",
    "_envbuild_driver/needs.py",
    "_envbuild_driver/reads.py",
    "_envbuild_driver/wheels.py",
];

/// Stands for the driver in the key of whatever it builds.
pub(super) static KEY: LazyLock<String> = LazyLock::new(|| key_of(&(FILES, Build::FLAGS)));

/// A report from a build that is larger than this is not read.
const LARGEST_REPORT: u64 = 16 << 20;
/// How much is logged of a build that worked.
const LOGGED_LINES: usize = 20;

pub(super) struct Order<'a> {
    /// What is built, for a person.
    pub subject: &'a str,
    /// The stage that a failure belongs to.
    pub stage: Stage,
    pub ground: &'a Ground,
    pub build: &'a Build,
    pub tools: &'a [Package],
    pub crates: Option<Crates>,
    pub asking: Asking<'a>,
    /// The mounts that hold the source, and the folder to build.
    pub mounts: Vec<Mount>,
    pub folder: String,
    /// For a project of the checkout, where its code stands. It is then built editable, and its reads are watched.
    pub import_roots: Option<Vec<String>>,
    /// What the build takes for today, in seconds since 1970.
    pub epoch: i64,
}

/// What a build left. None of it is trusted.
pub(super) struct Delivery {
    pub wheel: PathBuf,
    /// The files of the checkout that it opened, where that is known.
    pub reads: Option<Vec<String>>,
    /// Whether it neither compiled anything nor tried to, so that no compiler or library could change the wheel.
    pub is_pure: bool,
    _scratch: Scratch,
}

impl Task<'_> {
    pub(super) fn drive(&self, order: Order) -> Result<Delivery, Unbuilt> {
        let store = &self.engine.store;
        let tools = self.merged(&self.install_all(order.ground, order.tools)?)?;
        let scratch = store.scratch()?;
        let (dir_in, dir_out, log) = (scratch.dir("in")?, scratch.dir("out")?, scratch.path().join("log"));
        fs::write(dir_in.join("request.json"), request(&order)).doing(|| format!("write in {}", dir_in.display()))?;

        let argv = ["python", &format!("{HARNESS}/build.py"), &format!("{DIR_IN}/request.json"), DIR_OUT];
        let mut job = Job::new(order.ground.root.clone(), argv);
        let (driver, prefix) = (files_layer(store, FILES)?, order.ground.under(tools));
        // A dependency's build is shared by all repositories, so it gets no bytecode that one of them made.
        let warmth = order.import_roots.as_ref().map(|_| self.warmth(order.ground, order.tools, "build"));
        let warm = warmth.map(|warmth| warmth.open(PREFIX, &prefix, &scratch)).transpose()?;
        job.variables = variables(&order);
        if let Some(crates) = &order.crates {
            job.variables.extend(crates.offer(&dir_in, &dir_out)?);
        }
        job.mounts = order.mounts;
        job.mounts.extend([
            warm.as_ref().map_or_else(|| overlay(PREFIX, &prefix, None), |warm| warm.mount()),
            Mount::ReadOnly { from: driver.path().to_owned(), to: HARNESS.to_owned() },
            Mount::ReadOnly { from: dir_in, to: DIR_IN.to_owned() },
            Mount::Writable { from: dir_out.clone(), to: DIR_OUT.to_owned() },
        ]);
        compile_ahead(&mut job, &warm);
        (job.cwd, job.limits, job.output) = (order.folder, self.engine.limits(), Output::Log(log.clone()));

        let what = format!("building {}", order.subject);
        let exit = self.journal.stage("build", &what, || self.engine.executor()?.run(&job)?.unless_killed())?;
        let reads = report(&dir_out.join("reads.json"));
        if let Some(needs) = report(&dir_out.join("needs.json")) {
            return Err(Unbuilt::Needs(needs, reads));
        }
        let mut log = decode(&fs::read(&log).unwrap_or_default());
        log.extend(exit.limit.iter().map(|limit| format!("\nerror: the build reached {limit}")));
        let Some(wheel) = wheel_in(&dir_out).filter(|_| exit.success()) else {
            let summary = format!("{} does not build: {}", order.subject, last_error(&log));
            return Err(Halt::Failed(Failure { stage: order.stage, summary, log }).into());
        };
        self.journal.log(&what, &tail(&log, LOGGED_LINES));
        warm.map(|warm| warm.close()).transpose()?;
        let is_pure = wheel.to_string_lossy().ends_with("-none-any.whl") && !log.contains("build_ext");
        Ok(Delivery { wheel, is_pure, reads, _scratch: scratch })
    }
}

fn request(order: &Order) -> String {
    let asked = match order.asking {
        Asking::Beyond(asked) => Some(asked),
        Asking::Settled => None,
    };
    let request = json!({
        "backend": order.build.backend,
        "backend_path": order.build.backend_path,
        "config_settings": order.build.config_settings,
        "editable": order.import_roots.is_some(),
        "import_roots": order.import_roots,
        "watch": order.import_roots.as_ref().map(|_| envbuild_model::TESTBED),
        "tools": order.tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        "asked": asked.unwrap_or_default(),
        "settled": asked.is_none(),
    });
    request.to_string()
}

fn variables(order: &Order) -> BTreeMap<String, String> {
    let mut variables = activated();
    let mut set = |name: &str, value: String| variables.insert(name.to_owned(), value);
    set("SOURCE_DATE_EPOCH", order.epoch.to_string());
    set("PYTHONHASHSEED", "0".into());
    for name in ["NPY_NUM_BUILD_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL"] {
        set(name, parallel::cores().to_string());
    }
    // Without cargo, maturin would try to download it rather than say so.
    set("MATURIN_NO_INSTALL_RUST", "1".into());
    // conda-forge's gcc is first on the path. Old interpreters would send its linker to Debian's C library.
    if order.ground.package("gcc").is_some() {
        set("LDFLAGS", format!("-Wl,--sysroot={PREFIX}/{}-conda-linux-gnu/sysroot", std::env::consts::ARCH));
    }
    variables.extend(Build::with_flags(&order.build.variables));
    variables
}

fn is_plain_file(path: &Path, largest: u64) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() <= largest)
}

fn report<T: DeserializeOwned>(path: &Path) -> Option<T> {
    is_plain_file(path, LARGEST_REPORT).then(|| serde_json::from_slice(&fs::read(path).ok()?).ok())?
}

fn wheel_in(folder: &Path) -> Option<PathBuf> {
    let paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|end| end == "whl") && is_plain_file(path, u64::MAX)).min()
}

/// The line of a log that says best why the build failed: a compiler's first error, else the last error of any kind.
fn last_error(log: &str) -> &str {
    let mut lines = log.lines().map(str::trim).filter(|line| !line.is_empty());
    let compiler = lines.clone().find(|line| line.contains(": error: ") || line.contains(": fatal error: "));
    let ran_cargo = log.contains("`cargo ") || log.contains("maturin failed");
    let rust =
        || lines.clone().find(|line| ran_cargo && (line.starts_with("error") || line.starts_with("Caused by: ")));
    let any = || lines.clone().rfind(|line| line.starts_with("error") || line.contains("Error"));
    compiler.or_else(rust).or_else(any).or_else(|| lines.next_back()).unwrap_or("it made no wheel")
}
