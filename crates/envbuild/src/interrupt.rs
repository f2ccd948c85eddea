//! Ctrl-C and termination: stop every container, then leave.

use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;
use std::time::Duration;

/// How long work that is not in a container gets to notice and clean up.
const GRACE: Duration = Duration::from_millis(500);

static RECEIVED: AtomicI32 = AtomicI32::new(0);

pub fn install() {
    let Ok(mut signals) = signal_hook::iterator::Signals::new([libc::SIGINT, libc::SIGTERM, libc::SIGHUP]) else {
        return;
    };
    thread::spawn(move || {
        if let Some(signal) = signals.forever().next() {
            RECEIVED.store(signal, Ordering::SeqCst);
            envbuild_runtime::interrupt();
            thread::sleep(GRACE);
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
