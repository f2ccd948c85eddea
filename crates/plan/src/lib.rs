//! From evidence to decisions. Nothing here does I/O, so the same evidence always gives the same plan.

pub mod knowledge;
