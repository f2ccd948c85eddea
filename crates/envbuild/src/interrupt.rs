//! Ctrl-C and termination: stop every container, then leave.

use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use signal_hook::iterator::Signals;

/// How long work that is not in a container gets to notice and clean up.
const GRACE: Duration = Duration::from_millis(500);
/// The most that may pass between the signal and the exit.
const LATEST: Duration = Duration::from_millis(1800);

static RECEIVED: AtomicI32 = AtomicI32::new(0);

pub fn install() {
    let hangup = Some(libc::SIGHUP).filter(|signal| !is_ignored(*signal));
    let Ok(mut signals) = Signals::new([libc::SIGINT, libc::SIGTERM].into_iter().chain(hangup)) else { return };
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

/// Whether the caller has shielded us from a signal, as `nohup` does.
fn is_ignored(signal: i32) -> bool {
    // SAFETY: zeros are a valid action, and with no new action the call only writes the present one there.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut present) == 0 && present.sa_sigaction == libc::SIG_IGN
    }
}

/// Exits as a shell expects of a program that a signal stopped.
pub fn leave_if_interrupted() {
    match RECEIVED.load(Ordering::SeqCst) {
        0 => {}
        signal => std::process::exit(128 + signal),
    }
}
