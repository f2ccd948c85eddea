//! GitHub Actions: workflows, their jobs and the cells of their matrices.

pub mod expression;
mod steps;

use envbuild_model::evidence::Job;
use envbuild_model::{Source, TESTBED};

use self::expression::{descend, holds, resolve, truth, unknown};
use super::aside;
use super::matrix::{self, Cell};
use super::project::Project;
use super::run::Run;
use super::services::{image_of, published_port};
use super::text::UNSET;
use crate::path;
use crate::yaml::Yaml;

const FOLDER: &str = ".github/workflows/";
/// GitHub's own limit on workflows that call workflows.
const MAX_WORKFLOW_DEPTH: usize = 4;
const ENV_FILE: &str = "/github/env";
const OUTPUT_FILE: &str = "/github/output";
const PROVIDED: &[(&str, &str)] = &[
    ("GITHUB_ACTIONS", "true"),
    ("GITHUB_WORKSPACE", TESTBED),
    ("GITHUB_ENV", ENV_FILE),
    ("GITHUB_OUTPUT", OUTPUT_FILE),
    ("RUNNER_OS", "Linux"),
];

/// What expressions can see, and what a called workflow takes from its caller.
#[derive(Clone, Default)]
struct Scope {
    /// The workflow that holds the matrix.
    file: String,
    event: &'static str,
    matrix: Cell,
    inputs: Cell,
    /// The names of the calling jobs.
    callers: Vec<String>,
    aside: Option<String>,
    action_path: String,
}

impl Scope {
    fn lookup(&self, run: &Run, path: &[&str]) -> Yaml {
        let text = |text: &str| Yaml::new_text(text, 0);
        let within = |cell, key, rest| matrix::value(cell, key).map(|value| descend(value, rest));
        match *path {
            ["matrix", key, ref rest @ ..] => {
                within(&self.matrix, key, rest).or_else(|| within(&self.matrix, "*", &[])).unwrap_or_default()
            }
            ["inputs", key, ref rest @ ..] | ["github", "event", "inputs", key, ref rest @ ..] => {
                within(&self.inputs, key, rest).unwrap_or_default()
            }
            ["env", name] => text(&run.get(name).replace(UNSET, "")),
            ["steps", _, "outputs", _] => run.value(&path.join(".")).map_or_else(unknown, |value| text(&value)),
            ["runner", "os"] => text(run.get("RUNNER_OS")),
            ["github", "workspace"] => text(TESTBED),
            ["github", "event_name"] => text(self.event),
            ["github", "action_path"] => text(&self.action_path),
            _ => unknown(),
        }
    }

    fn resolve(&self, run: &Run, node: &Yaml) -> Yaml {
        resolve(node, &|path| self.lookup(run, path))
    }

    fn text(&self, run: &Run, node: &Yaml) -> String {
        self.resolve(run, node).text().unwrap_or_default().into()
    }

    fn allows(&self, run: &Run, owner: &Yaml) -> bool {
        holds(owner.get("if"), &|path| self.lookup(run, path)) != Some(false)
    }

    fn forgives(&self, run: &Run, owner: &Yaml) -> bool {
        truth(&self.resolve(run, owner.get("continue-on-error"))) == Some(true)
    }

    fn resolved(&self, run: &Run, map: &Yaml) -> Cell {
        map.entries().map(|(key, value)| (key.into(), self.resolve(run, value))).collect()
    }

    fn export(&self, run: &mut Run, env: &Yaml) {
        for (name, value) in env.entries() {
            run.at.line = value.line;
            run.export(name, &self.text(run, value));
        }
    }

    /// The defaults of the declared inputs, then the values given.
    fn bind(&self, run: &Run, declared: &Yaml, given: &Yaml) -> Cell {
        let defaults = declared.entries().map(|(key, input)| (key.into(), self.resolve(run, input.get("default"))));
        defaults.chain(self.resolved(run, given)).collect()
    }
}

pub fn read(project: &Project) -> Vec<Job> {
    let is_workflow =
        |path: &&String| (path.ends_with(".yml") || path.ends_with(".yaml")) && !path[FOLDER.len()..].contains('/');
    let files = project.paths_from(FOLDER).iter().filter(is_workflow);
    let workflows: Vec<(&String, Yaml)> = files.filter_map(|path| Some((path, project.yaml(path)?))).collect();
    let jobs = workflows.iter().flat_map(|(_, root)| root.get("jobs").entries());
    let called: std::collections::HashSet<&str> =
        jobs.filter_map(|(_, job)| job.get("uses").text()).map(path::name).collect();
    let mut jobs = Vec::new();
    for (path, root) in &workflows {
        let on = root.get("on");
        let (event, reason) = trigger(on);
        if reason.is_some() && called.contains(path::name(path)) {
            continue;
        }
        let declared =
            ["workflow_dispatch", "workflow_call"].iter().flat_map(|event| on.get(event).get("inputs").entries());
        let inputs = declared.map(|(key, input)| (key.into(), input.get("default").clone())).collect();
        let aside = aside::by_name(path::name(path)).or(reason).map(String::from);
        jobs.extend(workflow(
            project,
            root,
            &Scope { file: path.to_string(), event, inputs, aside, ..Scope::default() },
        ));
    }
    jobs
}

/// The event to read a workflow for, and why it is a side line if no ordinary change starts it.
fn trigger(on: &Yaml) -> (&'static str, Option<&'static str>) {
    let has = |event: &str| on.texts().chain(on.entries().map(|(name, _)| name)).any(|name| name == event);
    let only_tags = !on.get("push").get("tags").is_null() && on.get("push").get("branches").is_null();
    match ["pull_request", "pull_request_target", "merge_group", "push"].into_iter().find(|event| has(event)) {
        Some("push") if only_tags => ("push", Some(aside::RELEASE)),
        Some(event) => (event, None),
        None if has("schedule") => ("schedule", Some(aside::NIGHTLY)),
        None if has("release") => ("release", Some(aside::RELEASE)),
        None => ("workflow_dispatch", Some(aside::ON_REQUEST)),
    }
}

fn workflow(project: &Project, root: &Yaml, outer: &Scope) -> Vec<Job> {
    let mut jobs = Vec::new();
    for (id, job) in root.get("jobs").entries() {
        let start = |name: &str| {
            let mut run = Run::ci(project, "GitHub Actions", name, Source::new(&outer.file, job.line), PROVIDED);
            outer.export(&mut run, root.get("env"));
            run
        };
        for cell in cells(&start(id), outer, job.get("strategy").get("matrix")) {
            let mut scope = Scope { matrix: cell, ..outer.clone() };
            scope.callers.push(matrix::title(id, &scope.matrix));
            let mut run = start(&scope.callers.join(" / "));
            if !project.spend(10, &run.at) {
                return jobs;
            }
            judge(&mut run, &scope, id, job);
            match job.get("uses").text() {
                Some(callee) => jobs.extend(call(&run, scope, callee, job.get("with")).unwrap_or_default()),
                None => {
                    prepare(&mut run, &scope, job);
                    let folders = [job, root].map(|owner| owner.get("defaults").get("run").get("working-directory"));
                    let folder = folders.iter().find(|folder| !folder.is_null()).map(|folder| scope.text(&run, folder));
                    steps::read(&mut run, &scope, job.get("steps"), &folder.unwrap_or_default());
                    jobs.extend(run.finish());
                }
            }
        }
    }
    jobs
}

fn judge(run: &mut Run, scope: &Scope, id: &str, job: &Yaml) {
    let machine = scope.resolve(run, job.get("runs-on"));
    let labels: Vec<String> = machine.items().iter().map(|label| scope.text(run, label)).collect();
    let reason = aside::by_machine(&labels.join(" "));
    match reason {
        Some(aside::WINDOWS) => run.set("RUNNER_OS", "Windows"),
        Some(aside::MACOS) => run.set("RUNNER_OS", "macOS"),
        _ => {}
    }
    run.set_aside(reason.or(scope.aside.as_deref()).or(aside::by_name(id)));
    run.set_aside(scope.forgives(run, job).then_some(aside::MAY_FAIL));
    run.set_aside((!scope.allows(run, job)).then_some(aside::ON_REQUEST));
    run.judge_cell(&scope.matrix);
}

/// Follows a reusable workflow of this repository.
fn call(run: &Run, scope: Scope, callee: &str, with: &Yaml) -> Option<Vec<Job>> {
    let file = callee.strip_prefix("./").filter(|_| scope.callers.len() <= MAX_WORKFLOW_DEPTH)?;
    let root = run.project.yaml(file)?;
    let inputs = scope.bind(run, root.get("on").get("workflow_call").get("inputs"), with);
    let scope = Scope { file: file.into(), inputs, aside: run.job.aside.clone(), ..scope };
    Some(workflow(run.project, &root, &scope))
}

/// The job's variables, container and services.
fn prepare(run: &mut Run, scope: &Scope, job: &Yaml) {
    scope.export(run, job.get("container").get("env"));
    scope.export(run, job.get("env"));
    let image = |run: &Run, owner: &Yaml| scope.text(run, &Yaml::new_text(image_of(owner), 0));
    run.at.line = job.get("container").line;
    run.use_image(&image(run, job.get("container")));
    for (_, service) in job.get("services").entries() {
        run.at.line = service.line;
        let settings: Vec<_> =
            service.get("env").entries().map(|(name, value)| (name.into(), scope.text(run, value))).collect();
        run.serve(&image(run, service), &settings, service.get("ports").texts().find_map(published_port));
    }
}

/// The product of the axes, less `exclude`, extended by `include` under GitHub's rules.
fn cells(run: &Run, scope: &Scope, node: &Yaml) -> Vec<Cell> {
    let node = scope.resolve(run, node);
    let mut axes = scope.resolved(run, &node);
    let [include, exclude] = ["include", "exclude"].map(|key| matrix::value(&axes, key).cloned().unwrap_or_default());
    if node.text().or(include.text()).is_some() {
        // An earlier job computes the matrix, so any key may hold anything.
        return vec![vec![("*".into(), unknown())]];
    }
    axes.retain(|(key, _)| key != "include" && key != "exclude");
    let at = Source::new(&scope.file, node.line);
    let mut cells =
        if axes.is_empty() && !include.is_null() { Vec::new() } else { matrix::cells(run.project, &axes, &at) };
    let exclude = run.project.capped(exclude.items(), &at);
    cells.retain(|cell| !exclude.iter().any(|pattern| matrix::selects(pattern, cell)));
    let combinations = cells.len();
    for extra in run.project.capped(include.items(), &at) {
        let (original, added): (Cell, Cell) =
            matrix::cell_of(extra).into_iter().partition(|(key, _)| matrix::value(&axes, key).is_some());
        let agrees = |cell: &&mut Cell| {
            original.iter().all(|(key, value)| matrix::value(cell, key).is_some_and(|own| matrix::fits(value, own)))
        };
        let extended = cells[..combinations].iter_mut().filter(agrees).map(|cell| {
            cell.retain(|(key, _)| matrix::value(&added, key).is_none());
            cell.extend(added.iter().cloned());
        });
        if extended.count() == 0 {
            cells.push(matrix::cell_of(extra));
        }
    }
    for (_, value) in cells.iter_mut().flatten() {
        *value = scope.resolve(run, value);
    }
    run.project.capped(cells, &at)
}
