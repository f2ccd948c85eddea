//! Travis CI.

use envbuild_model::evidence::Job;
use envbuild_model::{Source, TESTBED};

use super::aside;
use super::matrix::{self, Cell};
use super::project::Project;
use super::run::Run;
use crate::yaml::Yaml;

const FILE: &str = ".travis.yml";
const PHASES: [&str; 4] = ["before_install", "install", "before_script", "script"];

pub fn read(project: &Project) -> Vec<Job> {
    let Some(root) = project.yaml(FILE) else { return Vec::new() };
    let listed = |key| ["matrix", "jobs"].iter().flat_map(|name| root.get(name).get(key).items()).collect::<Vec<_>>();
    let at = Source::new(FILE, root.line);
    let env = root.get("env");
    let rows =
        [env.get("matrix"), env.get("jobs"), env].into_iter().find(|rows| !rows.is_null() && !is_sectioned(rows));
    let axes = [("python", root.get("python")), ("env", rows.unwrap_or(env.get("matrix"))), ("os", root.get("os"))];
    let axes: Cell = axes.into_iter().map(|(key, values)| (key.into(), values.clone())).collect();
    let mut included: Vec<&Yaml> = listed("include");
    included.extend(root.get("jobs").items().iter().filter(|_| root.get("jobs").is_list()));

    let mut cells = matrix::cells(project, &axes, &at);
    let first = cells.first().cloned().unwrap_or_default();
    // Beside included jobs, a lone default makes no job of its own, unless those jobs all belong to other stages.
    if cells.len() == 1
        && included.first().is_some_and(|job| job.get("stage").text().is_none_or(|stage| stage == "test"))
    {
        cells.clear();
    }
    let excluded = project.capped(listed("exclude"), &at);
    cells.retain(|cell| !excluded.iter().any(|pattern| matrix::selects(pattern, cell)));
    let mut stage = Yaml::default();
    for job in project.capped(included, &at) {
        if !job.get("stage").is_null() {
            stage = job.get("stage").clone();
        }
        let inherited = first.iter().filter(|(key, _)| job.get(key).is_null()).cloned();
        cells
            .push([("stage".into(), stage.clone())].into_iter().chain(inherited).chain(matrix::cell_of(job)).collect());
    }
    let forgiven = project.capped(listed("allow_failures"), &at);
    let job = |cell: &Cell| job(project, &root, cell, forgiven.iter().any(|pattern| matrix::selects(pattern, cell)));
    project.capped(&cells, &at).into_iter().flat_map(job).collect()
}

fn is_sectioned(env: &Yaml) -> bool {
    ["global", "matrix", "jobs"].iter().any(|key| !env.get(key).is_null())
}

fn job(project: &Project, root: &Yaml, cell: &Cell, may_fail: bool) -> Vec<Job> {
    let setting = |key| matrix::value(cell, key).unwrap_or(root.get(key));
    let first = |key| setting(key).texts().next().unwrap_or_default();
    let shown: Cell = cell.iter().filter(|(key, _)| ["python", "env", "os"].contains(&key.as_str())).cloned().collect();
    let name = matrix::title(Some(first("name")).filter(|name| !name.is_empty()).unwrap_or("test"), &shown);
    let line = shown.iter().map(|(_, value)| value.line).max().unwrap_or(root.line);
    let provided = [
        ("TRAVIS", "true"),
        ("TRAVIS_BUILD_DIR", TESTBED),
        ("TRAVIS_OS_NAME", Some(first("os")).filter(|os| !os.is_empty()).unwrap_or("linux")),
        ("TRAVIS_PYTHON_VERSION", first("python")),
        ("TRAVIS_EVENT_TYPE", "push"),
        ("TRAVIS_TAG", ""),
    ];
    let mut run = Run::ci(project, "Travis", &name, Source::new(FILE, line), &provided);
    run.set_aside(aside::by_machine(first("os")).or(aside::by_machine(first("arch"))));
    run.at.line = setting("python").line;
    run.use_python(first("python"));
    run.set_aside(may_fail.then_some(aside::MAY_FAIL));
    run.set_aside(aside::by_name(first("name")).or(aside::by_name(first("stage"))));
    run.set_aside(first("if").contains("type = cron").then_some(aside::NIGHTLY));
    export(&mut run, root.get("env").get("global"));
    export(&mut run, matrix::value(cell, "env").unwrap_or(&Yaml::default()));
    for (name, value) in run.settings().iter().filter(|(name, _)| name.starts_with("DJ") || name.ends_with("_VERSION"))
    {
        run.set_aside(aside::by_variant(value).filter(|_| !name.starts_with("TRAVIS") && !name.ends_with("MODULE")));
    }
    machine(&mut run, setting("addons"), setting("services"));
    for phase in PHASES {
        if phase == "install" && setting(phase).is_null() {
            run.at.line = root.get("language").line.max(1);
            run.install_file("requirements.txt", envbuild_model::evidence::Install::File);
        }
        run.scripts(setting(phase));
    }
    run.finish()
}

/// Each item is a line of assignments or a map.
fn export(run: &mut Run, env: &Yaml) {
    for item in env.items() {
        run.at.line = item.line;
        match item.text() {
            Some(text) => _ = run.script(&format!("export {text}")),
            None if item.is_list() => export(run, item),
            None if item.get("secure").is_null() => run.export_map(item),
            None => {}
        }
    }
}

fn machine(run: &mut Run, addons: &Yaml, services: &Yaml) {
    let packages = [addons.get("apt").get("packages"), addons.get("apt"), addons.get("apt_packages")];
    for package in packages.iter().flat_map(|packages| packages.items()).flat_map(Yaml::items) {
        run.at.line = package.line;
        run.system_package(package.text().unwrap_or_default());
    }
    let named = services.items().iter().filter_map(|service| Some((service.text()?, service)));
    for (name, node) in named.chain(addons.entries()) {
        run.at.line = node.line;
        run.serve(name, &[], None);
    }
}
