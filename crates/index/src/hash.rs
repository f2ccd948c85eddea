//! The hashes that indexes and locks give for a file.

use md5::Md5;
use sha2::digest::DynDigest;
use sha2::{Sha224, Sha256, Sha384, Sha512};

/// The functions that can be checked, the most wanted first.
pub const KINDS: [&str; 5] = ["sha256", "sha512", "sha384", "sha224", "md5"];

/// Takes the SHA-256 of some bytes, and checks them against a hash of any of the [`KINDS`].
pub struct Check<'a> {
    expected: Option<(&'a str, &'a str)>,
    sha256: Sha256,
    other: Option<Box<dyn DynDigest + Send>>,
}

impl<'a> Check<'a> {
    /// `expected` is `kind:digits`, or the bare digits of a SHA-256.
    pub fn new(expected: Option<&'a str>) -> Self {
        let expected = expected.map(|hash| hash.split_once(':').unwrap_or(("sha256", hash)));
        let other: Option<Box<dyn DynDigest + Send>> = match expected {
            Some(("sha512", _)) => Some(Box::new(Sha512::default())),
            Some(("sha384", _)) => Some(Box::new(Sha384::default())),
            Some(("sha224", _)) => Some(Box::new(Sha224::default())),
            Some(("md5", _)) => Some(Box::new(Md5::default())),
            _ => None,
        };
        Self { expected, sha256: Sha256::default(), other }
    }

    pub fn update(&mut self, bytes: &[u8]) {
        self.sha256.update(bytes);
        self.other.iter_mut().for_each(|other| other.update(bytes));
    }

    /// The SHA-256, or why these are not the bytes that were expected.
    pub fn finish(mut self) -> Result<String, String> {
        let sha256 = digits(&mut self.sha256);
        let found = self.other.map_or_else(|| sha256.clone(), |mut other| digits(&mut *other));
        match self.expected.filter(|(_, wanted)| !wanted.eq_ignore_ascii_case(&found)) {
            Some((kind, wanted)) => Err(format!("its {kind} hash is {found}, not {wanted}")),
            None => Ok(sha256),
        }
    }
}

fn digits(hasher: &mut dyn DynDigest) -> String {
    let mut hash = vec![0; hasher.output_size()];
    hasher.finalize_into_reset(&mut hash).expect("the buffer has the hash's size");
    hex::encode(hash)
}
