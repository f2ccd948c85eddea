//! Replacing the path that a package was built under with the environment's prefix.

use envbuild_model::PREFIX;
use memchr::{memchr, memmem};

pub fn in_text(content: &[u8], placeholder: &str) -> Vec<u8> {
    let (mut replaced, mut copied) = (Vec::with_capacity(content.len()), 0);
    for at in memmem::find_iter(content, placeholder) {
        replaced.extend_from_slice(&content[copied..at]);
        replaced.extend_from_slice(PREFIX.as_bytes());
        copied = at + placeholder.len();
    }
    replaced.extend_from_slice(&content[copied..]);
    replaced
}

/// Shortens each C string and pads it with NULs, so that no offset moves. `None` if the prefix does not fit.
pub fn in_binary(mut content: Vec<u8>, placeholder: &str) -> Option<Vec<u8>> {
    let (finder, mut end) = (memmem::Finder::new(placeholder), 0);
    while let Some(start) = finder.find(&content[end..]).map(|found| end + found) {
        end = memchr(0, &content[start..]).map_or(content.len(), |length| start + length);
        let string = in_text(&content[start..end], placeholder);
        let (text, padding) = content[start..end].split_at_mut_checked(string.len()).filter(|_| end > start)?;
        text.copy_from_slice(&string);
        padding.fill(0);
    }
    Some(content)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_keeps_its_offsets() {
        let long = format!("/{}", "p".repeat(PREFIX.len() + 1));
        let replaced = in_binary(format!("a\0{long}/lib:{long}/x\0b").into_bytes(), &long).unwrap();
        assert_eq!(replaced, format!("a\0{PREFIX}/lib:{PREFIX}/x\0\0\0\0\0b").into_bytes());
        assert_eq!(in_binary(b"/short\0".to_vec(), "/short"), None);
        assert_eq!(in_text(b"#!/short/bin/x", "/short"), format!("#!{PREFIX}/bin/x").into_bytes());
    }
}
