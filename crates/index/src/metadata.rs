//! What a release says of itself in `METADATA` or `PKG-INFO`.

use envbuild_model::{Error, Name, Requirement, Result, Version};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Metadata {
    pub name: Name,
    pub version: Version,
    pub requires: Vec<Requirement>,
    pub extras: Vec<Name>,
}

impl Metadata {
    /// Reads the header. A requirement that no pip could read is left out.
    pub fn parse(text: &str) -> Result<Self> {
        let header = Header::new(text);
        let one = |field| header.all(field).next().ok_or_else(|| format!("it has no {field}"));
        let read = || -> Result<Self, String> {
            Ok(Self {
                name: Name::new(one("Name")?),
                version: one("Version")?.parse()?,
                requires: header.requires(),
                extras: header.all("Provides-Extra").filter_map(|extra| extra.parse().ok()).collect(),
            })
        };
        read().map_err(|why| Error::build(format!("cannot read a distribution's metadata: {why}")))
    }
}

/// The fields before the first empty line, with folded lines joined.
pub(crate) struct Header<'a>(Vec<(&'a str, String)>);

impl<'a> Header<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut fields: Vec<(&str, String)> = Vec::new();
        for line in text.lines().take_while(|line| !line.is_empty()) {
            match (line.starts_with([' ', '\t']), fields.last_mut(), line.split_once(':')) {
                (true, Some((_, value)), _) => value.push_str(line),
                (false, _, Some((field, value))) => fields.push((field, value.to_owned())),
                _ => {}
            }
        }
        Self(fields)
    }

    pub fn all(&self, field: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, value)| value.trim())
    }

    pub fn requires(&self) -> Vec<Requirement> {
        self.all("Requires-Dist").filter_map(|line| line.parse().ok()).collect()
    }
}
