//! Repositories to build, and the program to build them with.

mod processes;
mod program;
mod project;
mod registry;

pub use processes::{eventually, is_running};
pub use program::{BACKENDS, Envbuild, Ran};
pub use project::Project;
pub use registry::Registry;
