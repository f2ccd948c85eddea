//! One module a command. Each gives its exit code.

mod admit;
mod audit;
mod batch;
mod build;
mod check;
mod cluster;
mod compare;
mod doctor;
mod export;
mod gate;
mod gc;
mod inspect;
mod isolation;
mod merge;
mod mine;
mod plan;
mod report;
mod schema;
mod snapshot;
mod work;

use clap::{CommandFactory, Subcommand};
use envbuild_model::Result;

use crate::flags::Global;

#[derive(Subcommand)]
pub enum Command {
    /// Plan, lock, provision, probe, repair and record (the default)
    Build(build::Build),
    /// Show the evidence and the decisions; runs no code and uses no network
    Plan(plan::Plan),
    /// Build, and write the exact lock
    Lock(build::WriteLock),
    /// Run a command in a throwaway copy of an environment, offline
    Run(work::Run),
    /// Open a shell in a throwaway copy of an environment, offline
    #[command(after_help = "Example:\n  envbuild shell 3f9a --tree .")]
    Shell(work::Session),
    /// Run an environment's tests, offline
    Test(work::Test),
    /// Show an environment's record
    #[command(after_help = "Example:\n  envbuild show 3f9a --json")]
    Show(inspect::Env),
    /// Show what an environment's builds and probes printed
    #[command(after_help = "Example:\n  envbuild logs 3f9a | less")]
    Logs(inspect::Env),
    /// Say what pulled a package in and what fixed its version
    Why(inspect::Why),
    /// Extract an answer key from an image, without running it
    Mine(mine::Mine),
    /// Compare an environment, a prefix or an image with a key
    Audit(audit::Compare),
    /// Probe an environment that someone else built
    Check(check::Check),
    /// Pin a list of tags to their digests, or report those that moved
    Snapshot(snapshot::TakeSnapshot),
    /// Build many rows, one record a line; run again, it does the rest
    Batch(batch::BuildMany),
    /// Join the outputs of a batch's shards
    Merge(merge::Merge),
    /// Write a sharded batch as a Slurm job array or a Kubernetes Indexed Job
    Cluster(cluster::Cluster),
    /// Write an environment as an image or as another tool's file
    Export(export::Export),
    /// List by digest the images that passed the gate, or verify such a list
    Admit(admit::Admit),
    /// Probe from inside that an environment has no network, no future, no secrets and no root
    #[command(after_help = "Example:\n  envbuild isolation 3f9a")]
    Isolation(inspect::Env),
    /// Write one self-contained page for builds, batches, gates and audits
    Report(report::WriteReport),
    /// Run each row's tests without and with its patch, or grade predictions
    Gate(gate::Gate),
    /// Compare two results of the gate, test by test
    Compare(compare::Compare),
    /// List the environments in the store
    #[command(after_help = "Example:\n  envbuild list --json")]
    List,
    /// Free disk; records and locks always stay
    Gc(gc::Collect),
    /// Say what this machine lacks, and how to mend it
    #[command(after_help = "Example:\n  envbuild doctor --offline")]
    Doctor,
    /// Print the JSON Schema of an output
    Schema(schema::ShowSchema),
    /// Print a shell's completions
    #[command(after_help = "Example:\n  source <(envbuild completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self, global: &Global) -> Result<u8> {
        match self {
            Self::Build(command) => command.run(global),
            Self::Plan(command) => command.run(global),
            Self::Lock(command) => command.run(global),
            Self::Run(command) => command.run(global),
            Self::Shell(session) => work::shell(&session, global),
            Self::Test(command) => command.run(global),
            Self::Show(env) => inspect::show(&env, global),
            Self::Logs(env) => inspect::logs(&env, global),
            Self::Why(command) => command.run(global),
            Self::Mine(command) => command.run(global),
            Self::Audit(command) => command.run(global),
            Self::Check(command) => command.run(global),
            Self::Snapshot(command) => command.run(global),
            Self::Batch(command) => command.run(global),
            Self::Merge(command) => command.run(global),
            Self::Cluster(command) => command.run(global),
            Self::Gc(command) => command.run(global),
            Self::Export(command) => command.run(global),
            Self::Admit(command) => command.run(global),
            Self::Isolation(env) => isolation::run(&env, global),
            Self::Report(command) => command.run(global),
            Self::Schema(command) => command.run(global),
            Self::Gate(command) => command.run(global),
            Self::Compare(command) => command.run(global),
            Self::List => inspect::list(global),
            Self::Doctor => doctor::run(global),
            Self::Completions { shell } => completions(shell, global),
        }
    }
}

fn completions(shell: clap_complete::Shell, global: &Global) -> Result<u8> {
    // Given standard output itself, the generator panics when the reader leaves early.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut crate::Cli::command(), "envbuild", &mut script);
    crate::output::print(global, &envbuild_model::text::decode(&script), String::clone).map(|()| 0)
}

/// The exit code of a command that answers yes or no.
fn verdict(holds: bool) -> u8 {
    u8::from(!holds)
}
