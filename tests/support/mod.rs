//! Repositories to build, and the program to build them with.

mod processes;
mod program;
mod project;

pub use processes::{eventually, is_running};
pub use program::{BACKENDS, Envbuild, Ran};
pub use project::Project;
