//! INI files by the rules of Python's `configparser`, with lines.
//!
//! Keys keep their case and nothing is interpolated. A repeated section continues, and a repeated key replaces.

use std::collections::HashMap;

use envbuild_model::{Cited, Source};

use crate::tree::Tree;

#[derive(Debug, Default)]
pub struct Ini {
    pub sections: Vec<Section>,
}

#[derive(Debug)]
pub struct Section {
    pub name: String,
    pub at: Source,
    pub entries: Vec<Entry>,
}

#[derive(Debug)]
pub struct Entry {
    pub key: String,
    pub at: Source,
    /// The lines of the value that are neither blank nor comments, trimmed.
    pub lines: Vec<Cited<String>>,
}

/// `None` where there is no such file. Malformed lines are warnings.
pub fn read(tree: &Tree, path: &str) -> Option<Ini> {
    let text = tree.text(path)?;
    let mut ini = Ini::default();
    let mut section_places = HashMap::new();
    let mut entry_places = HashMap::new();
    let mut section: Option<usize> = None;
    // The entry that a line continues if it is indented further than this.
    let mut open: Option<(usize, usize)> = None;
    for (number, line) in (1..).zip(text.lines()) {
        let content = line.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        let at = Source::new(path, number);
        let indent = line.chars().take_while(|c| c.is_whitespace()).count();
        if let (Some(section), Some((entry, _))) = (section, open.filter(|(_, level)| indent > *level)) {
            ini.sections[section].entries[entry].lines.push(at.cite(content.to_owned()));
        } else if let Some(name) = header(content) {
            open = None;
            section = Some(*section_places.entry(name).or_insert_with(|| {
                ini.sections.push(Section { name: name.to_owned(), at, entries: Vec::new() });
                ini.sections.len() - 1
            }));
        } else if let (Some(section), Some((key, value))) = (section, assignment(content)) {
            let lines = if value.is_empty() { Vec::new() } else { vec![at.cite(value.to_owned())] };
            let entry = Entry { key: key.to_owned(), at, lines };
            let entries = &mut ini.sections[section].entries;
            let place = *entry_places.entry((section, key)).or_insert(entries.len());
            match entries.get_mut(place) {
                Some(earlier) => *earlier = entry,
                None => entries.push(entry),
            }
            open = Some((place, indent));
        } else {
            tree.warn(at, "expected `[section]`, or `key = value` in a section".to_owned());
        }
    }
    Some(ini)
}

fn header(line: &str) -> Option<&str> {
    Some(line.strip_prefix('[')?.rsplit_once(']')?.0).filter(|name| !name.is_empty())
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    line.split_once(['=', ':']).map(|(key, value)| (key.trim(), value.trim())).filter(|(key, _)| !key.is_empty())
}

impl Ini {
    pub fn section(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&Entry> {
        self.section(section)?.get(key)
    }
}

impl Section {
    /// Case does not matter, and `-` is `_`, as in setuptools.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        let fold = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
        self.entries.iter().rfind(|entry| entry.key.bytes().map(fold).eq(key.bytes().map(fold)))
    }
}

impl Entry {
    /// The value, with its lines joined by `\n`.
    pub fn text(&self) -> String {
        self.lines.iter().map(|line| line.value.as_str()).collect::<Vec<_>>().join("\n")
    }
}
