//! The version of a release.

use std::str::FromStr;

use super::{has_huge_number, legacy};

/// Compares as PEP 440 says, so `1.0` equals `1.0.0`. A version from before PEP 440 compares as its surrogate.
#[derive(Clone)]
pub struct Version {
    text: String,
    pub(super) standard: pep440_rs::Version,
}

stored_as_text!(Version, str::parse);
compared_by!(Version, standard);

impl Version {
    pub fn is_prerelease(&self) -> bool {
        self.standard.any_prerelease()
    }

    pub fn release(&self) -> &[u64] {
        self.standard.release()
    }

    /// The normal form or, for a version from before PEP 440, a legal one that sorts in its place.
    pub fn standard(&self) -> String {
        self.standard.to_string()
    }
}

impl FromStr for Version {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let plausible = text.len() <= 200
            && !has_huge_number(text)
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-+!".contains(&byte));
        let standard = plausible.then(|| text.parse().ok().or_else(|| legacy::surrogate(text))).flatten();
        let standard = standard.ok_or_else(|| format!("`{text}` is not a version"))?;
        Ok(Self { text: text.to_owned(), standard })
    }
}
