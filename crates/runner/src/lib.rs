//! Runs a project's tests and reads their results.
//!
//! This crate knows files and arguments, and no executor. Mount [`FILES`] at [`HARNESS`], a folder with a
//! written [`Request`] at [`DIR_IN`] and an empty one at [`DIR_OUT`]; run [`command`]; then [`observe`] and [`judge`].

mod classify;
mod installed;
mod judge;
mod junit;
mod observe;
mod request;
mod skips;
#[cfg(test)]
mod tests;
mod traceback;
mod trouble;

pub use classify::{Kind, classify};
pub use installed::Conflict;
pub use judge::{Expected, Judgement, counts, judge};
pub use junit::junit;
pub use observe::{Import, Interpreter, Observed, observe};
pub use request::{DIR_IN, DIR_OUT, FILES, HARNESS, Mode, Request, command, with_services};
pub use traceback::headline;
