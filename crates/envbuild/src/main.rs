//! The command line.

mod batch;
mod commands;
mod files;
mod flags;
mod interrupt;
mod output;
mod progress;
mod rows;
mod summary;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::flags::Global;

const EXAMPLES: &str = "\
Examples:
  envbuild pallets/click 7.0             stand up a commit, and prove that its tests run
  envbuild plan . HEAD~100               show the evidence and the decisions
  envbuild test 3f9a1c07d2e4             run the suite, offline
  envbuild run 3f9a -- python -V         run a command in a throwaway copy
  envbuild batch rows.jsonl --out records.jsonl";

/// Turns any commit of a Python project into an environment where its tests run.
#[derive(Parser)]
#[command(name = "envbuild", version, after_help = EXAMPLES, arg_required_else_help = true)]
#[command(override_usage = "envbuild [OPTIONS] <REPO> [COMMIT]\n       envbuild [OPTIONS] <COMMAND>")]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    // glibc gives short-lived threads up to eight arenas a core, and each keeps what it once held.
    #[cfg(target_env = "gnu")]
    // SAFETY: it sets a number in the allocator, before any other thread exists.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, envbuild_store::parallel::cores() as i32)
    };
    let Cli { global, command } = Cli::parse_from(with_command(std::env::args_os().collect()));
    interrupt::install();
    let outcome = command.run(&global);
    interrupt::leave_if_interrupted();
    ExitCode::from(outcome.unwrap_or_else(|error| output::fail(&global, &error)))
}

/// Spells out `build` where the first word that is not a flag names no command.
fn with_command(mut arguments: Vec<std::ffi::OsString>) -> Vec<std::ffi::OsString> {
    let cli = Cli::command();
    let takes_value = |word: &str| {
        let mut flags =
            cli.get_arguments().chain(cli.find_subcommand("build").into_iter().flat_map(|b| b.get_arguments()));
        flags.any(|flag| {
            flag.get_long().is_some_and(|long| word == format!("--{long}")) && flag.get_action().takes_values()
        })
    };
    let mut words = arguments.iter().skip(1).map(|word| word.to_string_lossy());
    while let Some(word) = words.next() {
        if takes_value(&word) {
            words.next();
        } else if !word.starts_with('-') {
            if word != "help" && cli.find_subcommand(word.as_ref()).is_none() {
                arguments.insert(1, "build".into());
            }
            break;
        }
    }
    arguments
}
