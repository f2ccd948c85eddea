//! Rows in, one JSON line each out, resumable: the loop under `batch`, `gate` and `check`.

pub mod budget;
pub mod cluster;
pub mod ledger;
mod line;
mod merge;
mod meter;
mod results;
mod retry;
pub mod shard;
mod summary;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use envbuild_checkout::redact;
use envbuild_model::{Context, Result};
use envbuild_store::parallel;
use serde::Serialize;
use serde_json::{Value, json};

pub use self::line::Stamped;
use self::line::{Answer, Failure, Line};
pub use self::merge::merge;
use self::meter::Meter;
use self::results::Results;
use self::retry::Patience;
pub use self::summary::Summary;
use crate::flags::Global;
use crate::interrupt;
use crate::rows::Row;

/// As much as a main thread has, so that a row gets as far as a single build would.
const STACK: usize = 8 << 20;

/// One run of a command over its rows.
pub struct Batch<'a> {
    global: &'a Global,
    rows: &'a [Row],
    results: Results,
    /// The object whose fields the line of a row holds besides its error, such as `"resolved": false`.
    pub on_error: &'a (dyn Fn(&Row) -> Value + Sync),
}

impl<'a> Batch<'a> {
    /// Takes `out` for this process, and keeps its finished rows. `command` spells out the command and each flag
    /// that bears on a row's answer, such as `batch --probe smoke`; an output of any other is refused.
    pub fn open(global: &'a Global, command: &str, rows: &'a [Row], out: &Path) -> Result<Self> {
        Ok(Self { global, rows, results: Results::open(out, &redact(command), rows)?, on_error: &|_| json!({}) })
    }

    /// Whether an earlier run wrote to the output.
    pub fn is_resumed(&self) -> bool {
        self.results.is_resumed
    }

    /// Does `work` on each unfinished row, in order and side by side, and writes what it gives as it finishes.
    ///
    /// That must be an object with `status` or `resolved`; its `cause`, `reason` and `seconds` are used if present.
    /// An error or a panic becomes a line with the status `error`, which the next run tries again.
    pub fn run<T: Serialize>(self, work: impl Fn(&Row) -> Result<T> + Sync) -> Result<Summary> {
        let Self { global, rows, results, on_error } = self;
        let start = Instant::now();
        let waiting: Vec<&Row> = rows.iter().filter(|row| !results.has(row)).collect();
        let (kept, jobs) = (rows.len() - waiting.len(), global.jobs.map_or_else(parallel::cores, usize::from));
        let (meter, patience) = (Meter::new(rows.len(), kept), Patience::new(global.offline));
        let (results, queue) = (Mutex::new(results), Mutex::new(waiting.iter()));

        let finish = |row: &Row| {
            let start = Instant::now();
            let answer = row.problem.clone().map_or_else(|| patience.insist(|| work(row), &meter), Err);
            // What an interrupted row came to says nothing about it.
            interrupt::leave_if_interrupted();
            let stopped = |error| Answer::Stopped(Failure::new(row, error, start.elapsed(), on_error(row)));
            meter.finished(locked(&results).add(row, answer.map_or_else(stopped, Answer::Finished))?);
            Ok(())
        };
        let drain = || -> Result<()> {
            let drained = std::iter::from_fn(|| locked(&queue).next()).try_for_each(|row| finish(row));
            // Once the output cannot be written, nobody starts another row.
            drained.inspect_err(|_| *locked(&queue) = [].iter())
        };
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().stack_size(STACK).spawn_scoped(scope, drain);
            let workers: Vec<_> = (0..jobs.min(waiting.len())).map(spawn).collect();
            workers.into_iter().try_for_each(|worker| {
                worker.doing(|| "start a thread")?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })?;

        let results = locked(&results);
        let lines: Vec<&Line> = rows.iter().filter_map(|row| results.lines.get(&row.key)).collect();
        Ok(Summary::new(&results.path, &lines, kept, start.elapsed()))
    }
}

/// The whole lines of an output, by the key of their row.
pub fn lines(out: &Path) -> Result<HashMap<String, Value>> {
    let ((file, found), doing) = (results::read(out, results::ANOTHER)?, || format!("read {}", out.display()));
    let parse = |found: results::Found| {
        let line = serde_json::from_slice(&found.text(&file).doing(doing)?).doing(doing)?;
        Ok((found.line.batch.row, line))
    };
    found.into_iter().map(parse).collect()
}

/// To the millisecond.
pub fn seconds(took: Duration) -> f64 {
    took.as_millis() as f64 / 1000.0
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
