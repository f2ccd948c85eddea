//! A limit on all the time that one row takes, beside that on each container.
//!
//! What was cut short depends on the machine, so it ends in an error and never in a record.

use std::time::Instant;

use envbuild_model::{Error, Result};
use envbuild_runtime::Limits;

use crate::Engine;

const OVERTIME: &str = "the row reached its time limit";

#[derive(Clone, Copy)]
pub(crate) struct Deadline {
    start: Instant,
    seconds: u64,
}

impl Deadline {
    /// The seconds that are left, rounded up.
    fn left(self) -> u64 {
        self.seconds.saturating_sub(self.start.elapsed().as_secs())
    }

    pub fn shorten(self, limits: Limits) -> Limits {
        Limits { seconds: Some(self.left().min(limits.seconds.unwrap_or(u64::MAX))), ..limits }
    }

    /// It is asked before each container and before the record. The error is one that no repair takes up.
    pub fn check(self) -> Result<()> {
        match self.left() {
            0 => Err(Error::input(format!("{OVERTIME} of {} s", self.seconds), "raise `--row-timeout`")),
            _ => Ok(()),
        }
    }
}

impl Engine {
    /// The same engine, which stops its containers and starts no more once `seconds` have passed.
    pub fn within(&self, seconds: Option<u64>) -> Self {
        Self { deadline: seconds.map(|seconds| Deadline { start: Instant::now(), seconds }), ..self.clone() }
    }

    /// An error once that time has passed, since what was observed until then may have been cut short.
    pub fn in_time(&self) -> Result<()> {
        self.deadline.map_or(Ok(()), Deadline::check)
    }
}

/// Whether an error says that the time given to [`Engine::within`] ran out.
pub fn is_overtime(error: &Error) -> bool {
    error.cause.starts_with(OVERTIME)
}
