//! GitLab CI.

use envbuild_model::evidence::Job;
use envbuild_model::{Source, TESTBED};

use super::project::{MAX_CALL_DEPTH, Project};
use super::run::Run;
use super::services::{alias_of, image_of};
use super::{aside, matrix};
use crate::yaml::Yaml;

const FILE: &str = ".gitlab-ci.yml";
const PROVIDED: &[(&str, &str)] = &[("GITLAB_CI", "true"), ("CI_PROJECT_DIR", TESTBED)];

pub fn read(project: &Project) -> Vec<Job> {
    let Some(root) = project.yaml(FILE) else { return Vec::new() };
    let mut jobs = Vec::new();
    let named = root.entries().filter(|(name, job)| !name.starts_with('.') && job.is_map());
    for (name, job) in project.capped(named, &Source::new(FILE, root.line)) {
        let layers = layers(&root, job);
        let setting =
            |key| layers.iter().map(|layer| layer.get(key)).find(|value| !value.is_null()).unwrap_or(job.get(key));
        let at = Source::new(FILE, job.line);
        let rows = setting("parallel").get("matrix").items().iter();
        let mut cells = project.capped(rows.flat_map(|row| matrix::cells(project, &matrix::cell_of(row), &at)), &at);
        cells.resize(cells.len().max(1), Vec::new());
        for cell in cells.iter().filter(|_| !setting("script").is_null() && project.spend(10, &at)) {
            let mut run = Run::ci(project, "GitLab", &matrix::title(name, cell), at.clone(), PROVIDED);
            run.set_aside(setting("tags").texts().find_map(aside::by_machine).or(aside::by_name(name)));
            run.set_aside((setting("allow_failure").text() == Some("true")).then_some(aside::MAY_FAIL));
            run.set_aside((setting("when").text() == Some("manual")).then_some(aside::ON_REQUEST));
            run.judge_cell(cell);
            layers.iter().rev().for_each(|layer| run.export_map(layer.get("variables")));
            run.export_cell(cell);
            run.at.line = setting("image").line;
            let image = run.expand_text(image_of(setting("image")));
            run.use_image(&image);
            for service in setting("services").items() {
                run.at.line = service.line;
                run.serve_at(Some(alias_of(service)), image_of(service), &run.settings(), None);
            }
            scripts(&mut run, &root, setting("before_script"));
            scripts(&mut run, &root, setting("script"));
            jobs.extend(run.finish());
        }
    }
    jobs
}

/// The job, what it extends and the defaults, strongest first.
fn layers<'y>(root: &'y Yaml, job: &'y Yaml) -> Vec<&'y Yaml> {
    let (mut layers, mut pending) = (Vec::new(), vec![job]);
    while let Some(layer) = pending.pop().filter(|_| layers.len() < MAX_CALL_DEPTH) {
        layers.push(layer);
        pending.extend(layer.get("extends").texts().map(|name| root.get(name)));
    }
    layers.extend([root.get("default"), root]);
    layers
}

/// A list that starts with a hidden job's name is a `!reference`.
fn scripts(run: &mut Run, root: &Yaml, node: &Yaml) {
    for item in node.items() {
        let referred = item.texts().fold(root, |node, key| node.get(key));
        if item.is_list() && item.texts().next().is_some() && !referred.is_null() {
            run.call(|run| scripts(run, root, referred));
        } else {
            run.scripts(item);
        }
    }
}
