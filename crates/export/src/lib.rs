//! Writes an environment as an image, as a row for the official harness, or as another tool's file.

mod admission;
mod gateway;
mod image;
pub mod isolation;
mod row;
mod shell;
pub mod text;

pub use admission::{Admission, Admitted, Gated, Refused};
pub use gateway::{Allowed, Gateway};
pub use image::{Image, ImageName, Options, Published, Sentinel};
pub use row::Task;
