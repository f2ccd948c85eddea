//! Hashes that name content.

use serde::Serialize;
use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// A name for whatever `inputs` determine: 32 hex digits, the same on every machine.
pub fn key_of(inputs: &impl Serialize) -> String {
    let mut key = sha256(serde_json::to_vec(inputs).expect("keys are made of JSON values"));
    key.truncate(32);
    key
}
