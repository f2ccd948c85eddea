//! The line endings that a commit's own `.gitattributes` ask for. On Linux git converts only for `eol=crlf`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use envbuild_model::{Context, Result};
use git2::{AttrCheckFlags, AttrValue, Index, Repository};

use crate::changes::Entry;

pub const ATTRIBUTES: &str = ".gitattributes";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Endings {
    #[default]
    AsCommitted,
    Crlf,
    /// Unless the content is binary or has a carriage return already.
    CrlfIfText,
}

impl Endings {
    pub fn convert(self, content: &[u8]) -> Cow<'_, [u8]> {
        if self == Self::AsCommitted || self == Self::CrlfIfText && !is_plain_text(content) {
            return content.into();
        }
        let mut converted = Vec::with_capacity(content.len());
        for &byte in content {
            if byte == b'\n' && converted.last() != Some(&b'\r') {
                converted.push(b'\r');
            }
            converted.push(byte);
        }
        converted.into()
    }
}

/// git's own test: no NUL, no carriage return, and at most one odd control character for 128 others.
fn is_plain_text(content: &[u8]) -> bool {
    let odd = content.iter().filter(|byte| byte.is_ascii_control() && !b"\n\t\x08\x0c\x1b".contains(byte)).count();
    !content.contains(&0) && !content.contains(&b'\r') && odd <= (content.len() - odd) / 128
}

/// Attribute files, in a repository of their own so that nothing of the clone but its objects has a say.
pub struct Attributes(Repository);

impl Attributes {
    /// `None` where no file speaks of CRLF, as is usual.
    pub fn read(git: &Repository, files: &[(PathBuf, Entry)]) -> Result<Option<Self>> {
        let mut blobs = files.iter().filter_map(|(_, entry)| git.find_blob(entry.id).ok());
        if !blobs.any(|blob| blob.content().windows(4).any(|word| word == b"crlf")) {
            return Ok(None);
        }
        let read = || {
            let mut index = Index::new()?;
            for (path, entry) in files {
                index.add(&entry.in_index(path))?;
            }
            let own = Repository::from_odb(git.odb()?)?;
            own.set_index(&mut index).map(|()| Some(Self(own)))
        };
        read().doing(|| format!("read {ATTRIBUTES}"))
    }

    pub fn endings(&self, path: &Path) -> Endings {
        let flags = AttrCheckFlags::INDEX_ONLY | AttrCheckFlags::NO_SYSTEM;
        let value = |name| AttrValue::from_string(self.0.get_attr(path, name, flags).ok().flatten());
        match (value("eol"), value("text")) {
            (AttrValue::String("crlf"), AttrValue::String("auto")) => Endings::CrlfIfText,
            (AttrValue::String("crlf"), text) if text != AttrValue::False => Endings::Crlf,
            _ => Endings::AsCommitted,
        }
    }
}
