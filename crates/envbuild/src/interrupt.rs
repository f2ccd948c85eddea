//! Ctrl-C and termination: stop every container, then leave.

use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

/// How long work that is not in a container gets to notice and clean up.
const GRACE: Duration = Duration::from_millis(500);
/// The most that may pass between the signal and the exit.
const LATEST: Duration = Duration::from_millis(1800);

static RECEIVED: AtomicI32 = AtomicI32::new(0);

pub fn install() {
    let Ok(mut signals) = signal_hook::iterator::Signals::new([libc::SIGINT, libc::SIGTERM, libc::SIGHUP]) else {
        return;
    };
    thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            RECEIVED.store(signal, Ordering::SeqCst);
            let start = Instant::now();
            envbuild_runtime::interrupt();
            thread::sleep(GRACE.min(LATEST.saturating_sub(start.elapsed())));
            leave_if_interrupted();
        }
    });
}

/// Exits as a shell expects of a program that a signal stopped.
pub fn leave_if_interrupted() {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => {}
        signal => std::process::exit(128 + signal),
    }
}
