//! How each folder of the checkout becomes importable.

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::evidence::{Evidence, Language, Package};
use envbuild_model::plan::{Build, Project};
use envbuild_model::{Cited, Name, Origin, Requirement, Version};

use crate::notes::Notes;
use crate::packages::{TABLE, Wanted, everywhere, floor};

/// The variables by which build tools take a version in place of asking git.
const PRETEND_VERSION: [&str; 5] = [
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PBR_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
];

/// The version of a project that shows no sign of any release.
const FIRST_VERSION: &str = "0.1.0";

pub(crate) fn decide(wanted: &mut Wanted, notes: &mut Notes) -> Vec<Project> {
    let evidence = wanted.context.evidence;
    if evidence.packages.is_empty() {
        return vec![Project { import_roots: vec![String::new()], ..Project::default() }];
    }
    let folders = wanted.projects.clone();
    let project = |(place, extras): (usize, BTreeSet<Name>)| {
        let package = &evidence.packages[place];
        let mut import_roots = package.import_roots.clone();
        if (import_roots.is_empty() || !package.buildable) && !import_roots.contains(&package.dir) {
            import_roots.push(package.dir.clone());
        }
        Project {
            dir: package.dir.clone(),
            name: package.name.as_ref().map(|name| name.value.clone()),
            extras: Vec::from_iter(extras),
            build: package.buildable.then(|| build(package, wanted, notes)),
            import_roots,
            modules: package.modules.clone(),
        }
    };
    folders.into_iter().map(project).collect()
}

fn build(package: &Package, wanted: &mut Wanted, notes: &mut Notes) -> Build {
    let native = !package.native.is_empty();
    let backend = package.backend.as_ref().map(|backend| backend.value.clone());
    let mut requires = requires(package, wanted);
    add_compilers(package, wanted, notes);

    // An editable install by meson-python builds again on import, so its tools stay in the environment.
    let rebuilds = package.backend.as_ref().filter(|backend| backend.value == "mesonpy");
    if let Some(backend) = rebuilds {
        add(&mut requires, "ninja");
        for tool in &requires {
            wanted.want(tool, Origin::File(backend.at.clone()), notes);
        }
    }
    Build {
        backend,
        backend_path: package.backend_path.clone(),
        requires,
        sees_wants: native && package.build_requires.is_none() || rebuilds.is_some(),
        native,
        variables: pretended_version(package, wanted.context.evidence, notes),
        ..Build::default()
    }
}

fn requires(package: &Package, wanted: &Wanted) -> Vec<Requirement> {
    let declared = package.build_requires.iter().flatten().chain(&package.setup_requires);
    let applying = declared.map(|cited| &cited.value).filter(|tool| tool.applies(wanted.context.python, &[]));
    let mut requires: Vec<Requirement> = applying.map(Requirement::without_marker).collect();
    if package.backend.as_ref().is_none_or(|backend| backend.value.starts_with("setuptools")) {
        add(&mut requires, "setuptools");
        add(&mut requires, "wheel");
    }
    if package.build_requires.is_none() && !package.native.is_empty() {
        requires.extend(
            wanted
                .requirements()
                .filter(|used| TABLE.build_imports.has(used.name().as_str()))
                .map(Requirement::without_marker),
        );
        if package.native.iter().any(|language| language.value == Language::Cython) {
            add(&mut requires, "cython");
        }
    }
    let mut seen = BTreeSet::new();
    requires.retain(|tool| seen.insert(tool.clone()));
    requires
}

fn add(requires: &mut Vec<Requirement>, tool: &str) {
    if requires.iter().all(|known| known.name().as_str() != tool) {
        requires.push(Requirement::named(&Name::new(tool)));
    }
}

/// The base compiles C and C++ only.
fn add_compilers(package: &Package, wanted: &mut Wanted, notes: &mut Notes) {
    for language in &package.native {
        let origin = Origin::File(language.at.clone());
        notes.mention(&language.at, format!("compiles {:?}", language.value));
        match language.value {
            Language::Fortran => wanted.add_system("gfortran".into(), origin),
            Language::Rust if wanted.conda.iter().all(|known| known.value != "rust") => {
                wanted.conda.push(origin.decides("rust".into()));
            }
            _ => {}
        }
    }
}

/// With no tag behind it, a build that asks git makes up a version below any that dependents accept.
fn pretended_version(package: &Package, evidence: &Evidence, notes: &mut Notes) -> BTreeMap<String, String> {
    if !package.version_from_git || evidence.tag.is_some() {
        return BTreeMap::new();
    }
    let is_runner = package.name.as_ref().is_some_and(|name| name.value.as_str() == "pytest");
    let minversion = evidence.test_config.pytest_minversion.as_ref().filter(|_| is_runner);
    let least = minversion.cloned().or_else(|| least_required(package, evidence));
    let version = match package.version.clone().or(least.map(|least| least.at.cite(least.value.to_string()))) {
        Some(version) => {
            notes.cite(&version.at, format!("version {} stands in for a tag", version.value));
            version.value
        }
        None => {
            notes
                .warn(&package.at, format!("no tag or file gives a version, so it is {FIRST_VERSION}: fetch the tags"));
            FIRST_VERSION.to_owned()
        }
    };
    PRETEND_VERSION.into_iter().map(|name| (name.to_owned(), version.clone())).collect()
}

/// The lowest version of a package that satisfies the rest of the repository.
fn least_required(package: &Package, evidence: &Evidence) -> Option<Cited<Version>> {
    let name = &package.name.as_ref()?.value;
    let of_packages = evidence.packages.iter().flat_map(|other| &other.requires).map(|cited| (&cited.value, &cited.at));
    let on_it = of_packages.chain(everywhere(evidence)).filter(|(required, _)| required.name() == name);
    on_it.filter_map(|(required, at)| Some(at.cite(floor(required)?))).max_by(|one, other| one.value.cmp(&other.value))
}
