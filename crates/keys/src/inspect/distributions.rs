//! The Python distributions of a prefix.

use std::collections::HashSet;

use envbuild_model::{Minor, Name, Requirement, TESTBED};

use super::prefix::Prefix;
use super::system::CondaPackage;
use super::{field, fields};
use crate::knowledge::TABLE;
use crate::tree::{Tree, file_name};
use crate::{Distribution, Installer, Key};

struct Metadata {
    name: Name,
    version: String,
    requires: Vec<Name>,
}

/// Adds the distributions to `key`, and returns the folders that its projects are installed from.
pub(super) fn read(root: &impl Tree, prefix: &Prefix, conda: &[CondaPackage], key: &mut Key) -> Vec<String> {
    let from_conda: HashSet<&str> = conda.iter().flat_map(|package| &package.metadata).map(String::as_str).collect();
    let mut checkouts = Vec::new();
    for site in prefix.sites() {
        for entry in root.names(&site) {
            let path = format!("{site}/{entry}");
            if let Some(name) = entry.strip_suffix(".egg-link") {
                key.projects.insert(Name::new(name));
                let target = root.text(&path).and_then(|text| Some(text.lines().next()?.trim().to_owned()));
                checkouts.extend(target.map(|it| if it.starts_with('/') { it } else { format!("{site}/{it}") }));
            }
            let Some(Metadata { name, version, requires }) = metadata(root, &path, prefix.minor) else { continue };
            let installer = match entry.as_str() {
                entry if from_conda.contains(entry) => Installer::Conda,
                _ if site.starts_with("/usr/lib/") => Installer::Debian,
                _ => Installer::Pip,
            };
            // conda's packages remember the folder of the machine that built them.
            if let Some(checkout) = checkout(root, &path).filter(|_| installer == Installer::Pip) {
                key.projects.insert(name);
                checkouts.push(checkout);
            } else if !TABLE.phantoms.has(name.as_str()) {
                // Of two with one name the first on the path counts, unless pip has installed over conda's.
                let stays = |first: &Distribution| first.installer != Installer::Conda || installer != Installer::Pip;
                if !key.distributions.get(&name).is_some_and(stays) {
                    key.distributions.insert(name, Distribution { version: Some(version), installer, requires });
                }
            }
        }
    }
    key.distributions.retain(|name, _| !key.projects.contains(name));
    checkouts
}

fn metadata(root: &impl Tree, path: &str, python: Minor) -> Option<Metadata> {
    let (stem, kind) = file_name(path).rsplit_once('.')?;
    let folder = match kind {
        "dist-info" | "egg-info" => path.to_owned(),
        "egg" => format!("{path}/EGG-INFO"),
        _ => return None,
    };
    let inside = |name: &str| root.text(&format!("{folder}/{name}"));
    let Some(text) = inside("METADATA").or_else(|| inside("PKG-INFO")).or_else(|| root.text(&folder)) else {
        // A zipped egg is named `name-version-py2.7.egg`.
        let mut parts = stem.split('-').filter(|_| kind == "egg");
        return Some(Metadata {
            name: Name::new(parts.next()?),
            version: parts.next()?.to_owned(),
            requires: Vec::new(),
        });
    };
    let header = text.split("\n\n").next()?;
    let eggs = inside("requires.txt").unwrap_or_default();
    let lines = fields(header, ':', "Requires-Dist").chain(eggs.lines().take_while(|line| !line.starts_with('[')));
    let requirements = lines.filter_map(|line| line.parse::<Requirement>().ok());
    let mut requires: Vec<_> = requirements.filter(|it| it.applies(python, &[])).map(|it| it.name().clone()).collect();
    requires.sort();
    requires.dedup();
    let name = field(header, ':', "Name")?.parse().ok()?;
    Some(Metadata { name, version: field(header, ':', "Version")?.to_owned(), requires })
}

/// The folder that a distribution was installed from, if it is editable or the folder is the usual checkout.
fn checkout(root: &impl Tree, path: &str) -> Option<String> {
    let origin: serde_json::Value = serde_json::from_str(&root.text(&format!("{path}/direct_url.json"))?).ok()?;
    let folder = origin["url"].as_str()?.strip_prefix("file://")?.replace("%20", " ");
    (origin["dir_info"]["editable"] == true || folder == TESTBED).then_some(folder)
}
