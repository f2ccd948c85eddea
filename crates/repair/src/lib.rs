//! From a failure to one edit of the plan, or to a verdict. Nothing here does I/O.

mod apply;
mod attempt;
mod declared;
mod log;
mod propose;
mod remedy;
mod rules;
mod tables;
#[cfg(test)]
mod tests;
mod verdict;

pub use apply::apply;
pub use attempt::Attempt;
pub use propose::propose;
pub use verdict::{signature, verdict};
