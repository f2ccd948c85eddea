//! The crates of a Rust build, fetched before it starts, since it has no network.
//!
//! conda-forge's cargo fetches them on the host. It compiles nothing there, and reads no file of the source: only
//! manifests that envbuild wrote, and the user's own configuration, which may name a mirror.

mod manifests;

use std::collections::BTreeMap;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use envbuild_model::lock::CondaPackage;
use envbuild_model::text::{decode, tail};
use envbuild_model::{Context, Date, Error, Fault, Result};
use envbuild_runner::{DIR_IN, DIR_OUT};
use envbuild_store::{Layer, Owner, link_tree, plain_text};
use walkdir::WalkDir;

use self::manifests::Wanted;
use crate::Task;
use crate::ground::Ground;

const LOGGED_LINES: usize = 12;
/// Words by which cargo says that the registry could not be reached, which is no fault of the source.
const UNREACHABLE: [&str; 3] = ["spurious network error", "failed to download", "download of config.json failed"];

/// Crates as `cargo vendor` lays them out. The build's cargo checks each against the source's own `Cargo.lock`.
pub(super) struct Crates(Layer);

impl Task<'_> {
    /// What a build of `folder` wants, in the source that `layers` make up, top first.
    /// Where no lock decides, `date` does.
    pub(super) fn crates(
        &self,
        ground: &Ground,
        layers: &[PathBuf],
        folder: &str,
        date: Option<Date>,
    ) -> Result<Option<Crates>> {
        let Some(rust) = ground.package("rust") else { return Ok(None) };
        let wanted = manifests::wanted(&cargo_files(layers), folder);
        let date = date.filter(|_| wanted.iter().any(|wanted| wanted.lock.is_none()));
        let fetch = |draft: &Path| match wanted.is_empty() {
            true => Ok(()),
            false => self.journal.stage("build", "fetching crates", || self.vendor(rust, &wanted, date, draft)),
        };
        self.engine.store.layer("crates", &(&wanted, date), fetch).map(|layer| Some(Crates(layer)))
    }

    fn vendor(&self, rust: &CondaPackage, wanted: &[Wanted], date: Option<Date>, into: &Path) -> Result<()> {
        if self.engine.settings.access.offline {
            return Err(Error::infrastructure("the store lacks the crates of a build", "run once without `--offline`"));
        }
        let (toolchain, scratch) =
            (self.engine.sources.conda_layer(std::slice::from_ref(rust))?, self.engine.store.scratch()?);
        let cargo = |action: &str| cargo(toolchain.path(), &scratch.path().join("home"), action);
        let mut vendor = cargo("vendor");
        vendor.args(["--respect-source-config", "--versioned-dirs"]);
        for (number, wanted) in wanted.iter().enumerate() {
            let manifest = write(wanted, &scratch.path().join(number.to_string()))?;
            if let Some(date) = date.filter(|_| wanted.lock.is_none()) {
                let mut lock = cargo("generate-lockfile");
                lock.env("RUSTC_BOOTSTRAP", "1").args(["-Zunstable-options", "--publish-time"]);
                lock.arg(date.format("%Y-%m-%dT%H:%M:%SZ").to_string()).arg("--manifest-path").arg(&manifest);
                // An old cargo has no such option, and the releases of the date may all have been yanked.
                match run(&mut lock) {
                    Err(error) if error.fault == Fault::Build => {
                        self.journal.log("the crates are the newest, not those of the date", &error.cause);
                    }
                    locked => locked?,
                }
            }
            vendor.arg(if number == 0 { "--manifest-path" } else { "--sync" }).arg(manifest);
        }
        run(vendor.arg(into))
    }
}

impl Crates {
    /// Puts the crates in a build's folders, and gives the variables that lead cargo to them.
    pub fn offer(&self, dir_in: &Path, dir_out: &Path) -> Result<[(String, String); 2]> {
        let (crates, home) = (dir_in.join("crates"), dir_out.join("cargo"));
        let config = format!(
            "net.offline = true\nsource.crates-io.replace-with = 'envbuild'\nsource.envbuild.directory = '{DIR_IN}/crates'\n"
        );
        let write = || {
            fs::create_dir(&crates)?;
            fs::create_dir(&home)?;
            fs::write(home.join("config.toml"), config)
        };
        write().doing(|| format!("write in {}", dir_out.display()))?;
        link_tree(self.0.path(), &crates)?;
        Owner::current().adopt(&home)?;
        // What cargo compiles stays out of the checkout, where it would be kept.
        let places = [("CARGO_HOME", "cargo"), ("CARGO_TARGET_DIR", "target")];
        Ok(places.map(|(name, folder)| (name.to_owned(), format!("{DIR_OUT}/{folder}"))))
    }
}

/// The text of each manifest and lock, by its path. No link is followed, and a layer hides those below it.
fn cargo_files(layers: &[PathBuf]) -> BTreeMap<PathBuf, String> {
    let mut files = BTreeMap::new();
    for layer in layers.iter().rev() {
        let entries = WalkDir::new(layer).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten();
        for entry in entries.filter(|entry| entry.file_name() == "Cargo.toml" || entry.file_name() == "Cargo.lock") {
            let path = entry.path().strip_prefix(layer).unwrap_or(entry.path()).to_owned();
            match plain_text(entry.path()) {
                Some(text) => files.insert(path, text),
                None => files.remove(&path),
            };
        }
    }
    files
}

/// Returns the path of the manifest.
fn write(wanted: &Wanted, folder: &Path) -> Result<PathBuf> {
    let write = || {
        fs::create_dir(folder)?;
        fs::write(folder.join("lib.rs"), "")?;
        wanted.lock.iter().try_for_each(|lock| fs::write(folder.join("Cargo.lock"), lock))?;
        fs::write(folder.join("Cargo.toml"), &wanted.manifest)
    };
    write().map(|()| folder.join("Cargo.toml")).doing(|| format!("write in {}", folder.display()))
}

/// Cargo takes configuration from the folders above its own, so it starts at the root.
fn cargo(toolchain: &Path, home: &Path, action: &str) -> Command {
    let mut command = Command::new(toolchain.join("bin/cargo"));
    command.current_dir("/").env("CARGO_HOME", home).env("RUSTC", toolchain.join("bin/rustc"));
    command.env("RUSTC_WRAPPER", "").env("CARGO_TERM_COLOR", "never").arg(action);
    let theirs = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    if let Some(config) = theirs.map(|home| home.join("config.toml")).filter(|config| config.is_file()) {
        command.arg("--config").arg(config);
    }
    command
}

fn run(cargo: &mut Command) -> Result<()> {
    let ran = cargo.output().doing(|| "run cargo")?;
    let log = decode(&ran.stderr);
    let why = log.find("error: ").map_or_else(|| tail(&log, LOGGED_LINES), |at| log[at + "error: ".len()..].to_owned());
    let words: Vec<_> = why.split_whitespace().map(|word| envbuild_checkout::redact(word.trim_matches('`'))).collect();
    let cause = format!("cargo cannot fetch the crates: {}", words.join(" "));
    match ran.status.success() {
        true => Ok(()),
        false if UNREACHABLE.iter().any(|words| log.contains(words)) => {
            Err(Error::infrastructure(cause, "check the network, or name a mirror in cargo's config.toml"))
        }
        false => Err(Error::build(cause)),
    }
}
