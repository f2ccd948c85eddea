//! The two executors and the root file system that they share.

mod container;
mod discard;
mod disk;
mod docker;
mod doctor;
mod executor;
mod job;
mod layout;
mod loan;
mod log;
mod sandbox;
mod streams;
mod system;
mod terminal;
mod watch;

pub use disk::room;
pub use docker::digest_among;
pub use doctor::{Check, diagnose};
pub use envbuild_model::record::Backend;
pub use executor::Executor;
pub use job::{Exit, HOME, Job, Limits, Mount, Output, PATH, USER};
pub use layout::SPARE;
pub use system::{Recipe, lock_system, recipe, system_root};
pub use watch::{interrupt, interrupted, unless_interrupted};
