//! Reads what a commit says about its environment, from git objects alone and without running anything.

mod argv;
mod code;
mod conda;
mod ini;
mod jobs;
mod locks;
mod names;
mod packaging;
mod path;
mod pip;
mod python;
mod python_pins;
mod requirements;
mod tag;
mod test_config;
pub mod testing;
#[cfg(test)]
mod tests;
mod toml_file;
mod tree;
mod versions;
mod yaml;

use envbuild_model::evidence::{Evidence, Install};
use envbuild_model::{Context, Date, Error, Result, Source};

pub use crate::code::warnings::compiler_may_warn;
use crate::tree::Tree;

/// Everything that the commit's files, date and tags say.
pub fn read(repo: &git2::Repository, commit: git2::Oid) -> Result<Evidence> {
    let found = repo.find_commit(commit).given(|| format!("read commit {commit}"), "fetch it, or give another")?;
    let tree = Tree::at(repo, commit)?;
    let mut evidence = gather(&tree);
    tree.check_complete()?;
    if evidence.code.python_files == 0 && evidence.packages.is_empty() {
        return Err(Error::input(
            format!("commit {commit} has no Python files and no Python packaging"),
            "give a commit of a Python project",
        ));
    }
    let needs_tag = evidence.packages.iter().any(|package| package.version_from_git);
    evidence.tag = tag::nearest(repo, commit, if needs_tag { tag::FAR } else { tag::NEAR });
    evidence.commit = commit.to_string();
    evidence.committed_at = Date::from_timestamp(found.time().seconds(), 0).unwrap_or_default();
    Ok(evidence)
}

fn gather(tree: &Tree) -> Evidence {
    let mut evidence = Evidence::default();
    let mut drafts = packaging::read(tree);
    let home = drafts.first().map(|main| main.package.dir.clone()).unwrap_or_default();
    let homes: &[&str] = if home.is_empty() { &[""] } else { &[&home, ""] };
    evidence.test_config = test_config::read(tree, homes);
    evidence.locks = homes.iter().flat_map(|dir| locks::read(tree, dir)).collect();
    evidence.python_pins = homes.iter().flat_map(|dir| python_pins::read(tree, dir)).collect();
    let syntax_counts = drafts.first().is_none_or(|main| !main.translates);
    if let Some(main) = drafts.first_mut() {
        evidence.test_config.test_suite = main.test_suite.take();
        evidence.code.bounds = std::mem::take(&mut main.bounds);
    }
    evidence.packages = drafts.into_iter().map(|draft| draft.package).collect();
    code::read(tree, &mut evidence, syntax_counts);
    evidence.jobs = jobs::read(tree, &evidence);
    read_lists(tree, &mut evidence);
    conda::lend_interpreters(&mut evidence);
    for dir in tree.submodules() {
        tree.gap(Source::new(".gitmodules", 1), format!("{dir} is a submodule, whose files are not read"));
    }
    (evidence.warnings, evidence.gaps) = tree.problems();
    evidence
}

/// Reads the conda and requirements files that jobs name, and those that their own names give away.
fn read_lists(tree: &Tree, evidence: &mut Evidence) {
    let Evidence { packages, jobs, conda_files, requirement_files, .. } = evidence;
    let mut reader = requirements::Reader::new(tree, packages);
    let of_jobs = || jobs.iter().flat_map(|job| &job.installs).map(|install| &install.value);
    let named = of_jobs().filter_map(|install| if let Install::CondaFile(file) = install { Some(file) } else { None });
    for file in named.chain(conda::find(tree)) {
        if !conda_files.contains_key(file) {
            conda_files.extend(conda::read(tree, file, &reader).map(|found| (file.clone(), found)));
        }
    }
    let of_conda = conda_files.values().flat_map(|file| &file.installs).map(|install| &install.value);
    let named = of_jobs().chain(of_conda).filter_map(|install| match install {
        Install::File(file) | Install::ConstraintFile(file) => Some(file),
        _ => None,
    });
    for file in named.chain(requirements::find(tree).into_iter().filter(|file| !conda_files.contains_key(*file))) {
        if !requirement_files.contains_key(file) {
            requirement_files.extend(reader.file(file).map(|found| (file.clone(), found)));
        }
    }
}
