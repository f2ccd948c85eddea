//! Answer keys: what a known environment holds, and how far another is from it.
//!
//! Nothing here runs what it reads. The planner must never depend on this crate.

mod audit;
mod image;
mod inspect;
mod key;
mod knowledge;
mod snapshot;
mod text;
mod tree;

pub use audit::{Audit, Change, Difference, Group, Libraries, Pins, Row, Score, Tally, Totals, audit, audit_record};
pub use image::{Image, Registry};
pub use inspect::{Installation, mine};
pub use key::{Distribution, Installer, Key, Provenance};
pub use snapshot::{Moved, Snapshot};
