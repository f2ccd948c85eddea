//! The steps of a GitHub job: scripts, well-known actions and the repository's own composite actions.

use envbuild_model::{Source, TESTBED};

use super::{ENV_FILE, OUTPUT_FILE, Scope};
use crate::jobs::run::Run;
use crate::jobs::text::{list, split_words};
use crate::jobs::{aside, matrix};
use crate::path;
use crate::yaml::Yaml;

/// `folder` is where scripts run unless their step says otherwise.
pub fn read(run: &mut Run, scope: &Scope, steps: &Yaml, folder: &str) {
    for step in steps.items() {
        if !scope.allows(run, step) {
            continue;
        }
        run.at.line = step.line;
        let written = run.shell.written.len();
        run.process(|run| {
            run.may_fail |= scope.forgives(run, step);
            scope.export(run, step.get("env"));
            run.at.line = step.line;
            match step.get("uses").text() {
                Some(name) => action(run, scope, name, step.get("with")),
                None => script(run, scope, step, folder),
            }
        });
        hand_on(run, step.get("id").text().unwrap_or_default(), written);
    }
}

fn script(run: &mut Run, scope: &Scope, step: &Yaml, folder: &str) {
    if step.get("shell").text().is_some_and(|shell| shell.starts_with("python")) {
        return;
    }
    let own = scope.text(run, step.get("working-directory"));
    run.place.enter(if own.is_empty() { folder } else { &own });
    run.scripts(&scope.resolve(run, step.get("run")));
}

/// Applies what a step wrote to `$GITHUB_ENV` and `$GITHUB_OUTPUT`.
fn hand_on(run: &mut Run, id: &str, from: usize) {
    for (file, text) in run.shell.written.get(from..).unwrap_or_default().to_vec() {
        for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
            match file.as_str() {
                ENV_FILE => run.export(name, value),
                OUTPUT_FILE => run.set(&format!("steps.{id}.outputs.{name}"), value),
                _ => {}
            }
        }
    }
}

fn action(run: &mut Run, scope: &Scope, name: &str, with: &Yaml) {
    if name.starts_with("./") {
        return composite(run, scope, name, with).unwrap_or_default();
    }
    let inputs = scope.resolved(run, with);
    let input = |key| matrix::value(&inputs, key).and_then(Yaml::text).unwrap_or_default();
    for key in ["python-version", "python_version", "python"] {
        python(run, scope, input(key), with.get(key).line);
    }
    let name = name.split('@').next().unwrap_or(name).to_lowercase();
    match path::name(&name) {
        "checkout" if !input("repository").is_empty() => run.cloned = true,
        "checkout" if !input("path").is_empty() => run.place.mount(input("path"), ""),
        "setup-python" if input("python-version").is_empty() => {
            let file = Some(input("python-version-file")).filter(|file| !file.is_empty()).unwrap_or(".python-version");
            let text = run
                .place
                .locate(file)
                .filter(|_| !file.ends_with(".toml"))
                .and_then(|path| run.project.tree.text(&path));
            run.use_python(&text.unwrap_or_default());
        }
        "setup-miniconda" | "setup-micromamba" | "provision-with-micromamba" => {
            list(input("environment-file")).for_each(|file| run.conda_file(file));
            let specs = [input("create-args"), input("extra-specs")].map(split_words);
            run.command(&[&["conda".into(), "install".into()], &specs.concat()[..]].concat());
        }
        "cache-apt-pkgs-action" => list(input("packages")).for_each(|package| run.system_package(package)),
        "retry" | "retry-action" => _ = run.script(input("command")),
        "xvfb-action" | "setup-xvfb" | "headless-gui" | "setup-headless-display-action" => {
            run.serve("xvfb", &[], None);
            run.place.enter(input("working-directory"));
            run.script(input("run"));
        }
        _ if !input("run").is_empty() => _ = run.script(input("run")),
        other => run.serve(
            other.trim_start_matches("action-").trim_start_matches("actions-").trim_start_matches("setup-"),
            &[],
            None,
        ),
    }
}

/// Of several versions the last ordinary one counts. One that comes from the matrix is cited there.
fn python(run: &mut Run, scope: &Scope, versions: &str, line: u32) {
    let Some(version) =
        versions.trim().lines().rfind(|line| aside::interpreter(line).1.is_none()).or(versions.lines().next())
    else {
        return;
    };
    let in_matrix = scope.matrix.iter().find(|(_, value)| value.text() == Some(version) && value.line > 0);
    let at = in_matrix.map_or(Source::new(&run.at.file, line), |(_, value)| Source::new(&scope.file, value.line));
    run.on(&at, |run| run.use_python(version));
}

fn composite(run: &mut Run, scope: &Scope, folder: &str, with: &Yaml) -> Option<()> {
    let files =
        ["action.yml", "action.yaml"].into_iter().filter_map(|file| run.place.locate(&format!("{folder}/{file}")));
    let (root, file) = files.into_iter().find_map(|file| Some((run.project.yaml(&file)?, file)))?;
    let inputs = scope.bind(run, root.get("inputs"), with);
    let scope = Scope { inputs, action_path: format!("{TESTBED}/{folder}"), ..scope.clone() };
    run.at.file = file;
    read(run, &scope, root.get("runs").get("steps"), "");
    Some(())
}
