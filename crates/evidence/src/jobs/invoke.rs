//! The tasks of Invoke's `tasks.py`.

use std::collections::HashMap;
use std::rc::Rc;

use envbuild_model::evidence::Job;

use super::project::{MAX_CELLS, Project};
use super::run::Run;
use super::{make, nox};
use crate::python::{Call, Data, Machine};

const FILE: &str = "tasks.py";

/// The calls that each task makes with its default arguments.
pub type Tasks = HashMap<String, Vec<Call>>;

fn tasks(project: &Project) -> Rc<Tasks> {
    project.tasks.get(FILE, || {
        // Celery and others use the same name.
        if !project.tree.text(FILE).is_some_and(|text| text.contains("invoke")) {
            return Rc::default();
        }
        let mut machine = Machine::new(project.tree, nox::HOST);
        machine.run(FILE);
        let mut tasks = Tasks::new();
        for function in machine.functions().iter().take(MAX_CELLS) {
            machine.take_exit();
            machine.take_calls();
            let takes_context = function.definition.parameters.first().is_some_and(|(_, default)| default.is_none());
            let args = takes_context.then(|| Data::Symbol("invoke".into()).at(&function.at)).into_iter().collect();
            machine.call(function, &Call { args, ..Call::default() });
            tasks.insert(function.definition.name.clone(), machine.take_calls());
        }
        Rc::new(tasks)
    })
}

pub fn read(project: &Project) -> Vec<Job> {
    make::test_target(project, "invoke")
}

impl Run<'_> {
    pub fn invoke_tasks(&mut self, args: &[String]) {
        let tasks = tasks(self.project);
        for call in args.iter().filter_map(|name| tasks.get(&name.replace('-', "_"))).flatten() {
            let words = nox::words(&call.args);
            self.process(|run| {
                run.at = call.at.clone();
                match call.name.as_str() {
                    "invoke.run" => run.script(words.first()?),
                    "pytest.main" => run.command(&[&["pytest".into()], &words[..]].concat()),
                    _ => None,
                }
            });
        }
    }
}
