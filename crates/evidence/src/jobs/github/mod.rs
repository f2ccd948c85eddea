//! GitHub Actions: workflows, their jobs and the cells of their matrices.

pub mod expression;
mod scope;
mod shared;
mod steps;

use std::collections::{HashMap, HashSet};

use envbuild_model::evidence::Job;
use envbuild_model::{Source, TESTBED};

use self::scope::{Scope, cells};
use super::aside;
use super::matrix;
use super::project::Project;
use super::run::Run;
use super::services::{image_of, published_port};

use crate::path;
use crate::yaml::Yaml;

const FOLDER: &str = ".github/workflows/";
/// GitHub's own limit on workflows that call workflows.
const MAX_WORKFLOW_DEPTH: usize = 4;
/// How many of the jobs that a job needs are searched for its environment.
const MAX_NEEDS: usize = 8;
const ENV_FILE: &str = "/github/env";
const OUTPUT_FILE: &str = "/github/output";
const PROVIDED: &[(&str, &str)] = &[
    ("GITHUB_ACTIONS", "true"),
    ("GITHUB_WORKSPACE", TESTBED),
    ("GITHUB_ENV", ENV_FILE),
    ("GITHUB_OUTPUT", OUTPUT_FILE),
    ("RUNNER_OS", "Linux"),
];

pub fn read(project: &Project) -> Vec<Job> {
    let is_workflow =
        |path: &&String| (path.ends_with(".yml") || path.ends_with(".yaml")) && !path[FOLDER.len()..].contains('/');
    let files = project.tree.starting_with(FOLDER).iter().filter(is_workflow);
    let workflows: Vec<(&String, Yaml)> = files.filter_map(|path| Some((path, project.yaml(path)?))).collect();
    let jobs = workflows.iter().flat_map(|(_, root)| root.get("jobs").entries());
    let called: HashSet<&str> = jobs.filter_map(|(_, job)| job.get("uses").text()).map(path::name).collect();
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
        let aside = aside::by_sideline(path::name(path)).or(reason).map(String::from);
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
    let mut places = HashMap::new();
    for (id, job) in root.get("jobs").entries() {
        let first = jobs.len();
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
                Some(callee) if !callee.starts_with("./") => jobs.extend(shared::read(run, &scope, job.get("with"))),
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
        places.insert(id, first..jobs.len());
        let (earlier, own) = jobs.split_at_mut(first);
        for needed in job.get("needs").texts().filter_map(|id| earlier.get(places.get(id)?.clone())).take(MAX_NEEDS) {
            own.iter_mut().for_each(|job| inherit(job, needed));
        }
    }
    jobs
}

/// A job that tests and installs nothing has its environment from a job that it needs, by way of a cache.
fn inherit(job: &mut Job, needed: &[Job]) {
    let version = |job: &Job| job.python.as_ref().map(|python| python.value);
    let source = needed.iter().find(|other| version(other) == version(job));
    if let Some(source) = source.filter(|_| job.installs.is_empty() && !job.tests.is_empty()) {
        job.installs = source.installs.clone();
    }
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
    let by_file = aside::by_name(path::name(&scope.file)).filter(|_| !aside::speaks_of_tests(id));
    run.set_aside(reason.or(scope.aside.as_deref()).or(aside::by_name(id)).or(by_file));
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
    // The steps have the last word, but may set the interpreter up in a way that is not understood.
    for version in
        ["python-version", "python_version", "python"].iter().filter_map(|key| matrix::value(&scope.matrix, key))
    {
        run.on(&Source::new(&scope.file, version.line), |run| run.use_python(version.text().unwrap_or_default()));
    }
    scope.export(run, job.get("container").get("env"));
    scope.export(run, job.get("env"));
    let image = |run: &Run, owner: &Yaml| scope.text(run, &Yaml::new_text(image_of(owner), 0));
    run.at.line = job.get("container").line;
    run.use_image(&image(run, job.get("container")));
    for (name, service) in job.get("services").entries() {
        run.at.line = service.line;
        let settings: Vec<_> =
            service.get("env").entries().map(|(name, value)| (name.into(), scope.text(run, value))).collect();
        // A job in a container reaches a service by its name, on the service's own port.
        let host = Some(name).filter(|_| !image_of(job.get("container")).is_empty());
        let port = service.get("ports").texts().find_map(published_port).filter(|_| host.is_none());
        run.serve_at(host, &image(run, service), &settings, port);
    }
}
