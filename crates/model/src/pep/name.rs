//! The name of a distribution or an extra.

use std::str::FromStr;

/// A name in its PEP 503 form. It holds only lower-case letters, digits and `-`, so it is safe in a path.
#[derive(Clone)]
pub struct Name {
    text: String,
}

stored_as_text!(Name, |text| Ok(Name::new(text)));
compared_by!(Name, text);

impl Name {
    /// Normalises any spelling.
    pub fn new(spelling: &str) -> Self {
        let mut text = String::with_capacity(spelling.len());
        for c in spelling.trim().chars() {
            if c.is_ascii_alphanumeric() {
                text.push(c.to_ascii_lowercase());
            } else if !text.ends_with('-') {
                text.push('-');
            }
        }
        Self { text }
    }
}

impl FromStr for Name {
    type Err = String;

    /// Accepts only what an index could hold.
    fn from_str(text: &str) -> Result<Self, String> {
        match pep508_rs::PackageName::from_str(text.trim()) {
            Ok(_) if (1..=200).contains(&text.trim().len()) => Ok(Self::new(text)),
            _ => Err(format!("`{text}` is not the name of a distribution")),
        }
    }
}
