//! One module a command. Each gives its exit code.

mod build;
mod doctor;
mod inspect;
mod plan;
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
    Shell(work::Place),
    /// Run an environment's tests, offline
    Test(work::Test),
    /// Show an environment's record
    Show(inspect::Env),
    /// Show what an environment's builds and probes printed
    Logs(inspect::Env),
    /// Say what pulled a package in and what fixed its version
    Why(inspect::Why),
    /// List the environments in the store
    List,
    /// Say what this machine lacks, and how to mend it
    Doctor,
    /// Print a shell's completions
    Completions { shell: clap_complete::Shell },
}

impl Command {
    pub fn run(self, global: &Global) -> Result<u8> {
        match self {
            Self::Build(command) => command.run(global),
            Self::Plan(command) => command.run(global),
            Self::Lock(command) => command.run(global),
            Self::Run(command) => command.run(global),
            Self::Shell(place) => work::shell(&place, global),
            Self::Test(command) => command.run(global),
            Self::Show(env) => inspect::show(&env, global),
            Self::Logs(env) => inspect::logs(&env, global),
            Self::Why(command) => command.run(global),
            Self::List => inspect::list(global),
            Self::Doctor => doctor::run(global),
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut crate::Cli::command(), "envbuild", &mut std::io::stdout());
                Ok(0)
            }
        }
    }
}

/// The exit code of a command that answers yes or no.
fn verdict(holds: bool) -> u8 {
    u8::from(!holds)
}
