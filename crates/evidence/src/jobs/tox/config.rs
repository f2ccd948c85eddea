//! tox's configuration. The TOML form is brought into the shape of the INI form.

use std::collections::HashMap;

use envbuild_model::{Cited, Source};

use super::factors;
use crate::jobs::project::Project;
use crate::jobs::text::{UNKNOWN, join_words};
use crate::toml_file::{self, Toml};
use crate::{ini, path};

pub type Lines = Vec<Cited<String>>;

#[derive(Default)]
pub struct Config {
    pub at: Source,
    /// The environments that run by default.
    pub listed: Vec<Cited<String>>,
    /// The environments that have a section of their own.
    pub defined: Vec<Cited<String>>,
    sections: HashMap<String, HashMap<String, Lines>>,
}

/// tox 4 spells `setenv` and its like with an underscore.
pub fn normal(key: &str) -> String {
    key.replace('_', "").to_lowercase()
}

impl Config {
    /// `place` is a file, or a folder to look in.
    pub fn read(project: &Project, place: &str) -> Option<Self> {
        let usual = ["tox.ini", "setup.cfg", "pyproject.toml", "tox.toml"].map(|name| path::child(place, name));
        let mut files =
            [place].into_iter().chain(usual.iter().map(String::as_str)).filter(|file| project.tree.has(file));
        let mut config = files.find_map(|file| {
            let config = if file.ends_with(".toml") {
                Self::from_toml(project, file)?
            } else {
                Self::from_ini(ini::read(project.tree, file)?, file)
            };
            (config.sections.contains_key("tox")
                || config.sections.contains_key("testenv")
                || !config.defined.is_empty())
            .then_some(config)
        })?;
        let lines = config.get("tox", "envlist").into_iter().flatten();
        let listed =
            lines.flat_map(|line| factors::expand_list(&line.value).into_iter().map(|name| line.at.cite(name)));
        config.listed = project.capped(listed, &config.at);
        config.defined = project.capped(config.defined, &config.at);
        Some(config)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&Lines> {
        self.sections.get(section)?.get(&normal(key))
    }

    /// The keys of a section, in no order.
    pub fn keys(&self, section: &str) -> impl Iterator<Item = (&String, &Lines)> {
        self.sections.get(section).into_iter().flatten()
    }

    fn add(&mut self, section: &str, at: &Source, entries: HashMap<String, Lines>) {
        match section.strip_prefix("testenv:") {
            None => drop(self.sections.insert(section.replace("tox:tox", "tox"), entries)),
            Some(_) if self.defined.len() > crate::jobs::project::MAX_CELLS => {}
            Some(names) => {
                for name in factors::expand_list(names) {
                    self.sections.insert(format!("testenv:{name}"), entries.clone());
                    self.defined.push(at.cite(name));
                }
            }
        }
    }

    fn from_ini(ini: ini::Ini, file: &str) -> Self {
        let mut config = Self { at: Source::new(file, 1), ..Self::default() };
        for section in ini.sections {
            let entries = section.entries.into_iter().map(|entry| (normal(&entry.key), entry.lines));
            config.add(&section.name, &section.at, entries.collect());
        }
        config
    }

    fn from_toml(project: &Project, file: &str) -> Option<Self> {
        let document = project.toml(file)?;
        let root = if file.ends_with("pyproject.toml") { document.get("tool.tox")? } else { &document };
        if let Some(legacy) = root.key("legacy_tox_ini") {
            // Blank lines in front keep the line numbers those of the file.
            let text = "\n".repeat(legacy.at.line as usize) + legacy.as_str()?;
            let tree = crate::tree::Tree::of([(file.to_owned(), text.into_bytes())]);
            return Some(Self::from_ini(ini::read(&tree, file)?, file));
        }
        let mut config = Self { at: root.at.clone(), ..Self::default() };
        let named = root.entries_at("env").iter().map(|(name, table)| (format!("testenv:{name}"), table));
        let base = root.key("env_run_base").map(|table| ("testenv".into(), table));
        for (section, table) in [("tox".into(), root)].into_iter().chain(base).chain(named) {
            let entries = table.entries().iter().map(|(key, value)| (normal(key), lines(key, value)));
            config.add(&section, &table.at, entries.collect());
        }
        let mapping = root.entries_at("gh.python").iter();
        let mapping = mapping.map(|(python, names)| names.at.cite(format!("{python}: {}", words(names).join(","))));
        config.add("gh", &root.at, [("python".into(), mapping.collect())].into());
        Some(config)
    }
}

/// A TOML value as the lines that the INI form would have.
fn lines(key: &str, value: &Toml) -> Lines {
    let is_plain_table = |value: &Toml| !value.entries().is_empty() && value.key("replace").is_none();
    let items =
        if value.items().is_empty() && !is_plain_table(value) { std::slice::from_ref(value) } else { value.items() };
    let mut lines: Lines = Vec::new();
    for (name, value) in value.entries().iter().filter(|_| is_plain_table(value)) {
        lines.push(value.at.cite(format!("{name} = {}", words(value).join(" "))));
    }
    for item in items {
        match item.key("product") {
            Some(axes) => {
                let axes = axes.items().iter().map(|axis| format!("{{{}}}", words(axis).join(",")));
                lines.push(item.at.cite(axes.collect::<Vec<_>>().join("-")));
            }
            None if is_plain_table(item) => lines.extend(self::lines(key, item)),
            None if key.starts_with("commands") && !item.items().is_empty() => lines.push(item.at.cite(command(item))),
            None => lines.extend(words(item).into_iter().map(|word| item.at.cite(word))),
        }
    }
    lines
}

fn command(parts: &Toml) -> String {
    let quoted = |word: String| if word.contains('{') { word } else { join_words(&[word]) };
    words(parts).into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}

fn words(value: &Toml) -> Vec<String> {
    let default = || value.key("default").map(words).unwrap_or_default().join(" ");
    let word = match (value.str_at("replace"), value.as_str(), value.as_bool()) {
        (Some("posargs"), ..) => format!("{{posargs:{}}}", default()),
        (Some("env"), ..) => format!("{{env:{}:{}}}", value.str_at("name").unwrap_or_default(), default()),
        (Some("ref"), ..) => reference(value).unwrap_or_else(|| UNKNOWN.into()),
        (Some(_), ..) => UNKNOWN.into(),
        (_, Some(text), _) => text.into(),
        (_, _, Some(holds)) => holds.to_string(),
        _ => return value.items().iter().flat_map(words).collect(),
    };
    vec![word]
}

fn reference(value: &Toml) -> Option<String> {
    let path: Vec<&str> = value.items_at("of").iter().filter_map(toml_file::Toml::as_str).collect();
    Some(match path[..] {
        [.., "env_run_base", key] => format!("{{[testenv]{key}}}"),
        [.., "env", name, key] => format!("{{[testenv:{name}]{key}}}"),
        _ => format!("{{[testenv:{}]{}}}", value.str_at("env")?, value.str_at("key")?),
    })
}
