//! Conda environment files.

use envbuild_model::evidence::{CondaFile, Evidence, Install};
use envbuild_model::{Cited, Source};

use crate::requirements::Reader;
use crate::tree::Tree;
use crate::{names, path, pip, versions, yaml};

const MAX_FOUND_FILES: usize = 20;

/// The files whose names say that they describe an environment.
pub fn find(tree: &Tree) -> impl Iterator<Item = &String> {
    let is_environment = |file: &&String| {
        let name = path::name(file);
        (name.ends_with(".yml") || name.ends_with(".yaml"))
            && (name.contains("environment") || name.starts_with("conda") || name.split('.').next() == Some("env"))
            && path::folders(file).count() <= 2
            && !names::is_stray(file)
    };
    tree.paths().iter().filter(is_environment).take(MAX_FOUND_FILES)
}

/// An `environment.yml`, or a plain list of specs as `conda install --file` takes.
pub fn read(tree: &Tree, file: &str, requirements: &Reader) -> Option<CondaFile> {
    let mut found = CondaFile::default();
    if !file.ends_with(".yml") && !file.ends_with(".yaml") {
        for (number, line) in (1..).zip(tree.text(file)?.lines()) {
            add(&mut found, pip::without_comment(line), &Source::new(file, number));
        }
        return Some(found);
    }
    let document = yaml::read(tree, file).filter(|document| document.get("dependencies").is_list())?;
    for item in document.get("dependencies").items() {
        add(&mut found, item.text().unwrap_or_default(), &Source::new(file, item.line));
        for line in item.get("pip").items() {
            found.installs.extend(requirements.line(line.text().unwrap_or_default(), &Source::new(file, line.line)));
        }
    }
    Some(found)
}

/// A job that names no interpreter has that of the environment file or explicit lock that it installs.
pub fn lend_interpreters(evidence: &mut Evidence) {
    let Evidence { jobs, conda_files, requirement_files, .. } = evidence;
    let locked = |line: &Cited<Install>| match &line.value {
        Install::Conda(spec) => Some(line.at.cite(versions::first_in(spec.strip_prefix("python=")?)?)),
        _ => None,
    };
    for job in jobs.iter_mut().filter(|job| job.python.is_none()) {
        job.python = job.installs.iter().find_map(|install| match &install.value {
            Install::CondaFile(file) => conda_files.get(file)?.python.clone(),
            Install::File(file) => requirement_files.get(file)?.installs.iter().find_map(locked),
            _ => None,
        });
    }
}

/// `name=version`, from the address of a conda package as an explicit lock lists it.
pub fn spec_of_address(address: &str) -> Option<String> {
    let address = address.split('#').next()?;
    let in_channel = ["linux-64", "noarch"].contains(&path::name(path::parent(address)));
    let stem = address.strip_suffix(".conda").or(address.strip_suffix(".tar.bz2").filter(|_| in_channel))?;
    let mut parts = path::name(stem).rsplitn(3, '-').skip(1);
    let (version, name) = (parts.next()?, parts.next()?);
    Some(format!("{name}={version}"))
}

fn add(file: &mut CondaFile, spec: &str, at: &Source) {
    let of_address = spec_of_address(spec);
    let spec = of_address.as_deref().unwrap_or(spec);
    let bare = spec.rsplit("::").next().unwrap_or(spec);
    let (name, version) = bare.split_at(bare.find(['=', '<', '>', '!', '~', ' ']).unwrap_or(bare.len()));
    match name {
        // A range says what is allowed, not what was used.
        "python" if version.contains(['<', '>']) => {}
        "python" => file.python = versions::first_in(version).map(|python| at.cite(python)),
        _ if name.is_empty() || name.starts_with('@') || name.contains("://") => {}
        _ => file.installs.push(at.cite(Install::Conda(spec.to_owned()))),
    }
}
