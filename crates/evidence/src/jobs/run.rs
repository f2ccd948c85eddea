//! One job in the making: what its commands have installed, set and run so far.

use std::collections::{BTreeMap, BTreeSet};

use envbuild_model::Source;
use envbuild_model::evidence::{Command, Install, Job};

use super::project::{MAX_CALL_DEPTH, Project};
use super::shell::Shell;
use super::text::{UNKNOWN, UNSET};
use super::variables::Variable;
use super::{aside, place::Place};

/// Whether a command succeeds, where that can be told.
pub type Status = Option<bool>;

pub struct Run<'a> {
    pub project: &'a Project<'a>,
    pub job: Job,
    /// The line being read.
    pub at: Source,
    pub variables: BTreeMap<String, Variable>,
    /// The variables that the job's own scripts have expanded.
    pub expanded: BTreeSet<String>,
    pub place: Place,
    pub shell: Shell,
    /// Whether the job has fetched some other repository.
    pub cloned: bool,
    /// Whether a failure of the commands being read would be ignored.
    pub may_fail: bool,
    depth: usize,
    /// How many installs the last test command had behind it. Later ones serve uploads.
    tested_installs: usize,
    /// The jobs of the tasks that this one called, each of which has an environment of its own.
    tasks: Vec<Job>,
}

impl<'a> Run<'a> {
    pub fn task(project: &'a Project<'a>, system: &str, name: &str, at: Source) -> Self {
        Self {
            project,
            job: Job { system: system.into(), name: printable(name), at: at.clone(), ..Job::default() },
            at,
            variables: BTreeMap::new(),
            expanded: BTreeSet::new(),
            place: Place::default(),
            shell: Shell::default(),
            cloned: false,
            may_fail: false,
            depth: 0,
            tested_installs: 0,
            tasks: Vec::new(),
        }
    }

    /// A job of a CI service, with the variables that the service sets.
    pub fn ci(project: &'a Project<'a>, system: &str, name: &str, at: Source, provided: &[(&str, &str)]) -> Self {
        let mut run = Self::task(project, system, name, at);
        run.job.ci = true;
        for (name, value) in [("CI", "true")].iter().chain(provided) {
            run.set(name, value);
        }
        run
    }

    /// Does something that another line is to be cited for.
    pub fn on<T>(&mut self, at: &Source, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.at, at.clone());
        let result = body(self);
        self.at = outer;
        result
    }

    /// The first reason stands.
    pub fn set_aside(&mut self, reason: Option<&str>) {
        if self.job.aside.is_none() {
            self.job.aside = reason.map(String::from);
        }
    }

    /// Takes the interpreter from text such as `3.7`, `python3.7` or `pypy3`.
    pub fn use_python(&mut self, text: &str) {
        let (minor, reason) = aside::interpreter(text);
        self.set_aside(reason);
        if matches!(text.trim().trim_start_matches('='), "*" | "3.*" | "3.x") {
            self.job.newest_python = Some(self.at.clone());
        }
        let is_news = minor.is_some() && minor != self.job.python.as_ref().map(|python| python.value);
        if is_news && self.job.tests.is_empty() {
            self.job.python = minor.map(|minor| self.at.cite(minor));
        }
    }

    /// As with pip, a later choice of version replaces an earlier one.
    pub fn install(&mut self, install: Install) {
        if !self.project.spend(self.job.installs.len() / 16, &self.at) {
            return;
        }
        let supersedes = |old: &Install| match (old, &install) {
            (Install::Requirement(old), Install::Requirement(new)) => {
                old.name() == new.name()
                    && (old.marker(), old.extras()) == (new.marker(), new.extras())
                    && old.specifiers().pinned().is_some()
                    && new.specifiers().pinned().is_some()
            }
            _ => false,
        };
        if self.job.installs.iter().any(|old| old.value == install) {
            return;
        }
        match self.job.installs.iter_mut().find(|old| supersedes(&old.value)) {
            Some(old) => *old = self.at.cite(install),
            None => self.job.installs.push(self.at.cite(install)),
        }
    }

    /// Notes that the job goes on if any but its first `kept` installs fails.
    pub fn can_do_without(&mut self, kept: usize) {
        for install in self.job.installs.iter().skip(kept) {
            if let Install::Requirement(requirement) = &install.value {
                self.job.dispensable.insert(requirement.name().clone());
            }
        }
    }

    /// Records a test command. The job's variables are those that its first test command sees.
    pub fn test(&mut self, command: Command) {
        if self.job.tests.is_empty() {
            if let Some(version) = self.variables.get("PYTHON_VERSION").filter(|_| self.job.python.is_none()).cloned() {
                self.on(&version.at, |run| run.use_python(&version.value));
            }
            self.job.variables = self.exported();
            self.set_aside(self.may_fail.then_some(aside::MAY_FAIL));
        }
        self.tested_installs = self.job.installs.len();
        let allowed = self.project.spend(self.job.tests.len() / 16, &self.at);
        if allowed && self.job.tests.iter().all(|test| test.value != command) {
            self.job.tests.push(self.at.cite(command));
        }
    }

    /// How many installs, test commands and tasks there are so far.
    pub fn facts(&self) -> usize {
        self.job.installs.len() + self.job.tests.len() + self.tasks.len()
    }

    /// Follows a call, unless calls nest too deep.
    pub fn call<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_CALL_DEPTH {
            self.project.tree.warn(self.at.clone(), format!("calls nest deeper than {MAX_CALL_DEPTH} levels"));
            return T::default();
        }
        let at = self.at.clone();
        self.depth += 1;
        let result = if self.project.spend(1 + self.variables.len() / 8, &at) { body(self) } else { T::default() };
        self.depth -= 1;
        self.at = at;
        result
    }

    /// Follows a call into a child process, whose variables and folder end with it.
    pub fn process<T: Default>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let saved = (self.variables.clone(), self.place.cwd.clone(), self.shell.arguments.clone(), self.may_fail);
        let result = self.call(body);
        (self.variables, self.place.cwd, self.shell.arguments, self.may_fail) = saved;
        self.shell.resume();
        result
    }

    /// Follows a call into a task that builds an environment of its own, as tox does. It becomes a job of its own,
    /// which keeps this job's interpreter, system packages, services and variables.
    pub fn isolated(&mut self, name: &str, body: impl FnOnce(&mut Self)) {
        let name = if self.job.name.is_empty() { name.into() } else { format!("{}: {name}", self.job.name) };
        let mut task = Self::task(self.project, &self.job.system, &name, self.at.clone());
        let system = self.job.installs.iter().filter(|install| matches!(install.value, Install::System(_)));
        task.job = Job {
            name: task.job.name,
            installs: system.cloned().collect(),
            tests: Vec::new(),
            variables: BTreeMap::new(),
            ..self.job.clone()
        };
        (task.variables, task.place) = (self.variables.clone(), self.place.clone());
        task.expanded = self.expanded.iter().filter(|name| self.variables.contains_key(*name)).cloned().collect();
        (task.depth, task.may_fail) = (self.depth, self.may_fail);
        task.call(body);
        self.tasks.extend(task.finish().into_iter().filter(|job| !job.tests.is_empty()));
    }

    /// The job and those of its tasks. A job that leaves the testing to its tasks is not listed itself.
    pub fn finish(mut self) -> Vec<Job> {
        self.project.spend(20, &self.at);
        if !self.job.tests.is_empty() {
            self.job.installs.truncate(self.tested_installs);
        } else if self.tasks.is_empty() {
            self.job.variables = self.exported();
        } else {
            return self.tasks;
        }
        self.tasks.insert(0, self.job);
        self.tasks
    }
}

fn printable(name: &str) -> String {
    envbuild_model::text::without_credentials(name)
        .replace(UNKNOWN, "?")
        .replace(UNSET, "")
        .replace(char::is_control, " ")
        .chars()
        .take(200)
        .collect()
}
