//! The caller's terminal, while a job has one of its own.

use std::io;

use rustix::termios::{OptionalActions, Termios, Winsize, tcgetattr, tcgetwinsize, tcsetattr};

/// Passes every key, Ctrl-C included, to the job's terminal until it is dropped.
pub(crate) struct Mirror {
    before: Option<Termios>,
    size: Option<Winsize>,
}

impl Mirror {
    pub fn begin() -> Self {
        let before = tcgetattr(io::stdin()).ok();
        if let Some(mut raw) = before.clone() {
            raw.make_raw();
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, &raw);
        }
        Self { before, size: None }
    }

    /// The size of the caller's window, if it differs from the last one given.
    pub fn new_size(&mut self) -> Option<Winsize> {
        let size = tcgetwinsize(io::stdout()).ok()?;
        (self.size.replace(size) != Some(size)).then_some(size)
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        if let Some(before) = &self.before {
            let _ = tcsetattr(io::stdin(), OptionalActions::Now, before);
        }
    }
}
