//! Reads what dpkg and apt say about packages.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use envbuild_model::lock::Deb;
use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};

use crate::layout::within;

/// Debian's rule for names, less a final `-`, which would ask apt to remove the package.
pub(super) fn is_package_name(name: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    name.starts_with(is_plain)
        && !name.ends_with('-')
        && name.chars().all(|letter| is_plain(letter) || "+-.".contains(letter))
}

pub(super) fn unknown(name: &str) -> Error {
    Error::build(format!("Debian has no package {name}"))
}

/// The version and architecture of each package in a root.
pub(super) fn installed(root: &Path) -> Result<BTreeMap<String, String>> {
    let path = within(root, "/var/lib/dpkg/status");
    Ok(installed_in(&decode(&fs::read(&path).doing(|| format!("read {}", path.display()))?)))
}

fn installed_in(status: &str) -> BTreeMap<String, String> {
    let entry = |stanza: &str| {
        let field = |name: &str| stanza.lines().find_map(|line| line.strip_prefix(name));
        field("Status: ").filter(|status| status.ends_with(" installed"))?;
        Some((field("Package: ")?.to_owned(), format!("{} {}", field("Version: ")?, field("Architecture: ")?)))
    };
    status.split("\n\n").filter_map(entry).collect()
}

/// The real package that stands for `name`, given the output of `apt-cache showpkg`.
pub(super) fn real_package<'a>(shown: &'a str, name: &'a str, installed: &BTreeMap<String, String>) -> Option<&'a str> {
    let lines = shown.lines().skip_while(|line| line.strip_prefix("Package: ") != Some(name)).skip(1);
    let entry: Vec<&str> = lines.take_while(|line| !line.starts_with("Package: ")).collect();
    let section = |title: &'static str| entry.iter().copied().skip_while(move |line| !line.starts_with(title)).skip(1);
    if !section("Versions:").next()?.trim().is_empty() {
        return Some(name);
    }
    let providers = section("Reverse Provides:").filter_map(|line| line.split_whitespace().next());
    providers.filter(|provider| is_package_name(provider)).min_by_key(|provider| {
        (!installed.contains_key(*provider), !provider.starts_with("default-"), provider.len(), *provider)
    })
}

/// The files that `apt-get --print-uris` lists, by name.
pub(super) fn downloads(printed: &str) -> Vec<Deb> {
    let deb = |line: &str| {
        let [_address, file, _size, hash] = line.strip_prefix('\'')?.split(' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let [name, version, _architecture] = file.split('_').collect::<Vec<_>>()[..] else { return None };
        Some(Deb {
            name: name.into(),
            version: version.replace("%3a", ":"),
            sha256: hash.strip_prefix("SHA256:")?.into(),
        })
    };
    let mut debs: Vec<Deb> = printed.lines().filter_map(deb).collect();
    debs.sort_by(|a, b| a.name.cmp(&b.name));
    debs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_patterns_and_removals_are_not_names() {
        assert!(["g++", "libxml2-dev", "libglib2.0-0", "7zip"].into_iter().all(is_package_name));
        assert!(
            !["", "-o", "gcc-", "lib*", "a b", "../a", "~ngcc", "gcc=12", "$(id)"].into_iter().any(is_package_name)
        );
    }

    #[test]
    fn a_removed_package_is_not_installed() {
        let status = "Package: a\nStatus: install ok installed\nArchitecture: all\nVersion: 1:2\n\n\
                      Package: b\nStatus: deinstall ok config-files\nArchitecture: all\nVersion: 3\n";
        assert_eq!(installed_in(status), BTreeMap::from([("a".into(), "1:2 all".into())]));
    }

    #[test]
    fn a_virtual_package_resolves_to_a_provider() {
        let shown = "Package: real\nVersions: \n1.0 (/lists/main)\n\nReverse Provides: \nother 1 (= )\n\
                     Package: virtual\nVersions: \n\nReverse Depends: \n  x,virtual\nReverse Provides: \nlonger 2 (= )\nshort 1 (= )\n\
                     Package: mentioned\nVersions: \n\nReverse Provides: \n";
        let found = ["real", "virtual", "mentioned", "absent"].map(|name| real_package(shown, name, &BTreeMap::new()));
        assert_eq!(found, [Some("real"), Some("short"), None, None]);
        assert_eq!(real_package(shown, "virtual", &BTreeMap::from([("longer".into(), String::new())])), Some("longer"));
    }

    #[test]
    fn downloads_keep_epochs_and_lose_addresses() {
        let printed = "Reading lists...\n'http://m.example/z.deb' zlib1g-dev_1%3a1.2+dfsg-1_amd64.deb 916 SHA256:ab\n";
        assert_eq!(
            downloads(printed),
            [Deb { name: "zlib1g-dev".into(), version: "1:1.2+dfsg-1".into(), sha256: "ab".into() }]
        );
    }
}
