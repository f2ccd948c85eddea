//! Running `uv pip compile`, cut off from the user's configuration and variables.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use envbuild_model::text::{decode, tail};
use envbuild_model::{Context, Error, Name, Requirement, Result};
use envbuild_store::Scratch;
use tokio::process::Command;

use super::server::legal;
use super::view::{Versions, View};
use crate::Sources;

const MINUTES: u64 = 20;

pub struct Uv {
    program: PathBuf,
    python: PathBuf,
    /// It saves uv from examining its interpreter on every run.
    cache: PathBuf,
    scratch: Scratch,
}

impl Uv {
    pub fn new(sources: &Sources) -> Result<Self> {
        let (program, python) = sources.resolver()?;
        Ok(Self { program, python, cache: sources.store.area("uv")?, scratch: sources.store.scratch()? })
    }

    /// A word that is hard to guess.
    pub fn secret(&self) -> &str {
        self.scratch.path().file_name().and_then(|name| name.to_str()).unwrap_or("index")
    }

    /// The solution, or uv's account of why there is none.
    pub async fn compile(&self, view: &View, index: &str) -> Result<Result<Versions, String>> {
        let query = &view.query;
        let is_name = |it: &&Requirement| it.name().as_str().parse::<Name>().is_ok();
        if let Some(odd) = query.requirements.iter().find(|it| !is_name(it)) {
            return Ok(Err(format!("`{}` is not the name of a distribution.", odd.name())));
        }
        let is_remote = |it: &&Requirement| is_name(it) && view.local(it.name()).is_none();
        let ranged = |it: &Requirement| format!("{}{}\n", it.name(), view.range(it).standard());
        let pinned = |it: &Requirement| Some(format!("{}=={}\n", it.name(), it.specifiers().pinned()?.standard()));
        self.write("wanted.in", query.requirements.iter().map(|it| legal(view, it) + "\n").collect())?;
        self.write("limits.in", query.constraints.iter().filter(is_remote).map(ranged).collect())?;
        // uv prefers the versions that its output file already holds.
        self.write("solution.txt", query.pins.iter().filter(is_remote).filter_map(pinned).collect())?;

        let mut command = self.command(index);
        let Ok(output) = tokio::time::timeout(Duration::from_secs(MINUTES * 60), command.output()).await else {
            let cause = format!("no set of versions was found in {MINUTES} minutes");
            return Err(Error::infrastructure(cause, "run it again: what was fetched is kept"));
        };
        let output = output.doing(|| "start uv")?;
        if output.status.success() {
            let pin = |line: &str| line.split_once("==").and_then(|(n, v)| Some((Name::new(n), v.parse().ok()?)));
            return Ok(Ok(decode(&output.stdout).lines().filter_map(pin).collect()));
        }
        let log = decode(&output.stderr);
        match log.split_once("No solution found").and_then(|(_, rest)| rest.split_once('\n')) {
            Some((_, report)) => Ok(Err(report.to_owned())),
            None => Err(tail(&log, 20)).doing(|| format!("resolve with uv ({})", output.status)),
        }
    }

    pub fn command(&self, index: &str) -> Command {
        let mut command = Command::new(&self.program);
        command
            .args(["pip", "compile", "wanted.in", "--constraints", "limits.in", "--output-file", "solution.txt"])
            .args(["--no-config", "--no-build", "--no-header", "--no-annotate", "--no-python-downloads"])
            .args(["--prerelease", "allow", "--color", "never", "--no-progress"])
            .args(["--python".as_ref(), self.python.as_os_str(), "--cache-dir".as_ref(), self.cache.as_os_str()])
            .env_clear()
            .envs([("UV_NO_WRAP", "1"), ("UV_HTTP_RETRIES", "0"), ("UV_HTTP_TIMEOUT", &(MINUTES * 60).to_string())])
            // It holds the secret, and any user can read a process's arguments.
            .env("UV_DEFAULT_INDEX", index)
            .env("HOME", self.scratch.path())
            .current_dir(self.scratch.path())
            .stdin(Stdio::null())
            .kill_on_drop(true);
        command
    }

    fn write(&self, name: &str, text: String) -> Result<()> {
        let path = self.scratch.path().join(name);
        fs::write(&path, text).doing(|| format!("write {}", path.display()))
    }
}
