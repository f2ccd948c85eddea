//! Repositories to build, and the program to build them with.

mod program;
mod project;

pub use program::{BACKENDS, Envbuild, Ran};
pub use project::Project;
