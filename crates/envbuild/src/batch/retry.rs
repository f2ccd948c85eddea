//! Trying a row again when the engine, the network or the disk failed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use envbuild_model::{Error, Fault, Result};

use super::meter::Meter;

const PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(3), Duration::from_secs(9)];
/// After so many rows in succession that waiting did not help, rows get one try each until one gets through.
const OUTAGE: usize = 3;

pub struct Patience {
    pauses: &'static [Duration],
    given_up: AtomicUsize,
}

impl Patience {
    /// Offline, what is missing will not turn up.
    pub fn new(offline: bool) -> Self {
        Self { pauses: if offline { &[] } else { &PAUSES }, given_up: AtomicUsize::new(0) }
    }

    pub fn insist<T>(&self, work: impl Fn() -> Result<T>, meter: &Meter) -> Result<T> {
        let mut pauses = self.pauses.iter().take_while(|_| self.given_up.load(Ordering::Relaxed) < OUTAGE);
        loop {
            match catch_unwind(AssertUnwindSafe(&work)).map_err(|panic| bug(&*panic))? {
                Err(error) if error.fault == Fault::Infrastructure && !envbuild_runtime::interrupted() => {
                    let Some(pause) = pauses.next() else {
                        self.given_up.fetch_add(1, Ordering::Relaxed);
                        return Err(error);
                    };
                    meter.say(&format!("trying again in {} s: {}", pause.as_secs(), error.cause));
                    std::thread::sleep(*pause);
                }
                answer => return answer.inspect(|_| self.given_up.store(0, Ordering::Relaxed)),
            }
        }
    }
}

fn bug(panic: &(dyn std::any::Any + Send)) -> Error {
    let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
    Error::infrastructure(format!("envbuild panicked: {}", message.unwrap_or("no message")), "report it, with this row")
}
