//! What to install when no job says: the sets that the project declares, going by their names.

use envbuild_model::evidence::{Evidence, Install};
use envbuild_model::{Cited, Minor, Name, Requirement, Source};

use super::Wanted;
use super::table::{Purpose, is_sideline, is_variant, purpose};
use crate::notes::Notes;
use crate::suite::{is_stray, relative};

#[derive(Clone, Copy)]
enum Set<'a> {
    Extra(&'a Name),
    Group(&'a Name),
    File(&'a str),
    Conda(&'a str),
}

impl Set<'_> {
    fn name(&self) -> &str {
        match self {
            Self::Extra(name) | Self::Group(name) => name.as_str(),
            Self::File(path) | Self::Conda(path) => path,
        }
    }

    /// How far its name strays from a plain `test` or `dev`: `test-mysql` is one of several ways to test.
    fn is_qualified(&self) -> bool {
        let filler = ["requirements", "requirement", "require", "requires", "reqs", "txt", "in", "pip", "deps", ""];
        let words = self.name().split(|c: char| !c.is_ascii_alphanumeric());
        words.filter(|word| !filler.contains(word)).any(|word| purpose(word) == Purpose::Unknown)
    }
}

impl<'a> Wanted<'a> {
    /// Takes the sets for tests or, where there are none, those for development.
    pub(super) fn add_test_sets(&mut self, notes: &mut Notes) {
        let sets = self.sets();
        for wanted in [Purpose::Test, Purpose::Development] {
            let mut fitting: Vec<_> = sets.iter().filter(|(set, _)| purpose(set.name()) == wanted).collect();
            if fitting.iter().any(|(set, _)| !set.is_qualified()) {
                fitting.retain(|(set, _)| !set.is_qualified());
            }
            fitting.iter().for_each(|(set, at)| self.add_set(*set, at, notes));
            if !fitting.is_empty() {
                return;
            }
        }
    }

    /// Takes `requirements.txt` or, where nothing else lists what the code needs, a conda environment.
    pub(super) fn add_base_sets(&mut self, notes: &mut Notes) {
        let is_base = |path: &str| {
            let mut parts = path.split(['/', '.', '-', '_']);
            let usual = ["requirements", "environment", "env", "conda", "base", "main", "default", "common", "runtime"];
            parts.all(|part| usual.contains(&part) || ["txt", "yml", "yaml"].contains(&part))
        };
        let home = self.home();
        for (set, at) in self.sets() {
            let is_needed = matches!(set, Set::File(_)) || matches!(set, Set::Conda(_)) && self.weight() == 0;
            if is_needed && is_base(relative(set.name(), home).unwrap_or(set.name())) {
                self.add_set(set, at, notes);
            }
        }
    }

    fn home(&self) -> &'a str {
        self.context.evidence.packages.first().map_or("", |package| &package.dir)
    }

    fn add_set(&mut self, set: Set, at: &Source, notes: &mut Notes) {
        let kind = match set {
            Set::Extra(name) => {
                self.add_project(0, std::slice::from_ref(name), notes);
                "the extra "
            }
            Set::Group(name) => {
                self.add_group(0, name, notes);
                "the group "
            }
            Set::File(path) => {
                self.add_file(path, notes);
                ""
            }
            Set::Conda(path) => {
                self.add_conda_file(path, notes);
                ""
            }
        };
        notes.cite(at, format!("{kind}{} is taken for its name", set.name()));
    }

    /// The sets of the main project that could serve a test run on this interpreter, each with its first line.
    fn sets(&self) -> Vec<(Set<'a>, &'a Source)> {
        let evidence = self.context.evidence;
        let mut sets = Vec::new();
        if let Some(package) = evidence.packages.first() {
            let first = |members: &'a [Cited<Requirement>]| members.first().map_or(&package.at, |first| &first.at);
            sets.extend(package.extras.iter().map(|(name, members)| (Set::Extra(name), first(members))));
            sets.extend(package.groups.iter().map(|(name, members)| (Set::Group(name), first(members))));
        }
        let files = evidence.requirement_files.iter().map(|(path, file)| (Set::File(path), &file.installs));
        let conda = evidence.conda_files.iter().map(|(path, file)| (Set::Conda(path), &file.installs));
        let files = files.chain(conda).filter(|(set, _)| self.is_main_file(set.name()));
        sets.extend(files.filter_map(|(set, installs)| Some((set, &installs.first()?.at))));
        sets.retain(|(set, _)| {
            !is_variant(set.name()) && !is_sideline(set.name()) && fits(set.name(), self.context.python)
        });
        sets
    }

    /// Whether a file speaks for the main project: not for an example, a fixture or another package.
    fn is_main_file(&self, path: &str) -> bool {
        let evidence = self.context.evidence;
        let mut others = evidence.packages.iter().skip(1).filter(|package| !package.dir.is_empty());
        let compiled = path.strip_suffix(".in").map(|stem| format!("{stem}.txt"));
        relative(path, self.home()).unwrap_or(path).split('/').count() <= 3
            && !is_stray(path)
            && others.all(|package| relative(path, &package.dir).is_none())
            && compiled.is_none_or(|compiled| !evidence.requirement_files.contains_key(&compiled))
    }
}

/// Whether a name such as `py2` or `py36`, if it holds one, is this interpreter's.
fn fits(name: &str, python: Minor) -> bool {
    let digits = format!("{}{}", python.0, python.1);
    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let mut versions = words.filter_map(|word| word.strip_prefix("python").or(word.strip_prefix("py")));
    versions.all(|version| version.parse::<u16>().is_err() || digits.starts_with(version))
}

/// Every requirement that the repository states anywhere.
pub(crate) fn everywhere(evidence: &Evidence) -> impl Iterator<Item = (&Requirement, &Source)> {
    let sets = evidence.packages.iter().flat_map(|package| package.extras.values().chain(package.groups.values()));
    let installs = evidence.requirement_files.values().map(|file| &file.installs);
    let installs = installs.chain(evidence.jobs.iter().map(|job| &job.installs)).flatten();
    sets.flatten().map(|cited| (&cited.value, &cited.at)).chain(installs.filter_map(|cited| match &cited.value {
        Install::Requirement(requirement) => Some((requirement, &cited.at)),
        _ => None,
    }))
}
