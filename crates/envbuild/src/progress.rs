//! Progress on standard error: a spinner on a terminal, plain lines elsewhere.

use std::io::IsTerminal;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use envbuild_engine::Progress;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{brief, printable, say};

/// A stage that takes less than this found its work in the store, and gets no line.
const NOTICEABLE: f64 = 0.05;

pub struct Stages {
    spinner: Option<ProgressBar>,
    running: Mutex<Vec<String>>,
}

impl Stages {
    pub fn new() -> Self {
        let spinner = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>4}  {wide_msg}").expect("a valid template");
            ProgressBar::new_spinner().with_style(style)
        });
        Self { spinner, running: Mutex::default() }
    }

    fn change(&self, change: impl FnOnce(&mut Vec<String>)) {
        let Some(spinner) = &self.spinner else { return };
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut running);
        spinner.set_message(printable(&running.join(", ")));
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
}

impl Progress for Stages {
    fn begin(&self, what: &str) {
        self.change(|running| running.push(what.to_owned()));
    }

    fn end(&self, what: &str, seconds: f64) {
        self.change(|running| running.retain(|other| other != what));
        if seconds >= NOTICEABLE {
            self.say(&format!("{what} ({seconds:.1} s)"));
        }
    }

    fn say(&self, line: &str) {
        let line = format!("  {}", brief(line, 200));
        self.spinner.as_ref().map_or_else(|| say(&line), |spinner| spinner.suspend(|| say(&line)));
    }
}

impl Drop for Stages {
    fn drop(&mut self) {
        self.spinner.iter().for_each(ProgressBar::finish_and_clear);
    }
}
