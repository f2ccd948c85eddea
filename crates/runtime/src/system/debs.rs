//! The store's Debian package files. They are kept by hash for good, since mirrors drop superseded versions.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use envbuild_model::lock::Deb;
use envbuild_model::{Context, Error, Result};
use envbuild_store::{Store, is_sha256, sha256_of_file};

use super::apt::Apt;
use super::{catalogue, mirror};

const AREA: &str = "debs";

pub(super) fn path(store: &Store, deb: &Deb) -> PathBuf {
    store.root().join(AREA).join(format!("{}.deb", deb.sha256))
}

pub(super) fn missing<'a>(store: &Store, debs: &'a [Deb]) -> Vec<&'a Deb> {
    debs.iter().filter(|deb| !path(store, deb).exists()).collect()
}

pub(super) fn list(debs: &[&Deb]) -> String {
    debs.iter().map(|deb| format!("{} {}", deb.name, deb.version)).collect::<Vec<_>>().join(", ")
}

/// A lock may come from anyone, and its words become paths and arguments.
pub(super) fn check(debs: &[Deb]) -> Result<()> {
    let is_version = |text: &str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || ".+-~:".contains(letter));
    match debs
        .iter()
        .find(|deb| !(catalogue::is_package_name(&deb.name) && is_version(&deb.version) && is_sha256(&deb.sha256)))
    {
        Some(deb) => Err(Error::input(
            format!("the lock's entry for the Debian package {:?} is malformed", deb.name),
            "write the lock again with `envbuild lock`",
        )),
        None => Ok(()),
    }
}

/// Downloads those of `debs` that the store lacks.
pub(super) fn fetch(apt: &Apt, debs: &[Deb]) -> Result<()> {
    let wanted = missing(apt.store(), debs);
    if wanted.is_empty() {
        return Ok(());
    }
    let folder = apt.download(&wanted)?.map_err(|log| {
        let is_gone = |deb: &&Deb| {
            log.contains(&format!("Version '{}' for '{}' was not found", deb.version, deb.name))
                || log.lines().any(|line| line.strip_prefix("E: Unable to locate package ") == Some(&deb.name))
        };
        match wanted.iter().copied().filter(is_gone).collect::<Vec<_>>() {
            gone if gone.is_empty() => mirror::failure("download Debian's packages", &log),
            gone => unobtainable("the Debian mirror no longer has", &gone),
        }
    })?;
    let area = apt.store().area(AREA)?;
    keep_by_hash(&folder, &area).doing(|| format!("keep packages in {}", area.display()))?;
    match missing(apt.store(), debs) {
        different if different.is_empty() => Ok(()),
        different => Err(unobtainable("the Debian mirror has a file with another hash for", &different)),
    }
}

fn unobtainable(why: &str, debs: &[&Deb]) -> Error {
    let hint = format!("copy `{AREA}` from the store that wrote the lock, or write a new lock with `envbuild lock`");
    Error::infrastructure(format!("{why} {}", list(debs)), hint)
}

fn keep_by_hash(downloads: &Path, area: &Path) -> io::Result<()> {
    for entry in fs::read_dir(downloads)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            fs::rename(entry.path(), area.join(format!("{}.deb", sha256_of_file(&entry.path())?)))?;
        }
    }
    Ok(())
}
