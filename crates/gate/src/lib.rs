//! The gate: a task's tests are run without and with a patch, to say whether the patch resolves it.
//!
//! The engine does not depend on this crate and a [`Site`] is made from a finished environment, so no patch and no
//! list of tests can have a say in how that environment is built.

mod compare;
mod documents;
mod judge;
mod lists;
mod official;
mod patching;
mod predictions;
mod selection;
mod site;
#[cfg(test)]
mod testing;
mod touched;
mod trial;
mod verdict;

pub use compare::{Comparison, compare, read_verdicts};
pub use lists::Lists;
pub use official::{Disagreement, Disagreements, Reports};
pub use predictions::{Prediction, read_predictions};
pub use site::Site;
pub use trial::Task;
pub use verdict::{Cause, Seen, Status, Verdict};
