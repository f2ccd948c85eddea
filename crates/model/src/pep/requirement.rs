//! One requirement, such as `requests[socks]>=2; python_version < "3"`.
//!
//! It is split here because pep508_rs panics on some names and expands the host's variables in addresses.

use std::str::FromStr;

use super::marker::Setting;
use super::{Name, Specifiers, Version};
use crate::Minor;

const MAX_LENGTH: usize = 32_768;

/// Two requirements are equal when their texts are.
#[derive(Clone)]
pub struct Requirement {
    text: String,
    name: Name,
    extras: Vec<Name>,
    specifiers: Specifiers,
    url: Option<String>,
    /// Where in `text` the `;` before the marker stands.
    semicolon: Option<usize>,
}

stored_as_text!(Requirement, str::parse);
compared_by!(Requirement, text);

impl Requirement {
    pub fn named(name: &Name) -> Self {
        Self::new(name, &[], &Specifiers::default())
    }

    pub fn pin(name: &Name, version: &Version) -> Self {
        let exactly = |version: &str| format!("=={version}").parse();
        let specifiers = exactly(version.as_str()).or_else(|_| exactly(&version.standard()));
        Self::new(name, &[], &specifiers.unwrap_or_default())
    }

    pub fn new(name: &Name, extras: &[Name], specifiers: &Specifiers) -> Self {
        let list = extras.iter().map(Name::as_str).collect::<Vec<_>>().join(",");
        let text =
            if extras.is_empty() { format!("{name}{specifiers}") } else { format!("{name}[{list}]{specifiers}") };
        let (name, extras, specifiers) = (name.clone(), extras.to_vec(), specifiers.clone());
        Self { text, name, extras, specifiers, url: None, semicolon: None }
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn extras(&self) -> &[Name] {
        &self.extras
    }

    pub fn specifiers(&self) -> &Specifiers {
        &self.specifiers
    }

    /// The address of `name @ address`.
    pub fn url(&self) -> Option<&str> {
        self.url.as_deref()
    }

    pub fn marker(&self) -> Option<&str> {
        self.semicolon.map(|at| self.text[at + 1..].trim())
    }

    /// The same requirement, holding only where `marker` holds too. Text that is no marker changes nothing.
    pub fn and_marker(&self, marker: &str) -> Self {
        let both = self.marker().map_or(marker.trim().to_owned(), |own| format!("({own}) and ({})", marker.trim()));
        let space = if self.url.is_some() { " " } else { "" };
        let text = format!("{}{space}; {both}", self.without_marker());
        text.parse().ok().filter(|_| is_marker(marker)).unwrap_or_else(|| self.clone())
    }

    pub fn without_marker(&self) -> Self {
        let text = self.text[..self.semicolon.unwrap_or(self.text.len())].trim_end().to_owned();
        Self { text, semicolon: None, ..self.clone() }
    }

    /// Without its marker, and without its address, which may hold credentials.
    pub fn plain(&self) -> Self {
        Self::new(&self.name, &self.extras, &self.specifiers)
    }

    /// Its name and extras alone.
    pub fn unlimited(&self) -> Self {
        Self::new(&self.name, &self.extras, &Specifiers::default())
    }

    /// Whether the marker holds on Linux under a late patch release of this CPython, with these extras asked for.
    pub fn applies(&self, python: Minor, extras: &[Name]) -> bool {
        self.holds(&[python.0.into(), python.1.into(), 99], extras)
    }

    /// The same under exactly this release of CPython.
    pub fn applies_on(&self, python: &Version, extras: &[Name]) -> bool {
        self.holds(python.release(), extras)
    }

    fn holds(&self, python: &[u64], extras: &[Name]) -> bool {
        self.marker().is_none_or(|marker| Setting::new(python, extras).evaluate(marker) == Some(true))
    }
}

fn is_marker(text: &str) -> bool {
    Setting::new(&[3], &[]).evaluate(text).is_some()
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > MAX_LENGTH {
            return Err(format!("a requirement is longer than {MAX_LENGTH} bytes"));
        }
        let text = text.trim().trim_end_matches(|c: char| c == ';' || c.is_whitespace());
        split(text).map_err(|why| format!("`{text}` is not a requirement: {why}"))
    }
}

fn split(text: &str) -> Result<Requirement, String> {
    let name_end = text.find(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c)).unwrap_or(text.len());
    let name = text[..name_end].parse()?;
    let mut rest = text[name_end..].trim_start();
    let mut extras = Vec::new();
    if let Some(inside) = rest.strip_prefix('[') {
        let (list, after) = inside.split_once(']').ok_or("`[` is never closed")?;
        extras = list.split(',').filter(|extra| !extra.trim().is_empty()).map(str::parse).collect::<Result<_, _>>()?;
        rest = after.trim_start();
    }
    // An address may hold a `;` of its own, so there only one that a marker follows ends it.
    let is_url = rest.starts_with('@');
    let end = if is_url { rest.rfind(';').filter(|&at| is_marker(&rest[at + 1..])) } else { rest.find(';') };
    let semicolon = end.map(|at| text.len() - rest.len() + at);
    if !is_url && semicolon.is_some_and(|at| !is_marker(&text[at + 1..])) {
        return Err("its marker cannot be read".to_owned());
    }
    let body = rest[..end.unwrap_or(rest.len())].trim();
    let (specifiers, url) = match body.strip_prefix('@').map(str::trim) {
        Some(url) if url.is_empty() || url.contains(char::is_whitespace) => {
            return Err("`@` wants one address".to_owned());
        }
        Some(url) => (Specifiers::default(), Some(url.to_owned())),
        None => (range(body)?, None),
    };
    Ok(Requirement { text: text.to_owned(), name, extras, specifiers, url, semicolon })
}

fn range(body: &str) -> Result<Specifiers, String> {
    match body.strip_prefix('(').and_then(|inside| inside.strip_suffix(')')).map(str::trim) {
        // PEP 345 wrote `name (1.2)` for the 1.2 series.
        Some(series) if series.starts_with(|c: char| c.is_ascii_digit()) => format!("=={series}.*").parse(),
        Some(inside) => inside.parse(),
        None => body.parse(),
    }
}
