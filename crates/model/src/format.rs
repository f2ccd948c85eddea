//! The version that every stored format carries.

use crate::{Error, Result};

/// Refuses `what` (such as "the lock a.toml") when a later release wrote it.
pub fn check_format(what: &str, found: u32, newest: u32) -> Result<()> {
    if found <= newest {
        return Ok(());
    }
    let cause = format!("{what} has format {found}, and this envbuild reads formats up to {newest}");
    Err(Error::input(cause, "upgrade envbuild"))
}
