//! `cluster`: a sharded batch as a job for an engine that already exists.

use std::path::{self, Path, PathBuf};

use clap::{Args, Parser, ValueEnum};
use envbuild_checkout::redact;
use envbuild_model::{Context, Error, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::batch::cluster::{Workers, quoted};
use crate::batch::shard::MOST_SHARDS;
use crate::flags::Global;
use crate::{files, output, rows};

const EXAMPLES: &str = "\
Examples:
  envbuild cluster slurm rows.jsonl --shards 16 --dir shards -- --probe collect | sbatch
  envbuild cluster kubernetes /data/rows.jsonl --shards 16 --dir /data/shards --image IMAGE --claim data";
const CORES: u16 = 2;

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Cluster {
    engine: Scheduler,
    /// The rows, at a path that every worker can read
    rows: PathBuf,
    /// How many workers
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MOST_SHARDS as i64))]
    shards: u32,
    /// The folder for the shards' outputs, which every worker can write
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,
    /// Kubernetes: an image with envbuild, git and sh
    #[arg(long, value_name = "REF", required_if_eq("engine", "kubernetes"))]
    image: Option<String>,
    /// Kubernetes: the persistent volume claim to mount at /data
    #[arg(long, value_name = "NAME", required_if_eq("engine", "kubernetes"))]
    claim: Option<String>,
    /// Where to write the job [default: standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Flags for each worker's `batch`
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scheduler {
    /// A job array, for sbatch
    Slurm,
    /// An Indexed Job, for kubectl create
    Kubernetes,
}

#[derive(Serialize, JsonSchema)]
pub struct Job {
    job: String,
    /// The command to run once the job has ended.
    merge: String,
}

impl Cluster {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (rows, dir) = (absolute(&self.rows)?, absolute(&self.dir)?);
        let arguments = self.arguments(global, &rows, &dir)?;
        let workers = Workers { shards: self.shards, cores: cores(&arguments)?, dir: &dir, arguments };
        let job = match self.engine {
            Scheduler::Slurm => {
                rows::read(&self.rows, &[])?;
                let program = std::env::current_exe().doing(|| "find this program")?;
                workers.slurm(&absolute(&program)?, &absolute(Path::new("."))?)
            }
            Scheduler::Kubernetes => {
                let given = |flag: &Option<String>| flag.clone().unwrap_or_default();
                format!("{:#}\n", workers.kubernetes(&given(&self.image), &given(&self.claim), &rows)?)
            }
        };
        let merge = format!("envbuild merge {}/shard-*.jsonl --rows {} --out FILE", quoted(&dir), quoted(&rows));
        output::say(&format!("when the job has ended: {merge}"));
        if let Some(out) = &self.out {
            files::write_out(out, &job)?;
        }
        let shown = self.out.as_ref().map_or_else(|| job.clone(), |out| format!("wrote {}", out.display()));
        output::print(global, &Job { job, merge }, |_| shown).map(|()| 0)
    }

    /// What follows `envbuild` on every worker. A flag after `--` replaces the one that this command would give.
    fn arguments(&self, global: &Global, rows: &str, dir: &str) -> Result<Vec<String>> {
        let is_slurm = matches!(self.engine, Scheduler::Slurm);
        let own = [
            ("--ledger", Some(format!("{dir}/ledger.json")).filter(|_| !self.has("--no-ledger"))),
            ("--backend", global.backend.map(|backend| backend.to_string()).filter(|_| is_slurm)),
            ("--store", global.store.as_deref().filter(|_| is_slurm).map(absolute).transpose()?),
            ("--mirror", global.mirror.clone()),
            ("--index-url", global.index_url.clone()),
            ("--jobs", Some(global.jobs.unwrap_or(CORES).to_string())),
            ("--timeout", Some(global.timeout.to_string())),
            ("--memory", Some(global.memory.to_string())),
        ];
        let own = own.into_iter().filter(|(flag, _)| !self.has(flag));
        let mut arguments = vec!["batch".to_owned(), rows.to_owned()];
        arguments.extend(own.filter_map(|(flag, value)| Some(format!("{flag}={}", value?))));
        arguments.extend((global.offline && !self.has("--offline")).then(|| "--offline".to_owned()));
        arguments.extend(self.flags.iter().cloned());
        if let Some(secret) = arguments.iter().find(|argument| redact(argument) != **argument) {
            let hint = "leave it out, and give it to the workers in ENVBUILD_MIRROR or UV_DEFAULT_INDEX";
            return Err(Error::input(format!("the job would hold the credentials of {}", redact(secret)), hint));
        }
        if let Some(odd) = arguments.iter().map(String::as_str).chain([dir]).find(|it| it.contains(char::is_control)) {
            return Err(Error::input(format!("{odd:?} has a control character"), "rename it"));
        }
        Ok(arguments)
    }

    fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given.split('=').next() == Some(flag))
    }
}

/// The cores that a worker needs. It parses the worker's command, so a slip shows here and not on every node.
fn cores(arguments: &[String]) -> Result<u16> {
    let command = ["envbuild"].into_iter().chain(arguments.iter().map(String::as_str));
    let parsed = crate::Cli::try_parse_from(command.chain(["--shard=1/1", "--out=shard"])).map_err(|error| {
        let why = error.to_string();
        let why = why.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Error::input(format!("the workers' `batch` would not start: {why}"), "see `envbuild batch --help`")
    })?;
    Ok(parsed.global.jobs.unwrap_or(CORES))
}

fn absolute(path: &Path) -> Result<String> {
    let (doing, hint) = (|| format!("name {} in a job", path.display()), "give a path in UTF-8");
    path::absolute(path).given(doing, hint)?.to_str().map(str::to_owned).ok_or("it is not text").given(doing, hint)
}
