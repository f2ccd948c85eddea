//! How pytest and nose are configured.

use std::collections::BTreeMap;

use envbuild_model::evidence::TestConfig;
use envbuild_model::{Cited, Source};

use crate::toml_file::Toml;
use crate::tree::Tree;
use crate::{argv, ini, path, toml_file};

/// Files and their sections, in the order in which pytest looks.
const PYTEST_FILES: [(&str, &[&str]); 7] = [
    ("pytest.toml", &["pytest"]),
    (".pytest.toml", &["pytest"]),
    ("pytest.ini", &["pytest"]),
    (".pytest.ini", &["pytest"]),
    ("pyproject.toml", &["tool.pytest.ini_options", "tool.pytest"]),
    ("tox.ini", &["pytest"]),
    ("setup.cfg", &["tool:pytest", "pytest"]),
];
/// Options of which each line is one item.
const BY_LINE: [&str; 3] = ["filterwarnings", "markers", "env"];

type Options = BTreeMap<String, Cited<Vec<String>>>;

/// The configuration of the first of `dirs` that has any.
pub fn read(tree: &Tree, dirs: &[&str]) -> TestConfig {
    let mut candidates =
        dirs.iter().flat_map(|dir| PYTEST_FILES.map(|(name, sections)| (path::child(dir, name), sections)));
    let (pytest, options) = candidates.find_map(|(file, sections)| pytest_section(tree, &file, sections)).unzip();
    let pytest_options = options.unwrap_or_default();
    let minversion = pytest_options.get("minversion");
    TestConfig {
        pytest,
        pytest_minversion: minversion.and_then(|words| Some(words.at.cite(words.value.first()?.parse().ok()?))),
        nose: dirs.iter().find_map(|dir| nose_section(tree, dir)),
        django_settings: django_settings(&pytest_options),
        pytest_options,
        ..TestConfig::default()
    }
}

fn pytest_section(tree: &Tree, file: &str, sections: &[&str]) -> Option<(Source, Options)> {
    if file.ends_with(".toml") {
        let document = toml_file::read(tree, file)?;
        let table = sections.iter().find_map(|section| document.get(section))?;
        let option = |(key, value): &(String, Toml)| {
            let items = || value.strings().into_iter().map(|item| item.value).collect();
            let flag = value.as_bool().map(|flag| vec![flag.to_string()]);
            (key.clone(), value.at.cite(value.as_str().map(|text| words(key, text)).or(flag).unwrap_or_else(items)))
        };
        return Some((table.at.clone(), table.entries().iter().map(option).collect()));
    }
    let document = ini::read(tree, file)?;
    let Some(section) = sections.iter().find_map(|section| document.section(section)) else {
        return file.ends_with("pytest.ini").then(|| (Source::new(file, 1), Options::new()));
    };
    let options =
        section.entries.iter().map(|entry| (entry.key.clone(), entry.at.cite(words(&entry.key, &entry.text()))));
    Some((section.at.clone(), options.collect()))
}

fn words(key: &str, text: &str) -> Vec<String> {
    if BY_LINE.contains(&key) {
        return text.lines().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()).collect();
    }
    argv::split_words(text)
}

fn nose_section(tree: &Tree, dir: &str) -> Option<Source> {
    let mut files =
        ["setup.cfg", "nose.cfg", ".noserc"].into_iter().filter_map(|name| ini::read(tree, &path::child(dir, name)));
    files.find_map(|file| Some(file.section("nosetests")?.at.clone()))
}

fn django_settings(options: &Options) -> Option<Cited<String>> {
    let places = [("DJANGO_SETTINGS_MODULE", ""), ("addopts", "--ds="), ("env", "DJANGO_SETTINGS_MODULE=")];
    places.into_iter().find_map(|(key, prefix)| {
        let words = options.get(key)?;
        Some(words.at.cite(words.value.iter().find_map(|word| word.strip_prefix(prefix))?.to_owned()))
    })
}
