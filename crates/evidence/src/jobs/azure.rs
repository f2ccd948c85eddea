//! Azure Pipelines: stages, jobs, steps, and the templates of the repository itself.

use envbuild_model::evidence::Job;
use envbuild_model::{Source, TESTBED};

use super::aside;
use super::github::expression::{descend, evaluate, resolve, truth, unknown};
use super::matrix::{self, Cell};
use super::project::{MAX_CALL_DEPTH, Project};
use super::run::Run;
use super::text::{UNKNOWN, interpolate};
use crate::path;
use crate::yaml::Yaml;

const FILES: [&str; 4] =
    ["azure-pipelines.yml", ".azure-pipelines.yml", ".azure-pipelines/ci.yml", "ci/azure-pipelines.yml"];
/// The key whose value, a map, is spliced into the map around it.
const INSERT: &str = "${{ insert }}";
const PROVIDED: &[(&str, &str)] = &[
    ("TF_BUILD", "True"),
    ("Build.Reason", "PullRequest"),
    ("BUILD_REASON", "PullRequest"),
    ("Agent.OS", "Linux"),
    ("AGENT_OS", "Linux"),
    ("Build.SourcesDirectory", TESTBED),
    ("System.DefaultWorkingDirectory", TESTBED),
];

/// A file, and what it was included with.
#[derive(Clone)]
struct Scope<'a> {
    project: &'a Project<'a>,
    file: String,
    parameters: Cell,
    /// The enclosing pipeline and stage, with their files: they give variables and a pool.
    owners: Vec<(String, Yaml)>,
    depth: usize,
}

pub fn read(project: &Project) -> Vec<Job> {
    let Some((file, root)) = FILES.into_iter().find_map(|file| Some((file, project.yaml(file)?))) else {
        return Vec::new();
    };
    Scope { project, file: file.into(), parameters: defaults(&root), owners: Vec::new(), depth: 0 }.jobs(&root)
}

/// Parameters are declared as a map of values, or as a list of names and defaults.
fn defaults(root: &Yaml) -> Cell {
    let declared = root.get("parameters");
    let listed = declared.items().iter().filter(|_| declared.is_list());
    let listed = listed.filter_map(|item| Some((item.get("name").text()?.into(), item.get("default").clone())));
    listed.chain(matrix::cell_of(declared)).collect()
}

/// Variables are found whatever their case, and `a.b` also as `A_B`.
fn variable(run: &Run, name: &str) -> Option<String> {
    let found = run.variables.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
    found.map(|(_, variable)| variable.value.clone())
}

impl Scope<'_> {
    fn resolve(&self, node: &Yaml) -> Yaml {
        resolve(node, &|path| match path {
            ["parameters", name, rest @ ..] => {
                matrix::value(&self.parameters, name).map(|value| descend(value, rest)).unwrap_or_default()
            }
            _ => unknown(),
        })
    }

    /// Text with its `${{ }}` and `$(name)` filled in. Any other `$(...)` is the shell's.
    fn text(&self, run: &Run, node: &Yaml) -> String {
        interpolate(self.resolve(node).text().unwrap_or_default(), "$(", ")", |name| {
            variable(run, name).or_else(|| (name.contains('.') && !name.contains(' ')).then(|| UNKNOWN.into()))
        })
    }

    fn template(&self, item: &Yaml) -> Option<(Self, Yaml)> {
        let name = item.get("template").text().filter(|_| self.depth < MAX_CALL_DEPTH)?;
        let file = name
            .strip_prefix('/')
            .map_or_else(|| path::join(path::parent(&self.file), name), |name| Some(name.into()))?;
        let root = self.project.yaml(&file)?;
        let given = item.get("parameters").entries().map(|(name, value)| (name.into(), self.resolve(value)));
        let parameters = defaults(&root).into_iter().chain(given).collect();
        Some((Self { file, parameters, depth: self.depth + 1, ..self.clone() }, root))
    }

    /// The jobs of a pipeline, a stage or a job.
    fn jobs(&self, node: &Yaml) -> Vec<Job> {
        if !self.project.spend(10, &Source::new(&self.file, node.line)) {
            return Vec::new();
        }
        if let Some((scope, root)) = self.template(node) {
            return scope.jobs(&root);
        }
        let mut inner = self.clone();
        inner.owners.push((self.file.clone(), node.clone()));
        if !node.get("steps").is_null() {
            return inner.cells(node);
        }
        let lists =
            node.entries().filter(|(key, _)| matches!(*key, "stages" | "jobs" | "phases") || key.starts_with("${{ if"));
        lists.flat_map(|(_, list)| list.items()).flat_map(|child| inner.jobs(child)).collect()
    }

    fn cells(&self, job: &Yaml) -> Vec<Job> {
        let matrix = self.resolve(job.get("strategy").get("matrix"));
        let inserted = self.resolve(matrix.get(INSERT));
        let listed = matrix.entries().filter(|(label, _)| *label != INSERT).chain(inserted.entries());
        let mut cells = self.project.capped(listed, &Source::new(&self.file, job.line));
        cells.resize(cells.len().max(1), ("", job.get("")));
        let name = self.resolve(job.get("job"));
        let name = name.text().unwrap_or("job");
        let cell = |(label, variables): (&str, &Yaml)| {
            let at = Source::new(&self.file, job.line);
            let mut run = Run::ci(self.project, "Azure Pipelines", format!("{name} {label}").trim(), at, PROVIDED);
            for (file, owner) in &self.owners {
                run.at.file = file.clone();
                self.export(&mut run, owner.get("variables"));
            }
            self.export(&mut run, variables);
            let pool = self.owners.iter().map(|(_, owner)| owner.get("pool")).rfind(|pool| !pool.is_null());
            let image = pool.map(|pool| self.text(&run, pool.get("vmImage"))).unwrap_or_default();
            run.set_aside(aside::by_machine(&image).or(aside::by_name(name)).or(aside::by_variant(label)));
            run.set_aside((job.get("continueOnError").text() == Some("true")).then_some(aside::MAY_FAIL));
            self.steps(&mut run, job.get("steps"));
            run.finish()
        };
        cells.into_iter().flat_map(cell).collect()
    }

    fn export(&self, run: &mut Run, variables: &Yaml) {
        let listed = variables.items().iter().filter_map(|item| Some((item.get("name").text()?, item.get("value"))));
        for (name, value) in listed.chain(variables.entries()) {
            let text = self.text(run, value);
            run.set(name, &text);
            run.export(&name.to_uppercase().replace('.', "_"), &text);
        }
    }

    fn steps(&self, run: &mut Run, steps: &Yaml) {
        for step in steps.items().iter().filter(|_| self.project.spend(1, &Source::new(&self.file, steps.line))) {
            run.at = Source::new(&self.file, step.line);
            let lookup = |path: &[&str]| match path {
                ["variables", name @ ..] => Yaml::new_text(&variable(run, &name.join(".")).unwrap_or_default(), 0),
                _ => unknown(),
            };
            if step.get("condition").text().is_some_and(|condition| truth(&evaluate(condition, &lookup)) == Some(false))
            {
                continue;
            }
            if let Some((scope, root)) = self.template(step) {
                scope.steps(run, root.get("steps"));
            }
            let inputs = step.get("inputs");
            let sets_python = step.get("task").text().is_some_and(|task| task.starts_with("UsePythonVersion"));
            if sets_python && inputs.get("addToPath").text() != Some("false") {
                run.use_python(&self.text(run, inputs.get("versionSpec")));
            }
            for script in [step.get("script"), step.get("bash"), inputs.get("script")]
                .into_iter()
                .filter(|script| !script.is_null())
            {
                run.process(|run| {
                    self.export(run, step.get("env"));
                    run.place.enter(&self.text(run, step.get("workingDirectory")));
                    run.scripts(&Yaml::new_text(&self.text(run, script), script.line));
                });
            }
        }
    }
}
