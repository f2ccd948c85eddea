//! Follows what an installer was told: files, folders, extras and groups, down to requirements.

use envbuild_model::evidence::{Install, Package};
use envbuild_model::{Cited, Name, Origin, Requirement, Source};

use super::ranges::{compatible, public};
use super::table::{Purpose, TABLE, purpose};
use super::wanted::MOST_RANGES;
use super::{Wanted, siblings};
use crate::knowledge::debian_name;
use crate::notes::Notes;

/// How far extras and packages may lead to further ones.
const MAX_DEPTH: usize = 64;

impl<'a> Wanted<'a> {
    pub fn install(&mut self, installs: &[Cited<Install>], notes: &mut Notes) {
        let evidence = self.context.evidence;
        for Cited { value: install, at } in installs {
            match install {
                Install::Requirement(requirement) => self.require(&at.cite(requirement.clone()), notes),
                Install::Constraint(requirement) => self.constrain(requirement, at),
                Install::File(path) if purpose(path) == Purpose::Other => {
                    for line in evidence.requirement_files.get(path).into_iter().flat_map(|file| &file.installs) {
                        if let Install::Requirement(requirement) = &line.value {
                            self.salvage(&[line.at.cite(requirement.clone())], notes);
                        }
                    }
                }
                Install::File(path) => self.add_file(path, notes),
                Install::ConstraintFile(path) => {
                    for line in evidence.requirement_files.get(path).into_iter().flat_map(|file| &file.installs) {
                        if let Install::Requirement(limit) | Install::Constraint(limit) = &line.value {
                            self.constrain(limit, &line.at);
                        }
                    }
                }
                Install::Local { dir, extras } => {
                    self.in_dir(dir).into_iter().for_each(|place| self.add_project(place, extras, notes));
                }
                Install::Group { dir, name } => {
                    self.in_dir(dir).into_iter().for_each(|place| self.add_group(place, name, notes));
                }
                Install::Sync { dir, default_groups, all_extras, all_groups } => {
                    let Some(place) = self.in_dir(dir) else { continue };
                    let package = &evidence.packages[place];
                    let extras: Vec<Name> = package.extras.keys().filter(|_| *all_extras).cloned().collect();
                    self.add_project(place, &extras, notes);
                    let groups = package.groups.keys();
                    for name in groups.filter(|name| *all_groups || *default_groups && is_default(package, name)) {
                        self.add_group(place, name, notes);
                    }
                }
                Install::Conda(spec) => self.add_conda(spec, at, notes),
                Install::CondaFile(path) => self.add_conda_file(path, notes),
                Install::System(name) => match debian_name(name) {
                    Some(name) => self.add_system(name, Origin::File(at.clone())),
                    None => notes.mention(at, format!("{name} is left out: tests are not known to need it")),
                },
            }
        }
    }

    fn in_dir(&self, dir: &str) -> Option<usize> {
        self.context.evidence.packages.iter().position(|package| package.dir == dir)
    }

    pub(super) fn add_file(&mut self, path: &str, notes: &mut Notes) {
        if let Some(file) = self.context.evidence.requirement_files.get(path)
            && self.taken.insert(format!("file {path}"))
        {
            self.install(&file.installs, notes);
        }
    }

    pub(super) fn add_conda_file(&mut self, path: &str, notes: &mut Notes) {
        if let Some(file) = self.context.evidence.conda_files.get(path)
            && self.taken.insert(format!("conda {path}"))
        {
            self.install(&file.installs, notes);
        }
    }

    pub(super) fn add_group(&mut self, place: usize, name: &Name, notes: &mut Notes) {
        if let Some(group) = self.context.evidence.packages[place].groups.get(name)
            && self.taken.insert(format!("group {place} {name}"))
        {
            match purpose(name.as_str()) {
                Purpose::Other => self.salvage(group, notes),
                _ => group.iter().for_each(|requirement| self.require(requirement, notes)),
            }
        }
    }

    /// Of a set that is named for docs, lint or the like, takes the libraries that the code imports.
    fn salvage(&mut self, members: &[Cited<Requirement>], notes: &mut Notes) {
        for member in members.iter().filter(|member| member.value.url().is_none()) {
            let name = member.value.name();
            if !TABLE.tooling.has(name.as_str()) && self.is_imported(name) {
                self.require(member, notes);
            }
        }
    }

    pub fn add_project(&mut self, place: usize, extras: &[Name], notes: &mut Notes) {
        let package = &self.context.evidence.packages[place];
        if siblings::obstacle(self.context.evidence, place).is_some() {
            let release = package.name.iter().map(|name| name.at.cite(Requirement::named(&name.value)));
            return release.for_each(|release| self.require(&release, notes));
        }
        if self.depth >= MAX_DEPTH {
            return notes.warn(&package.at, format!("extras that nest over {MAX_DEPTH} deep are not followed"));
        }
        self.depth += 1;
        self.projects.entry(place).or_default();
        if self.taken.insert(format!("project {place}")) {
            self.add_declared(&package.requires, package.buildable, notes);
        }
        for extra in extras {
            if !self.taken.insert(format!("extra {place} {extra}")) {
                continue;
            }
            let members = package.extras.get(extra).map_or(&[][..], Vec::as_slice);
            if purpose(extra.as_str()) == Purpose::Other {
                self.salvage(members, notes);
                continue;
            }
            let by_metadata = package.buildable && !self.is_better_spelled_out(package, members);
            if by_metadata {
                self.projects.entry(place).or_default().insert(extra.clone());
            }
            self.add_declared(members, by_metadata, notes);
        }
        self.depth -= 1;
    }

    /// Metadata gives an extra whole. One that holds tooling, or leads to other extras that may, is taken apart
    /// instead, provided that it was read in full.
    fn is_better_spelled_out(&self, package: &Package, members: &[Cited<Requirement>]) -> bool {
        let is_mixed = members.iter().map(|member| member.value.name()).any(|name| {
            TABLE.tooling.has(name.as_str()) || package.name.as_ref().is_some_and(|own| own.value == *name)
        });
        is_mixed && self.context.evidence.gaps.iter().all(|gap| members.iter().all(|member| member.at != gap.at))
    }

    fn add_declared(&mut self, requirements: &[Cited<Requirement>], by_metadata: bool, notes: &mut Notes) {
        for requirement in requirements {
            if !by_metadata || self.own(requirement.value.name()).is_some() {
                self.require(requirement, notes);
            } else if requirement.value.applies(self.context.python, &[]) {
                self.expect_from_metadata(requirement);
            }
        }
    }

    /// Takes a requirement that the repository states, if a test run on Linux has a use for it.
    pub(super) fn require(&mut self, cited: &Cited<Requirement>, notes: &mut Notes) {
        let Cited { value: requirement, at } = cited;
        let name = requirement.name();
        if !requirement.applies(self.context.python, &[]) {
            return;
        }
        if let Some(place) = self.own(name) {
            self.add_project(place, requirement.extras(), notes);
        } else if TABLE.foreign.has(name.as_str()) {
            notes.warn(at, format!("{name} is dropped: it belongs to another system"));
        } else if requirement.url().is_some_and(super::has_password) {
            notes.warn(at, format!("{name} is dropped: its address holds a login"));
        } else if requirement.url().is_some_and(|url| url.starts_with("file:")) {
            notes.warn(at, format!("the address of {name} is dropped: it is a path of another machine"));
            self.want(&Requirement::named(name), Origin::File(at.clone()), notes);
        } else if TABLE.tooling.has(name.as_str()) {
            // A plugin may yet bring the tool, and then in the version that the project knew.
            if super::cap(requirement).is_some() {
                self.constrain(requirement, at);
            }
            self.tooling.push(cited.clone());
        } else {
            self.want(requirement, Origin::File(at.clone()), notes);
        }
    }

    fn constrain(&mut self, requirement: &Requirement, at: &Source) {
        let usable = requirement.url().is_none() && self.own(requirement.name()).is_none();
        if usable && requirement.applies(self.context.python, &[]) {
            let limit = Requirement::new(requirement.name(), &[], public(requirement).specifiers());
            // Of two limits that exclude each other the later wins.
            let known = self.constraints.entry(limit.name().clone()).or_default();
            if known.len() >= MOST_RANGES {
                return;
            }
            known.retain(|old| old.value != limit && compatible(&old.value, &limit));
            known.push(at.cite(limit).into());
        }
    }
}

/// Whether a bare `sync` installs a group. Unless the files say, Poetry and PDM take them all, and uv those for
/// development.
fn is_default(package: &Package, group: &Name) -> bool {
    if let Some(stated) = &package.default_groups {
        return stated.contains(group);
    }
    let takes_all = |backend: &Cited<String>| backend.value.starts_with("poetry") || backend.value.starts_with("pdm");
    matches!(purpose(group.as_str()), Purpose::Test | Purpose::Development)
        || package.backend.as_ref().is_some_and(takes_all) && !super::is_variant(group.as_str())
}
