//! Choosing an interpreter and the packages beside it.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use envbuild_model::lock::CondaPackage;
use envbuild_model::{Error, INSTALLERS, Result};
use envbuild_store::parallel;
use rattler_conda_types::{
    GenericVirtualPackage, MatchSpec, Matches, PackageName, PackageRecord, ParseStrictness, RepoDataRecord,
};
use rattler_solve::{SolverImpl, SolverTask, resolvo::Solver};

use super::channel::{address, platform};
use super::repodata::Repodata;
use crate::Sources;
use crate::http::redact;

/// What every base offers, so that a solve does not depend on the host.
const SYSTEM: [(&str, &str); 3] = [("__glibc", "2.28"), ("__linux", "4.18"), ("__unix", "0")];
const TIME_LIMIT: Duration = Duration::from_secs(120);

impl Sources {
    /// The newest CPython that `python` (`3.7` or `3.7.12`) allows, with `specs` and what they all need.
    pub fn conda_solve(&self, python: &str, specs: &[String]) -> Result<Vec<CondaPackage>> {
        let specs: BTreeSet<&str> = specs.iter().map(String::as_str).collect();
        let question = (redact(&address(&format!("{}/repodata.json", platform()))?), python, &specs);
        if let Some(packages) = self.store.recall("conda-solve", &question) {
            return Ok(packages);
        }
        let (native, noarch) = parallel::both(|| self.repodata(platform()), || self.repodata("noarch"))?;
        let packages = solve(&[native, noarch], python, &specs)?;
        self.store.remember("conda-solve", &question, &packages)?;
        Ok(packages)
    }
}

fn solve(channel: &[Repodata], python: &str, others: &BTreeSet<&str>) -> Result<Vec<CondaPackage>> {
    let mut specs = vec![parse(&format!("python {python}.*"))?];
    for text in others {
        specs.push(parse(text)?);
    }
    // The installers come from the package index, as of the date.
    specs.retain(|spec| name_of(spec).is_some_and(|name| !INSTALLERS.contains(&name)));
    let records = reachable(channel, &specs)?;
    let virtual_packages = SYSTEM.map(|(name, version)| GenericVirtualPackage {
        name: PackageName::new_unchecked(name),
        version: version.parse().expect("these are versions"),
        build_string: "0".parse().expect("this is a build string"),
    });
    let task = SolverTask {
        specs,
        virtual_packages: virtual_packages.into(),
        timeout: Some(TIME_LIMIT),
        ..SolverTask::from_iter([&records])
    };
    let solved = Solver.solve(task).map_err(|error| {
        let wanted: String = others.iter().map(|spec| format!(", {spec}")).collect();
        Error::build(format!("conda-forge cannot provide python {python}{wanted}. {error}"))
    })?;
    let mut packages: Vec<CondaPackage> = solved.records.iter().map(locked).collect();
    packages.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(packages)
}

/// There is one channel, so a spec's own is dropped.
fn parse(text: &str) -> Result<MatchSpec> {
    let spec = MatchSpec::from_str(text.rsplit("::").next().unwrap_or(text), ParseStrictness::Lenient);
    spec.map_err(|error| Error::build(format!("`{text}` is not a conda requirement: {error}")))
}

fn name_of(spec: &MatchSpec) -> Option<&str> {
    spec.name.as_exact().map(PackageName::as_normalized)
}

/// The records that a solution could hold. Leaving out builds for other interpreters keeps them few.
fn reachable(channel: &[Repodata], specs: &[MatchSpec]) -> Result<Vec<RepoDataRecord>> {
    let load = |name: &str, keep: &mut dyn FnMut(&PackageRecord) -> bool| {
        let asked: Vec<&MatchSpec> = specs.iter().filter(|spec| name_of(spec) == Some(name)).collect();
        let mut records = Vec::new();
        for repodata in channel {
            records.extend(repodata.records(name, |record| {
                let hashed = record.sha256.is_some() || record.md5.is_some();
                hashed && asked.iter().all(|spec| spec.matches(record)) && keep(record)
            })?);
        }
        for record in &mut records {
            record.package_record.depends.retain(|needed| !INSTALLERS.contains(&name_in(needed)));
        }
        Ok::<_, Error>(records)
    };
    let pythons = load("python", &mut |record| is_plain_cpython(record.build.as_ref()))?;
    let mut verdicts: HashMap<String, bool> = HashMap::new();
    let mut suits = |record: &PackageRecord| {
        record.depends.iter().filter(|needed| name_in(needed) == "python").all(|needed| {
            let allows = |spec: MatchSpec| pythons.iter().any(|python| spec.matches(&python.package_record));
            *verdicts.entry(needed.clone()).or_insert_with(|| parse(needed).is_ok_and(allows))
        })
    };
    let mut records = pythons.clone();
    let mut seen = BTreeSet::from(["python".to_owned()]);
    let mut names: Vec<String> = specs.iter().filter_map(name_of).map(str::to_owned).collect();
    let mut followed = 0;
    loop {
        let needs = records[followed..].iter().flat_map(|record| &record.package_record.depends);
        names.extend(needs.map(|needed| name_in(needed)).filter(|name| !seen.contains(*name)).map(str::to_owned));
        followed = records.len();
        let Some(name) = names.pop() else { return Ok(records) };
        if seen.insert(name.clone()) {
            records.extend(load(&name, &mut suits)?);
        }
    }
}

fn name_in(dependency: &str) -> &str {
    dependency.split([' ', '=', '<', '>', '!', '~', '[']).next().unwrap_or_default()
}

/// Other implementations, and debug and free-threaded builds, cannot load ordinary wheels.
fn is_plain_cpython(build: &str) -> bool {
    let flavour = build.rsplit('_').next().unwrap_or_default();
    let has_abi_flags = flavour.starts_with("cp3") && !flavour.ends_with(|c: char| c.is_ascii_digit());
    !has_abi_flags && !["pypy", "graalpy", "debug"].iter().any(|other| build.contains(other))
}

pub(super) fn locked(found: &RepoDataRecord) -> CondaPackage {
    let record = &found.package_record;
    let md5 = || format!("md5:{}", hex::encode(record.md5.unwrap_or_default()));
    CondaPackage {
        name: record.name.as_normalized().to_owned(),
        version: record.version.to_string(),
        file: format!("{}/{}", record.subdir, found.identifier),
        hash: record.sha256.map_or_else(md5, |hash| format!("sha256:{}", hex::encode(hash))),
    }
}

#[cfg(test)]
mod tests {
    use envbuild_model::Fault;
    use serde_json::{Map, json};

    use super::*;

    fn solved(python: &str, specs: &[&str]) -> Result<Vec<String>> {
        let builds: [(&str, &str, &str, &[&str]); 9] = [
            ("python", "3.1.9", "0", &[]),
            ("python", "3.13.1", "h_0_cp313", &["pip", "zlib >=1", "__glibc >=2.17"]),
            ("python", "3.13.0", "h_0_cp313", &[]),
            ("python", "3.13.2", "h_0_cp313t", &[]),
            ("python", "3.13.3", "0_73_pypy", &[]),
            ("python", "3.13.4", "h_0_debug_cp313", &[]),
            ("zlib", "1.3", "0", &[]),
            ("numpy", "1.0", "py31", &["python 3.1.*", "setuptools"]),
            ("numpy", "2.0", "py313", &["python >=3.13"]),
        ];
        let record = |(name, version, build, depends)| {
            let md5 = "0".repeat(32);
            let record = json!({"name": name, "version": version, "build": build, "build_number": 0, "depends": depends, "md5": md5});
            (format!("{name}-{version}-{build}.conda"), record)
        };
        let index = json!({"packages.conda": builds.into_iter().map(record).collect::<Map<_, _>>()}).to_string();
        let dir = tempfile::tempdir().unwrap();
        crate::conda::repodata::split(index.as_bytes(), dir.path()).unwrap();
        let channel = [Repodata::open(dir.path(), "https://a.example/".parse().unwrap(), "linux-64").unwrap()];
        let packages = solve(&channel, python, &specs.iter().copied().collect())?;
        Ok(packages.iter().map(|package| format!("{} {}", package.name, package.version)).collect())
    }

    #[test]
    fn the_newest_plain_cpython_comes_without_installers() {
        assert_eq!(solved("3.13", &["pip"]).unwrap(), ["python 3.13.1", "zlib 1.3"]);
        assert_eq!(solved("3.13.0", &[]).unwrap(), ["python 3.13.0"]);
        assert_eq!(solved("3.1", &["defaults::numpy"]).unwrap(), ["numpy 1.0", "python 3.1.9"]);
    }

    #[test]
    fn what_cannot_be_had_is_named() {
        for (python, specs, named) in [("3.1", &["numpy>=2"][..], "numpy"), ("3.2", &[], "python 3.2")] {
            let error = solved(python, specs).unwrap_err();
            assert!(error.fault == Fault::Build && error.cause.contains(named), "{error}");
        }
    }
}
