//! Watching for what a container started.

use std::time::Duration;
use std::{fs, thread};

/// Whether any process of this machine is named `marker`.
pub fn is_running(marker: &str) -> bool {
    let command = |process: fs::DirEntry| fs::read(process.path().join("cmdline")).ok();
    fs::read_dir("/proc").unwrap().flatten().filter_map(command).any(|command| command.starts_with(marker.as_bytes()))
}

/// Waits for something that another process does, however slow the machine is.
#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let held = (0..3000).any(|_| {
        thread::sleep(Duration::from_millis(100));
        holds()
    });
    assert!(held, "it never happened");
}
