//! TOML, as a tree with lines.

use envbuild_model::{Cited, Source};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::tree::Tree;

const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub struct Toml {
    pub at: Source,
    data: Data,
}

#[derive(Clone, Debug)]
enum Data {
    /// A string, or a number as it was written, so that `3.10` stays itself.
    Text(String),
    Bool(bool),
    Array(Vec<Toml>),
    Table(Vec<(String, Toml)>),
    Other,
}

/// `None` where there is no such file. A malformed file gives a warning and whatever can be recovered.
pub fn read(tree: &Tree, path: &str) -> Option<Toml> {
    Some(parse(tree, path, &tree.text(path)?))
}

pub fn parse(tree: &Tree, path: &str, text: &str) -> Toml {
    let file = File { path, breaks: memchr::memchr_iter(b'\n', text.as_bytes()).collect() };
    let (table, errors) = DeTable::parse_recoverable(text);
    if let Some(error) = errors.first() {
        tree.warn(file.at(error.span().map_or(0, |span| span.start)), format!("malformed TOML: {}", error.message()));
    }
    Toml { at: file.at(0), data: file.table(table.into_inner(), 0) }
}

struct File<'a> {
    path: &'a str,
    breaks: Vec<usize>,
}

impl File<'_> {
    fn at(&self, offset: usize) -> Source {
        Source::new(self.path, self.breaks.partition_point(|end| *end < offset) as u32 + 1)
    }

    fn table(&self, table: DeTable, depth: usize) -> Data {
        let mut entries: Vec<_> = table.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);
        let entry =
            |(key, value): (Spanned<std::borrow::Cow<str>>, _)| (key.into_inner().into(), self.value(value, depth));
        Data::Table(entries.into_iter().map(entry).collect())
    }

    fn value(&self, value: Spanned<DeValue>, depth: usize) -> Toml {
        let at = self.at(value.span().start);
        let data = match value.into_inner() {
            _ if depth > MAX_DEPTH => Data::Other,
            DeValue::String(text) => Data::Text(text.into()),
            DeValue::Integer(number) => Data::Text(number.as_str().to_owned()),
            DeValue::Float(number) => Data::Text(number.as_str().to_owned()),
            DeValue::Boolean(value) => Data::Bool(value),
            DeValue::Datetime(_) => Data::Other,
            DeValue::Array(items) => Data::Array(items.into_iter().map(|item| self.value(item, depth + 1)).collect()),
            DeValue::Table(table) => self.table(table, depth + 1),
        };
        Toml { at, data }
    }
}

impl Toml {
    /// The value of one key, which may hold dots.
    pub fn key(&self, key: &str) -> Option<&Toml> {
        self.entries().iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// The value at a dotted path such as `tool.tox.env_list`.
    pub fn get(&self, dotted: &str) -> Option<&Toml> {
        dotted.split('.').try_fold(self, Self::key)
    }

    /// A table's entries, in the file's order. Empty for anything else.
    pub fn entries(&self) -> &[(String, Toml)] {
        if let Data::Table(entries) = &self.data { entries } else { &[] }
    }

    /// An array's items. Empty for anything else.
    pub fn items(&self) -> &[Toml] {
        if let Data::Array(items) = &self.data { items } else { &[] }
    }

    /// The entries of the table at a dotted path, if any.
    pub fn entries_at(&self, dotted: &str) -> &[(String, Toml)] {
        self.get(dotted).map_or(&[], Self::entries)
    }

    /// The items of the array at a dotted path, if any.
    pub fn items_at(&self, dotted: &str) -> &[Toml] {
        self.get(dotted).map_or(&[], Self::items)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Data::Text(text) = &self.data { Some(text) } else { None }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Data::Bool(value) = self.data { Some(value) } else { None }
    }

    pub fn cited(&self) -> Option<Cited<String>> {
        Some(self.at.cite(self.as_str()?.to_owned()))
    }

    /// The strings of an array, or the one string that this is.
    pub fn strings(&self) -> Vec<Cited<String>> {
        self.cited().into_iter().chain(self.items().iter().filter_map(Self::cited)).collect()
    }

    pub fn str_at(&self, dotted: &str) -> Option<&str> {
        self.get(dotted)?.as_str()
    }

    pub fn strings_at(&self, dotted: &str) -> Vec<Cited<String>> {
        self.get(dotted).map(Self::strings).unwrap_or_default()
    }
}
