//! `conda env export` and `conda list`.

use super::{Line, pip};
use crate::knowledge::TABLE;
use crate::{Installer, Key};

/// The list under `dependencies:`. Conda writes one fixed shape, and reading it by line gives errors their lines.
pub(super) fn export(lines: &[Line]) -> Result<Key, String> {
    let mut key = Key::empty();
    let (mut in_dependencies, mut pip_indent) = (false, None);
    for line in lines {
        let Some(item) = line.text.strip_prefix('-').map(|item| item.trim().trim_matches(['"', '\''])) else {
            let field = line.text.split_once(':').map(|(field, _)| field.trim());
            if field.is_none() && in_dependencies {
                return Err(line.blame(format!("`{}` is not an item of a list", line.text)));
            }
            in_dependencies = field == Some("dependencies");
            continue;
        };
        if !in_dependencies {
            continue;
        }
        if item.strip_suffix(':').is_some_and(|field| field.trim_matches(['"', '\'', ' ']) == "pip") {
            pip_indent = Some(line.indent);
            continue;
        }
        // Pasting loses indentation, but conda never writes `==`.
        let is_pip = pip_indent.is_some_and(|indent| line.indent > indent || item.contains("=="));
        if is_pip { pip::frozen(&mut key, item) } else { spec(&mut key, item) }.map_err(|why| line.blame(why))?;
    }
    Ok(key)
}

pub(super) fn is_list(text: &str) -> bool {
    text.contains("# packages in environment at") || text.contains("$ conda create --name")
}

/// Columns of name, version, build and channel, or with `--export` one spec a line.
pub(super) fn list(lines: &[Line]) -> Result<Key, String> {
    let mut key = Key::empty();
    for line in lines {
        match line.text.split_whitespace().collect::<Vec<_>>()[..] {
            [name, version, build, ..] => package(&mut key, name, version, Some(build)),
            _ => spec(&mut key, line.text),
        }
        .map_err(|why| line.blame(why))?;
    }
    Ok(key)
}

/// `channel::name=version=build`, of which channel and build may be absent.
pub(super) fn spec(key: &mut Key, text: &str) -> Result<(), String> {
    let text = text.rsplit("::").next().unwrap_or(text);
    if text.contains("://") || text == "@EXPLICIT" {
        return Err("a list of addresses is not a key".to_owned());
    }
    let mut parts = text.split(['=', ' ']).filter(|part| !part.is_empty());
    match (parts.next(), parts.next()) {
        (Some(name), Some(version)) if !text.contains(['<', '>', '*', '|']) => {
            package(key, name, version, parts.next())
        }
        _ => Err(format!("`{text}` has no exact version")),
    }
}

/// Files a package as the interpreter, a Python distribution under its own name, or a native library.
pub(super) fn package(key: &mut Key, name: &str, version: &str, build: Option<&str>) -> Result<(), String> {
    let table = &TABLE.conda;
    if build.is_some_and(|build| build.starts_with("pypi") || build == "<pip>") {
        return key.add(name, Some(version), Installer::Pip);
    }
    if name == "python" {
        key.python = Some(version.to_owned());
        return Ok(());
    }
    let is_distribution = table.distributions.has(name)
        || !table.empty.has(name) && build.map_or_else(|| !table.native.has(name), is_built_for_python);
    if !is_distribution {
        key.conda.insert(name.to_owned(), version.to_owned());
        return Ok(());
    }
    let major = version.split('.').next().filter(|_| table.numbered.has(name)).unwrap_or_default();
    let name = table.renamed.get(name).map_or(name, String::as_str);
    key.add(&format!("{name}{major}"), Some(version), Installer::Conda)
}

/// `py39h06a4308_0`, `pyhd8ed1ab_0`, `py_0` and `nompi_py311h1_0` are; `h5eee18b_0` is not.
fn is_built_for_python(build: &str) -> bool {
    let follows = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || c == 'h' || c == '_');
    build.split("py").skip(1).any(follows)
}
