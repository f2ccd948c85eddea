//! The version that every stored format carries.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Refuses `what` (such as "the lock a.toml") when a later release wrote it.
pub fn check_format(what: &str, found: u32, newest: u32) -> Result<()> {
    if found <= newest {
        return Ok(());
    }
    let cause = format!("{what} has format {found}, and this envbuild reads formats up to {newest}");
    Err(Error::input(cause, "upgrade envbuild"))
}

/// Parses stored JSON, but first refuses a later format, whose other fields may be anything. The inner error says
/// that the text is damaged, and the caller knows whose fault that is.
pub fn parse_stored<T: DeserializeOwned>(what: &str, json: &[u8], newest: u32) -> Result<serde_json::Result<T>> {
    #[derive(Deserialize)]
    struct Head {
        format: u32,
    }
    check_format(what, serde_json::from_slice(json).map_or(0, |head: Head| head.format), newest)?;
    Ok(serde_json::from_slice(json))
}
