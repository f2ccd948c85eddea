//! What one request did: its log, its time in each stage, and the progress that a person sees.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// Hears what the engine is doing. Stages overlap, and may be told from several threads.
pub trait Progress: Sync {
    fn begin(&self, what: &str);
    fn end(&self, what: &str, seconds: f64);
    /// Something that is worth a line of its own, such as a repair.
    fn say(&self, line: &str);
}

pub struct Quiet;

impl Progress for Quiet {
    fn begin(&self, _: &str) {}
    fn end(&self, _: &str, _: f64) {}
    fn say(&self, _: &str) {}
}

pub(crate) struct Journal<'a> {
    pub progress: &'a dyn Progress,
    written: Mutex<Written>,
}

#[derive(Default)]
pub(crate) struct Written {
    pub log: String,
    pub stages: BTreeMap<String, f64>,
}

impl<'a> Journal<'a> {
    pub fn new(progress: &'a dyn Progress) -> Self {
        Self { progress, written: Mutex::default() }
    }

    /// Does `work`, shown as `what`, and adds its time to that of `stage`.
    pub fn stage<T>(&self, stage: &str, what: &str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        self.progress.begin(what);
        let result = work();
        let seconds = start.elapsed().as_secs_f64();
        self.progress.end(what, seconds);
        *self.written().stages.entry(stage.to_owned()).or_default() += seconds;
        result
    }

    pub fn say(&self, line: &str) {
        self.progress.say(line);
        self.log(line, "");
    }

    pub fn log(&self, heading: &str, text: &str) {
        let text = envbuild_model::text::without_credentials(text);
        let log = &mut self.written().log;
        log.extend(["==> ", heading, "\n", text.trim_end(), if text.is_empty() { "" } else { "\n" }]);
    }

    pub fn take(&self) -> Written {
        std::mem::take(&mut self.written())
    }

    fn written(&self) -> MutexGuard<'_, Written> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
