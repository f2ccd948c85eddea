//! A plan as a short argument for a person. The whole of it is in the JSON.

use envbuild_model::Origin;
use envbuild_model::plan::{Citation, Plan, Project, Runner, ServiceKind, TestCommand};

use crate::notes::list;

/// How many items of a list, and how many lines of a section, are shown.
const ITEMS: usize = 8;
const LINES: usize = 5;
const ASIDES: usize = 2;

pub fn render(plan: &Plan) -> String {
    let Plan { python, packages, setup, .. } = plan;
    let commit = plan.commit.get(..12).unwrap_or(&plan.commit);
    let mut range = format!("runs on {}; bracket {}", python.allowed, list(&python.bracket));
    if !python.alternatives.is_empty() {
        range += &format!("; next {}", list(python.alternatives.iter().take(3)));
    }
    let native = packages.system.iter().chain(&packages.conda).map(|package| package.value.clone());
    let sections = [
        ("Commit", vec![format!("{commit}, as of {}", plan.as_of.date_naive())]),
        ("Spec", plan.spec.iter().cloned().collect()),
        ("Python", vec![format!("{}: {}", python.chosen, python.why), range]),
        ("Project", clip(setup.projects.iter().map(project).collect(), ASIDES)),
        ("Install", clip(wants(plan), LINES)),
        ("System", some(native.collect())),
        ("Services", some(setup.services.iter().map(|service| service_name(service.kind).to_owned()).collect())),
        ("Set", some(setup.variables.iter().map(|(name, value)| format!("{name}={value}")).collect())),
        ("Tests", vec![command_line(&setup.tests)]),
        ("Because", cited(&plan.evidence, LINES)),
        ("Conflict", clip(plan.conflicts.clone(), ASIDES)),
        ("Unknown", cited(&plan.gaps, ASIDES)),
        ("Warning", cited(&plan.warnings, ASIDES)),
    ];
    let mut text = String::new();
    for (title, lines) in sections {
        for (place, line) in lines.iter().enumerate() {
            // A repository's text must not steer the terminal.
            let line = line.replace(char::is_control, " ");
            text += &format!("{:<9} {line}\n", if place == 0 { title } else { "" });
        }
    }
    text
}

/// A test command as a person would type it, with long lists of targets cut short.
pub fn command_line(command: &TestCommand) -> String {
    let start = match command.runner {
        Runner::Pytest => "pytest",
        Runner::Unittest => "python -m unittest",
        Runner::Nose => "nosetests",
        Runner::Trial => "trial",
        Runner::Django | Runner::Sympy | Runner::Script => "python",
    };
    let quote = |word: &String| if word.contains(' ') { format!("'{word}'") } else { word.clone() };
    let words = command.program.iter().chain(&command.options).map(quote);
    let targets = clip(command.targets.iter().map(quote).collect(), ITEMS);
    let place = (!command.dir.is_empty()).then(|| format!("(in {})", command.dir));
    [start.to_owned()].into_iter().chain(words).chain(targets).chain(place).collect::<Vec<_>>().join(" ")
}

pub(crate) fn service_name(kind: ServiceKind) -> &'static str {
    match kind {
        ServiceKind::Postgres => "PostgreSQL",
        ServiceKind::Mysql => "MySQL",
        ServiceKind::Redis => "Redis",
        ServiceKind::Memcached => "memcached",
        ServiceKind::Xvfb => "Xvfb",
        ServiceKind::Httpbin => "httpbin",
    }
}

fn project(project: &Project) -> String {
    let mut text = project.name.as_ref().map_or("the checkout".to_owned(), ToString::to_string);
    if !project.extras.is_empty() {
        text += &format!("[{}]", list(&project.extras));
    }
    if !project.dir.is_empty() {
        text += &format!(" in {}", project.dir);
    }
    match &project.build {
        Some(build) => {
            let verb = if build.native { "compiled" } else { "built" };
            format!("{text}, {verb} by {}", build.backend.as_deref().unwrap_or("setup.py"))
        }
        None => format!("{text}, put on the path with no build"),
    }
}

/// One line for each file or rule that asks for something.
fn wants(plan: &Plan) -> Vec<String> {
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for want in &plan.packages.wants {
        let by = match &want.origin {
            Origin::File(at) => at.file.clone(),
            other => other.to_string(),
        };
        match groups.iter_mut().find(|(known, _)| *known == by) {
            Some((_, requirements)) => requirements.push(want.requirement.to_string()),
            None => groups.push((by, vec![want.requirement.to_string()])),
        }
    }
    groups.into_iter().map(|(by, requirements)| format!("{} ({by})", list(clip(requirements, ITEMS)))).collect()
}

fn cited(citations: &[Citation], most: usize) -> Vec<String> {
    clip(citations.iter().map(|cited| format!("{}:{}: {}", cited.file, cited.line, cited.fact)).collect(), most)
}

/// One line, or none for no items.
fn some(items: Vec<String>) -> Vec<String> {
    (!items.is_empty()).then(|| list(clip(items, ITEMS))).into_iter().collect()
}

fn clip(mut items: Vec<String>, most: usize) -> Vec<String> {
    if items.len() > most + 1 {
        let more = items.split_off(most).len();
        items.push(format!("and {more} more"));
    }
    items
}
