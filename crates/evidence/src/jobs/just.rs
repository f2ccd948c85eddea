//! The recipes of a justfile.

use std::collections::HashMap;
use std::rc::Rc;

use envbuild_model::evidence::Job;
use envbuild_model::{Cited, Source};

use super::commands::options::Options;
use super::project::Project;
use super::run::Run;
use super::text::{UNKNOWN, interpolate, split_words};
use super::{aside, make};

const NAMES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

#[derive(Default)]
pub struct Justfile {
    /// Those that are plain strings.
    variables: HashMap<String, String>,
    recipes: HashMap<String, Recipe>,
}

struct Recipe {
    /// As written: `name`, `name=default` or `*name`.
    parameters: Vec<String>,
    needs: Vec<String>,
    body: Cited<String>,
}

fn parse(file: &str, text: &str) -> Justfile {
    let mut justfile = Justfile::default();
    let mut open = String::new();
    for (number, line) in (1..).zip(text.lines()) {
        if line.is_empty() || line.starts_with([' ', '\t']) {
            if let Some(Recipe { body, .. }) = justfile.recipes.get_mut(&open) {
                let marks: &[char] = if body.value.ends_with("\\\n") { &[] } else { &['@', '-'] };
                body.value.extend([line.trim_start().trim_start_matches(marks), "\n"]);
            }
            continue;
        }
        open.clear();
        if let Some((name, value)) = line.split_once(":=") {
            if let ([value], true) = (&split_words(value)[..], value.trim_start().starts_with(['"', '\''])) {
                justfile.variables.insert(name.trim_start_matches("export ").trim().into(), value.clone());
            }
        } else if let Some((head, needs)) = line.trim_start_matches('@').rsplit_once(':')
            && let [name, parameters @ ..] = &split_words(head)[..]
        {
            let body = Source::new(file, number + 1).cite(String::new());
            open.clone_from(name);
            justfile
                .recipes
                .insert(name.clone(), Recipe { parameters: parameters.into(), needs: split_words(needs), body });
        }
    }
    justfile
}

pub fn read(project: &Project) -> Vec<Job> {
    make::test_target(project, "just")
}

impl Run<'_> {
    pub fn just(&mut self, args: &[String]) {
        let tree = self.project.tree;
        let Some(file) = NAMES.iter().filter_map(|name| self.place.locate(name)).find(|file| tree.has(file)) else {
            return;
        };
        let justfile =
            self.project.justfile.get(&file, || Rc::new(parse(&file, &tree.text(&file).unwrap_or_default())));
        self.recipe(&justfile, Options::leading(args, "").rest);
    }

    /// `argv` is a recipe's name, its arguments, and perhaps further recipes.
    fn recipe(&mut self, justfile: &Justfile, argv: &[String]) -> Option<()> {
        let (name, mut args) = argv.split_first()?;
        let recipe = justfile.recipes.get(name)?;
        let mut values = HashMap::new();
        for parameter in &recipe.parameters {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, ""));
            let given = args.split_off(..if name.starts_with(['*', '+']) { args.len() } else { args.len().min(1) })?;
            values.insert(
                name.trim_start_matches(['*', '+', '$']),
                if given.is_empty() { default.into() } else { given.join(" ") },
            );
        }
        for need in recipe.needs.iter().filter(|need| aside::by_name(need).is_none()) {
            self.call(|run| run.recipe(justfile, std::slice::from_ref(need)));
        }
        let value =
            |name: &str| Some(values.get(name).or(justfile.variables.get(name)).map_or(UNKNOWN, String::as_str).into());
        let text = interpolate(&recipe.body.value, "{{", "}}", value);
        self.process(|run| run.on(&recipe.body.at, |run| run.script(&text)));
        self.call(|run| run.recipe(justfile, args))
    }
}
