//! Overall progress on standard error: a line a row, and a bar on a terminal.

use std::io::IsTerminal;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::line::Line;
use crate::output::{brief, say};

pub struct Meter {
    bar: Option<ProgressBar>,
    start: Instant,
    total: usize,
    kept: usize,
    finished: AtomicUsize,
}

impl Meter {
    /// For `total` rows, of which an earlier run finished `kept`.
    pub fn new(total: usize, kept: usize) -> Self {
        if kept > 0 {
            say(&format!("keeping {kept} of {total} rows from an earlier run"));
        }
        let bar = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{spinner} {elapsed:>4} {bar:30} {pos}/{len} {msg}");
            let bar = ProgressBar::new(total as u64).with_style(style.expect("a valid template"));
            bar.set_position(kept as u64);
            bar.enable_steady_tick(Duration::from_millis(120));
            bar
        });
        Self { bar, start: Instant::now(), total, kept, finished: AtomicUsize::new(0) }
    }

    pub fn finished(&self, line: &Line) {
        let finished = self.finished.fetch_add(1, Ordering::Relaxed) + 1;
        let (done, total) = (self.kept + finished, self.total);
        let left = self.start.elapsed().mul_f64((total - done) as f64 / finished as f64);
        let estimate = if done < total { format!(", about {} left", span(left)) } else { String::new() };
        let took = line.seconds.map(|seconds| format!(" ({seconds:.1} s)")).unwrap_or_default();
        let why = line.reason.iter().filter(|_| !line.is_good()).map(|why| format!(": {why}")).collect::<String>();
        let row = format!("{} {}{took}{why}", line.word(), line.name());
        match &self.bar {
            Some(bar) => {
                bar.set_position(done as u64);
                bar.set_message(format!("rows{estimate}"));
                self.say(&row);
            }
            None => self.say(&format!("[{done}/{total}{estimate}] {row}")),
        }
    }

    pub fn say(&self, line: &str) {
        let line = brief(line, 260);
        self.bar.as_ref().map_or_else(|| say(&line), |bar| bar.suspend(|| say(&line)));
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}

/// A length of time, as exact as a person cares for.
pub fn span(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{:.1} h", seconds as f64 / 3600.0),
    }
}
