//! CircleCI, in the formats 1 and 2.

use envbuild_model::evidence::{Install, Job};
use envbuild_model::{Source, TESTBED};

use super::aside;
use super::matrix::{self, Cell};
use super::project::Project;
use super::run::Run;
use super::services::{image_of, pairs};
use super::text::{UNKNOWN, interpolate, split_words};
use crate::yaml::Yaml;

const OLD_FILE: &str = "circle.yml";
const FILE: &str = ".circleci/config.yml";
const PROVIDED: &[(&str, &str)] = &[("CIRCLECI", "true")];

pub fn read(project: &Project) -> Vec<Job> {
    let read = |file| {
        let root = project.yaml(file)?;
        Some(if root.get("jobs").is_null() && root.get("workflows").is_null() {
            first_format(project, file, &root)
        } else {
            second_format(project, file, &root)
        })
    };
    [FILE, OLD_FILE].into_iter().find_map(read).unwrap_or_default()
}

fn first_format(project: &Project, file: &str, root: &Yaml) -> Vec<Job> {
    let mut run = Run::ci(project, "CircleCI", "build", Source::new(file, root.line), PROVIDED);
    let machine = root.get("machine");
    let version = machine.get("python").get("version");
    run.at.line = version.line;
    run.use_python(version.text().unwrap_or_default());
    run.export_map(machine.get("environment"));
    for service in machine.get("services").items() {
        run.at.line = service.line;
        run.serve(service.text().unwrap_or_default(), &[], None);
    }
    for phase in ["dependencies", "database", "test"].map(|phase| root.get(phase)) {
        for command in ["pre", "override", "post"].iter().flat_map(|part| phase.get(part).items()) {
            // A command with settings is the key of a map.
            run.at.line = command.line;
            run.process(|run| run.script(command.text().or_else(|| Some(command.entries().next()?.0))?));
        }
    }
    run.finish()
}

/// The name and the settings of a list item that is either a name or a map of one entry.
fn invocation(item: &Yaml) -> Option<(&str, &Yaml)> {
    item.text().map(|name| (name, item.get(""))).or_else(|| item.entries().next())
}

fn second_format(project: &Project, file: &str, root: &Yaml) -> Vec<Job> {
    let workflows = root.get("workflows").entries();
    let mut calls: Vec<(&str, &Yaml, bool)> = workflows
        .flat_map(|(_, workflow)| {
            let calls = workflow.get("jobs").items().iter().filter_map(invocation);
            calls.map(|(name, settings)| (name, settings, !workflow.get("triggers").is_null()))
        })
        .collect();
    if calls.is_empty() {
        calls.extend(root.get("jobs").entries().map(|(name, _)| (name, root.get(""), false)));
    }
    let mut jobs = Vec::new();
    for (name, settings, scheduled) in project.capped(calls, &Source::new(file, root.line)) {
        let job = root.get("jobs").get(name);
        let at = Source::new(file, job.line);
        let axes = matrix::cell_of(settings.get("matrix").get("parameters"));
        for cell in matrix::cells(project, &axes, &at).into_iter().filter(|_| !job.is_null() && project.spend(10, &at))
        {
            let mut run = Run::ci(project, "CircleCI", &matrix::title(name, &cell), at.clone(), PROVIDED);
            run.set_aside(aside::by_name(name).or(scheduled.then_some(aside::NIGHTLY)));
            run.judge_cell(&cell);
            let scope = Scope { root, parameters: Cell::new() }.entering(job, settings);
            Scope { parameters: [scope.parameters, cell].concat(), root }.job(&mut run, job);
            jobs.extend(run.finish());
        }
    }
    jobs
}

struct Scope<'a> {
    root: &'a Yaml,
    parameters: Cell,
}

impl Scope<'_> {
    fn text(&self, node: &Yaml) -> String {
        interpolate(node.text().unwrap_or_default(), "<<", ">>", |name| {
            let value = name.strip_prefix("parameters.").and_then(|name| matrix::value(&self.parameters, name)?.text());
            (!name.contains('\n')).then(|| value.unwrap_or(UNKNOWN).into())
        })
    }

    /// The scope inside a job, command or executor that is given these arguments.
    fn entering(&self, definition: &Yaml, arguments: &Yaml) -> Self {
        let defaults = definition
            .get("parameters")
            .entries()
            .map(|(name, parameter)| (name.into(), parameter.get("default").clone()));
        let given =
            arguments.entries().map(|(name, value)| (name.into(), Yaml::new_text(&self.text(value), value.line)));
        Self { root: self.root, parameters: defaults.chain(given).collect() }
    }

    fn export(&self, run: &mut Run, environment: &Yaml) {
        for item in environment.items() {
            run.at.line = item.line;
            self.text(item).split_once('=').into_iter().for_each(|(name, value)| run.export(name, value));
        }
        for (name, value) in environment.items().iter().flat_map(Yaml::entries) {
            run.at.line = value.line;
            run.export(name, &self.text(value));
        }
    }

    fn job(&self, run: &mut Run, job: &Yaml) {
        let executor = job.get("executor");
        let name = self.text(&Yaml::new_text(image_of(executor), 0));
        run.set_aside(aside::by_machine(&name));
        if name.starts_with("python/") {
            run.at.line = executor.line;
            run.use_python(&self.text(executor.get("tag")));
        }
        let definition = self.root.get("executors").get(&name);
        self.entering(definition, executor).machine(run, definition);
        self.machine(run, job);
        self.steps(run, job.get("steps"));
    }

    fn machine(&self, run: &mut Run, owner: &Yaml) {
        run.set_aside((!owner.get("macos").is_null()).then_some(aside::MACOS));
        for (index, container) in owner.get("docker").items().iter().enumerate() {
            run.at.line = container.line;
            let image = self.text(container.get("image"));
            if index == 0 {
                run.use_image(&image);
                self.export(run, container.get("environment"));
            } else {
                run.serve(&image, &pairs(container.get("environment")), None);
            }
        }
        self.export(run, owner.get("environment"));
        run.place.mount(owner.get("working_directory").text().unwrap_or("~/project"), "");
    }

    fn steps(&self, run: &mut Run, steps: &Yaml) {
        for (name, step) in steps.items().iter().filter_map(invocation) {
            run.at.line = if step.is_null() { steps.line } else { step.line };
            match name {
                "run" => run.process(|run| {
                    self.export(run, step.get("environment"));
                    run.place.enter(step.get("working_directory").text().unwrap_or(TESTBED));
                    let command = if step.is_map() { step.get("command") } else { step };
                    run.scripts(&Yaml::new_text(&self.text(command), command.line));
                }),
                "when" | "unless" => {
                    let holds = step.get("condition").is_map()
                        || !matches!(self.text(step.get("condition")).as_str(), "" | "false");
                    if holds == (name == "when") {
                        self.steps(run, step.get("steps"));
                    }
                }
                "python/install-packages" => match step.get("pkg-manager").text() {
                    Some(manager @ ("poetry" | "pipenv")) => {
                        _ = run.command(&split_words(&format!("{manager} install --dev")))
                    }
                    _ => run.install_file(
                        step.get("pip-dependency-file").text().unwrap_or("requirements.txt"),
                        Install::File,
                    ),
                },
                _ => {
                    let command = self.root.get("commands").get(name);
                    run.call(|run| self.entering(command, step).steps(run, command.get("steps")));
                }
            }
        }
    }
}
