//! Which crates a source tree wants, as manifests of our own that hold nothing but names, versions and features.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Serialize;
use toml::{Table, Value};

/// Folders whose crates are no part of a package's build.
const ASIDE: [&str; 9] = ["benches", "docs", "examples", "fuzz", "target", "test", "tests", "testdata", "vendor"];
const SECTIONS: [&str; 3] = ["dependencies", "build-dependencies", "dev-dependencies"];
const MOST_FILES: usize = 256;
const HEAD: &str =
    "package = { name = 'envbuild-wanted', version = '0.0.0' }\nlib = { path = 'lib.rs' }\nworkspace = {}";

/// What cargo is asked for.
#[derive(Debug, Serialize)]
pub(super) struct Wanted {
    pub manifest: String,
    /// With it, cargo takes these very releases, even if they were yanked since.
    pub lock: Option<String>,
}

/// One for each `Cargo.lock` in or above `folder`, and one for all the manifests there that have none.
pub(super) fn wanted(files: &BTreeMap<PathBuf, String>, folder: &str) -> Vec<Wanted> {
    let belongs = |path: &Path| match path.strip_prefix(folder) {
        Ok(below) => below.iter().all(|name| ASIDE.iter().all(|aside| name != *aside)),
        Err(_) => Path::new(folder).starts_with(path),
    };
    let named = |name: &'static str| {
        let found = files.iter().filter(move |(path, _)| path.ends_with(name));
        let read = found.filter_map(|(path, text)| Some((path.parent()?, text.parse::<Table>().ok()?)));
        read.filter(|(home, _)| belongs(home)).take(MOST_FILES)
    };
    let locks: Vec<_> = named("Cargo.lock").collect();
    let open = named("Cargo.toml").filter(|(home, _)| locks.iter().all(|(above, _)| !home.starts_with(above)));
    let required: Vec<Table> = open.flat_map(|(_, manifest)| requirements(&manifest)).collect();
    let unlocked = manifest(required).map(|manifest| Wanted { manifest, lock: None });
    locks.iter().filter_map(|(_, lock)| locked(lock)).chain(unlocked).collect()
}

fn locked(lock: &Table) -> Option<Wanted> {
    let releases = lock.get("package")?.as_array()?.iter().filter_map(|package| {
        let [name, version, source] = ["name", "version", "source"].map(|key| package.get(key)?.as_str());
        Some((name?, version?, source.filter(|source| source.starts_with("registry+"))?))
    });
    let (pins, packages): (Vec<Table>, Vec<Table>) = releases
        .map(|(name, version, source)| {
            let exactly = format!("={version}").into();
            let pin = table([("default-features", false.into()), ("package", name.into()), ("version", exactly)]);
            (pin, table([("name", name.into()), ("version", version.into()), ("source", source.into())]))
        })
        .unzip();
    let lock = table([("version", 3.into()), ("package", packages.into())]);
    Some(Wanted { manifest: manifest(pins)?, lock: Some(lock.to_string()) })
}

/// What a manifest takes from the default registry. Optional crates count, as they do in a `Cargo.lock`.
fn requirements(manifest: &Table) -> Vec<Table> {
    let targets = manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let owners = targets.chain(manifest.get("workspace")).filter_map(Value::as_table).chain([manifest]);
    let sections = owners.flat_map(|owner| SECTIONS.iter().filter_map(|section| owner.get(*section)?.as_table()));
    let words = |list: &Value| -> Vec<String> {
        list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect()
    };
    let own_features = manifest.get("features").and_then(Value::as_table).into_iter().flat_map(Table::values);
    let switches: Vec<String> = own_features.flat_map(words).collect();
    let requirement = |(key, entry): (&String, &Value)| {
        let is_elsewhere = ["path", "git", "registry"].iter().any(|place| entry.get(place).is_some());
        let version = entry.as_str().or_else(|| entry.get("version")?.as_str()).filter(|_| !is_elsewhere)?;
        let package = entry.get("package").and_then(Value::as_str).unwrap_or(key);
        let switched = switches.iter().filter_map(|switch| switch.split_once('/'));
        let switched = switched.filter(|(of, _)| of.trim_end_matches('?') == key).map(|(_, name)| name.to_owned());
        let features: BTreeSet<String> = entry.get("features").into_iter().flat_map(words).chain(switched).collect();
        let features = Vec::from_iter(features).into();
        Some(table([("features", features), ("package", package.into()), ("version", version.into())]))
    };
    sections.flatten().filter_map(requirement).collect()
}

fn manifest(requirements: Vec<Table>) -> Option<String> {
    let numbered = |(number, requirement): (usize, Table)| (format!("d{number}"), Value::Table(requirement));
    let dependencies: Table = requirements.into_iter().enumerate().map(numbered).collect();
    (!dependencies.is_empty()).then(|| format!("{HEAD}\n{}", table([("dependencies", dependencies.into())])))
}

fn table<const N: usize>(entries: [(&str, Value); N]) -> Table {
    entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn asked(files: &[(&str, &str)], folder: &str) -> Vec<(String, bool)> {
        let files = files.iter().map(|&(path, text)| (path.into(), text.into())).collect();
        let shown = |wanted: Wanted| {
            let manifest: Table = wanted.manifest.parse().unwrap();
            let entries = manifest["dependencies"].as_table().unwrap().values().map(Value::to_string);
            (entries.collect::<Vec<_>>().join(" ").replace('"', ""), wanted.lock.is_some())
        };
        wanted(&files, folder).into_iter().map(shown).collect()
    }

    #[test]
    fn a_lock_above_the_project_decides_and_only_its_registry_crates_are_asked_for() {
        let lock = r#"package = [
            { name = "own", version = "1.0.0" },
            { name = "itoa", version = "1.0.5", source = "registry+https://a.example" },
            { name = "fork", version = "2.0.0", source = "git+https://b.example" },
        ]"#;
        let manifest = "dependencies.itoa = '1'";
        let files = [("Cargo.lock", lock), ("py/Cargo.toml", manifest), ("other/Cargo.lock", lock)];
        let expected = "{ default-features = false, package = itoa, version = =1.0.5 }";
        assert_eq!(asked(&files, "py"), [(expected.to_owned(), true)]);
    }

    #[test]
    fn a_manifest_gives_nothing_but_names_versions_and_features() {
        let manifest = "
            features.fast = ['num?/std']
            patch.crates-io.libc.git = 'https://b.example'
            [target.'cfg(unix)'.dependencies]
            num = { package = 'num-traits', version = '0.2', optional = true, features = ['libm'] }
            own = { path = '/etc', version = '1' }
        ";
        let files = [("src/rust/Cargo.toml", manifest), ("examples/a/Cargo.toml", "dependencies.x = '1'")];
        let expected = "{ features = [libm, std], package = num-traits, version = 0.2 }";
        assert_eq!(asked(&files, ""), [(expected.to_owned(), false)]);
    }
}
