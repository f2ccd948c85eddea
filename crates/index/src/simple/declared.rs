//! What a file on the index needs and provides.

use std::path::Path;

use envbuild_model::text::decode;
use envbuild_model::{Fault, Name, Requirement, Result, Specifiers};
use serde::{Deserialize, Serialize};

use super::{File, Index, aside, contents, ranges};
use crate::archive::damaged;
use crate::hash::Check;
use crate::http::unless_refused;
use crate::metadata::Header;

/// A wheel up to this size is downloaded whole: it costs one request too, and is probably needed.
const SMALL_WHEEL: u64 = 512 << 10;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Declared {
    pub requires: Vec<Requirement>,
    pub requires_python: Option<Specifiers>,
}

impl Declared {
    fn new(metadata: &str) -> Self {
        let header = Header::new(metadata);
        Self {
            requires: header.requires(),
            requires_python: header.all("Requires-Python").find_map(|s| s.parse().ok()),
        }
    }
}

impl Index {
    /// The truth for a wheel. For source it is a guess, from what its author's machine wrote into it.
    pub async fn declared(&self, project: &Name, file: &File) -> Result<Declared> {
        let key = (self.label(), &file.name, &file.hash);
        if let Some(known) = self.store.recall("declared", &key) {
            return Ok(known);
        }
        let declared = match self.remote_metadata(file).await? {
            Some(metadata) => Declared::new(&decode(&metadata)),
            None => {
                let path = self.download(file).await?.ok_or_else(|| self.gone(&file.name))?;
                let read = if file.is_wheel() { of_wheel } else { of_source };
                let project = project.clone();
                aside(move || read(&project, &path)).await?
            }
        };
        self.store.remember("declared", &key, &declared)?;
        Ok(declared)
    }

    pub async fn has_module(&self, file: &File, module: &str) -> Result<bool> {
        let (Some(path), module) = (self.download(file).await?, module.to_owned()) else { return Ok(false) };
        match aside(move || contents::has_module(&path, &module)).await {
            Err(error) if error.fault == Fault::Build => Ok(false),
            found => found,
        }
    }

    async fn remote_metadata(&self, file: &File) -> Result<Option<Vec<u8>>> {
        let small = file.size.is_some_and(|size| size <= SMALL_WHEEL);
        if !file.is_wheel() || self.is_stored(file) || (small && !file.has_metadata) {
            return Ok(None);
        }
        let url = self.join(&file.url)?;
        if file.has_metadata {
            let mut beside = url.clone();
            beside.set_path(&format!("{}.metadata", url.path()));
            if let Some(page) = unless_refused(self.http.get(&beside, "*/*").await)? {
                let mut check = Check::new(file.metadata_hash.as_deref());
                check.update(&page.body);
                if check.finish().is_ok() {
                    return Ok(Some(page.body.into()));
                }
            }
        }
        ranges::metadata(&self.http, &url).await
    }
}

fn of_wheel(project: &Name, wheel: &Path) -> Result<Declared> {
    let found = contents::texts(wheel, |path| path.ends_with(".dist-info/METADATA") && path.matches('/').count() == 1)?;
    let own = found.iter().min_by_key(|(path, _)| path.split('-').next().map(Name::new).as_ref() != Some(project));
    Ok(Declared::new(&own.ok_or_else(|| damaged(wheel, "it has no METADATA"))?.1))
}

fn of_source(project: &Name, archive: &Path) -> Result<Declared> {
    let wanted = |path: &str| match path.rsplit('/').collect::<Vec<_>>()[..] {
        ["PKG-INFO", _] => true,
        ["requires.txt", folder, ..] => folder.strip_suffix(".egg-info").is_some_and(|own| Name::new(own) == *project),
        _ => false,
    };
    let found = match contents::texts(archive, wanted) {
        // Its build will say what is wrong with it.
        Err(error) if error.fault == Fault::Build => Vec::new(),
        found => found?,
    };
    let text = |name| found.iter().find(|(path, _)| path.ends_with(name)).map_or("", |(_, text)| text);
    let mut declared = Declared::new(text("PKG-INFO"));
    if declared.requires.is_empty() {
        declared.requires = egg_requirements(text("requires.txt"));
    }
    Ok(declared)
}

/// Reads `requires.txt`, whose sections are `[extra]`, `[:marker]` and `[extra:marker]`.
fn egg_requirements(text: &str) -> Vec<Requirement> {
    let (mut requirements, mut extra, mut marker) = (Vec::new(), "", "");
    for line in text.lines().map(str::trim) {
        if let Some(section) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            (extra, marker) = section.split_once(':').unwrap_or((section, ""));
        } else if let Ok(requirement) = line.parse::<Requirement>() {
            let requirement = requirement.and_marker(marker);
            requirements.push(match extra {
                "" => requirement,
                _ => requirement.and_marker(&format!("extra == '{}'", Name::new(extra))),
            });
        }
    }
    requirements
}
