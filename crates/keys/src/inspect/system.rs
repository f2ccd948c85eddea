//! What conda, dpkg and git keep about a root.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::field;
use crate::tree::{Tree, parent};

pub(super) const DPKG_STATUS: &str = "/var/lib/dpkg/status";

pub(super) struct CondaPackage {
    pub name: String,
    pub version: String,
    /// The names of the metadata that it put among the interpreter's packages.
    pub metadata: Vec<String>,
}

#[derive(Deserialize)]
struct CondaRecord {
    name: String,
    version: String,
    #[serde(default)]
    files: Vec<String>,
}

pub(super) fn conda(root: &impl Tree, prefix: &str) -> Vec<CondaPackage> {
    let read = |file: &String| {
        let text = root.text(&format!("{prefix}/conda-meta/{file}"))?;
        let CondaRecord { name, version, files } = serde_json::from_str(&text).ok()?;
        let tops = files.iter().filter_map(|file| file.split_once("site-packages/")?.1.split('/').next());
        let is_metadata = |top: &&str| [".dist-info", ".egg-info", ".egg"].iter().any(|end| top.ends_with(end));
        let mut metadata: Vec<_> = tops.filter(is_metadata).map(str::to_owned).collect();
        metadata.dedup();
        Some(CondaPackage { name, version, metadata })
    };
    root.names(&format!("{prefix}/conda-meta")).iter().filter_map(read).collect()
}

/// The version of conda's interpreter, from a record's name: `python-3.9.21-he870216_1.json`.
pub(super) fn conda_python(root: &impl Tree, prefix: &str) -> Option<String> {
    root.names(&format!("{prefix}/conda-meta")).iter().find_map(|file| {
        let (version, _) = file.strip_prefix("python-")?.split_once('-')?;
        version.starts_with(|c: char| c.is_ascii_digit()).then(|| version.to_owned())
    })
}

pub(super) fn debian(root: &impl Tree) -> BTreeMap<String, String> {
    let status = root.text(DPKG_STATUS).unwrap_or_default();
    let installed =
        status.split("\n\n").filter(|it| field(it, ':', "Status").is_some_and(|it| it.ends_with(" installed")));
    installed
        .filter_map(|it| Some((field(it, ':', "Package")?.to_owned(), field(it, ':', "Version")?.to_owned())))
        .collect()
}

/// The top of the git checkout that `place` lies in.
pub(super) fn checkout(root: &impl Tree, place: &str) -> Option<String> {
    let real = root.resolve(place)?;
    let mut folders = std::iter::successors(Some(real.as_str()), |it| Some(parent(it))).take_while(|it| !it.is_empty());
    folders.find(|folder| root.text(&format!("{folder}/.git/HEAD")).is_some()).map(str::to_owned)
}

pub(super) fn commit(root: &impl Tree, checkout: &str) -> Option<String> {
    let file = |name: &str| root.text(&format!("{checkout}/.git/{name}"));
    let head = file("HEAD")?;
    let hash = match head.trim().strip_prefix("ref: ") {
        None => head.clone(),
        Some(branch) => file(branch).or_else(|| {
            file("packed-refs")?.lines().find_map(|line| Some(line.strip_suffix(branch)?.strip_suffix(' ')?.to_owned()))
        })?,
    };
    let hash = hash.trim();
    ([40, 64].contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| hash.to_owned())
}
