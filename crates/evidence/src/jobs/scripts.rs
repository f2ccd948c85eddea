//! The named scripts of PDM, Poe, taskipy, Rye and Pipenv.

use envbuild_model::evidence::Job;

use super::project::Project;
use super::run::Run;
use super::text::{interpolate, join_words, split_words};
use crate::toml_file::Toml;

/// The program, its file, and its table there.
const TABLES: [(&str, &str, &str); 5] = [
    ("pdm", "pyproject.toml", "tool.pdm.scripts"),
    ("poe", "pyproject.toml", "tool.poe.tasks"),
    ("task", "pyproject.toml", "tool.taskipy.tasks"),
    ("rye", "pyproject.toml", "tool.rye.scripts"),
    ("pipenv", "Pipfile", "scripts"),
];

/// The scripts called `test` or `tests`, as tasks.
pub fn read(project: &Project) -> Vec<Job> {
    let task = |(program, file, table): &(&str, &str, &str)| {
        let document = project.toml(file)?;
        let (name, script) = document.entries_at(table).iter().find(|(name, _)| name == "test" || name == "tests")?;
        let mut run = Run::task(project, program, name, script.at.clone());
        run.named_script(program, std::slice::from_ref(name));
        Some(run.finish())
    };
    TABLES.iter().filter_map(task).flatten().filter(|job| !job.tests.is_empty()).collect()
}

impl Run<'_> {
    /// Follows the script that `argv` starts with. `None` if the program has none of that name.
    pub fn named_script(&mut self, program: &str, argv: &[String]) -> Option<()> {
        let (_, file, table) = TABLES.iter().find(|(name, ..)| *name == program)?;
        let document = self.project.toml(&self.place.locate(file)?)?;
        let (name, args) = argv.split_first()?;
        let script = document.get(table)?.key(name)?;
        self.process(|run| run.script_value(program, script, args));
        Some(())
    }

    fn script_value(&mut self, program: &str, script: &Toml, args: &[String]) {
        self.at = script.at.clone();
        for (name, value) in script.entries_at("env").iter().filter_map(|(name, value)| Some((name, value.as_str()?))) {
            self.export(name, value);
        }
        let command = script.key("cmd").or(script.key("shell")).unwrap_or(script);
        let steps = ["composite", "sequence", "chain"].iter().find_map(|key| script.key(key)).unwrap_or(script);
        for step in steps.items() {
            let words = split_words(step.as_str().or(step.str_at("ref")).unwrap_or_default());
            if self.named_script(program, &words).is_none() {
                self.process(|run| run.script_value(program, step, &[]));
            }
        }
        let text = match command.as_str() {
            Some(text) if program == "poe" && script.key("shell").is_none() => text.replace('\n', " "),
            Some(text) => text.into(),
            None if steps.items().is_empty() => {
                join_words(&command.strings().into_iter().map(|word| word.value).collect::<Vec<_>>())
            }
            None => return,
        };
        let default = |field: &str| Some(if args.is_empty() { field.trim_start_matches(':') } else { "" }.to_owned());
        self.script(&format!("{} {}", interpolate(&text, "{args", "}", default).trim_end(), join_words(args)));
    }
}
