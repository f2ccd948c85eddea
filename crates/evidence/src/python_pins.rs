//! Files that pin the interpreter.

use envbuild_model::{Cited, Minor, Source};

use crate::tree::Tree;
use crate::{path, pip, toml_file, versions};

/// The interpreters that version managers, hosts and Pipenv are told to use in a folder.
pub fn read(tree: &Tree, dir: &str) -> Vec<Cited<Minor>> {
    let mut pins = Vec::new();
    for (name, prefix) in [(".python-version", ""), ("runtime.txt", "python-"), (".tool-versions", "python ")] {
        let file = path::child(dir, name);
        for (number, line) in (1..).zip(tree.text(&file).unwrap_or_default().lines().take(50)) {
            let version =
                pip::without_comment(line).strip_prefix(prefix).map(|rest| rest.trim_start_matches("cpython-"));
            let version = version.filter(|version| version.starts_with(|c: char| c.is_ascii_digit()));
            pins.extend(version.and_then(versions::first_in).map(|python| Source::new(&file, number).cite(python)));
        }
    }
    for (name, keys) in [
        ("Pipfile", ["requires.python_version", "requires.python_full_version"]),
        ("mise.toml", ["tools.python", "tools.python.version"]),
    ] {
        let Some(file) = toml_file::read(tree, &path::child(dir, name)) else { continue };
        let stated = keys.iter().flat_map(|key| file.strings_at(key)).take(1);
        pins.extend(stated.filter_map(|text| Some(text.at.cite(versions::first_in(&text.value)?))));
    }
    pins
}
