//! Reads shell as a job would run it, as far as its files tell. Nothing is run.

mod builtins;
pub mod condition;
pub mod syntax;
mod words;

use std::collections::HashMap;

use envbuild_model::Source;

use self::syntax::{Assignment, Block, Statement, Word};
use super::project::MAX_CELLS;
use super::run::{Run, Status};
use super::text::{UNKNOWN, bounded, known, matches};
use crate::path;
use crate::yaml::Yaml;

#[derive(Default)]
pub struct Shell {
    /// `$0`, `$1` and so on.
    pub arguments: Vec<String>,
    /// What was sent to files: their names and the text.
    pub written: Vec<(String, String)>,
    /// Where the text being read starts.
    origin: Source,
    functions: HashMap<String, (Block, Source)>,
    /// What the commands print, while someone listens.
    output: Option<String>,
    /// What the previous command of a pipeline printed.
    input: Option<String>,
    folders: Vec<String>,
    leaving: Option<Leaving>,
}

#[derive(Clone, Copy, PartialEq)]
enum Leaving {
    Loop,
    Function,
    Process,
}

impl Shell {
    /// Goes on after a child process, whose `exit` is not its parent's.
    pub fn resume(&mut self) {
        self.leaving = None;
    }

    fn print(&mut self, text: &str) {
        self.output = self.output.take().map(|output| bounded(output + text));
    }
}

impl Run<'_> {
    /// Reads shell text that starts at the current line.
    pub fn script(&mut self, text: &str) -> Status {
        let status = self.block_at(&self.project.shell(text), self.at.clone());
        self.shell.resume();
        status
    }

    /// Reads one script or a list of them from the current YAML file, all in one shell.
    pub fn scripts(&mut self, node: &Yaml) {
        for item in node.items() {
            self.at.line = item.line;
            match item.text() {
                Some(text) => _ = self.script(text),
                None if item.is_list() => self.scripts(item),
                None => {}
            }
        }
    }

    /// Reads a file of the checkout in this shell, if it is a shell script. `argv` starts with its name.
    pub fn script_file(&mut self, path: &str, argv: &[String]) -> Option<Status> {
        let block = self.project.scripts.get(path, || {
            let text = self.project.tree.text(path)?;
            let is_shell = match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
                Some(line) => {
                    line.split_whitespace().any(|word| matches!(path::name(word), "sh" | "bash" | "zsh" | "dash"))
                }
                None => {
                    !path::name(path).contains('.') || [".sh", ".bash", ".env"].iter().any(|end| path.ends_with(end))
                }
            };
            is_shell.then(|| self.project.shell(&text))
        })?;
        Some(self.with_arguments(argv, &block, Source::new(path, 1)))
    }

    fn with_arguments(&mut self, argv: &[String], block: &Block, origin: Source) -> Status {
        let outer = std::mem::replace(&mut self.shell.arguments, argv.to_vec());
        let status = self.call(|run| run.block_at(block, origin));
        self.shell.arguments = outer;
        self.shell.leaving.take_if(|leaving| *leaving != Leaving::Process);
        status
    }

    fn block_at(&mut self, block: &[Statement], origin: Source) -> Status {
        let at = std::mem::replace(&mut self.at, origin.clone());
        let outer = std::mem::replace(&mut self.shell.origin, origin);
        let status = self.block(block);
        (self.shell.origin, self.at) = (outer, at);
        status
    }

    fn block(&mut self, block: &[Statement]) -> Status {
        let mut status = Some(true);
        for statement in block {
            if self.shell.leaving.is_some() || !self.project.spend(1, &self.at) {
                break;
            }
            status = self.statement(statement);
        }
        status
    }

    /// Reads commands that may or may not run. What they install counts, but they do not end the script.
    fn perhaps(&mut self, block: &[Statement]) -> Status {
        let leaving = self.shell.leaving;
        let status = self.block(block);
        self.shell.leaving = leaving;
        status
    }

    fn statement(&mut self, statement: &Statement) -> Status {
        match statement {
            Statement::Command { assignments, words, row } => {
                self.at.line = self.shell.origin.line + row;
                let argv = self.fields(words);
                if assignments.is_empty() {
                    return self.simple(&argv);
                }
                return self.process(|run| {
                    assignments.iter().for_each(|assignment| run.assign(assignment, true));
                    run.simple(&argv)
                });
            }
            Statement::Assign(assignments, exported) => {
                assignments.iter().for_each(|assignment| self.assign(assignment, false));
                for name in exported {
                    self.variables.entry(name.clone()).and_modify(|variable| variable.exported = true);
                }
            }
            Statement::Test(words) => {
                let tokens: Vec<String> = words.iter().map(|word| self.expand(word)).collect();
                return self.condition(&tokens);
            }
            Statement::Not(block) => return self.block(block).map(|status| !status),
            Statement::Chain(first, links) => return self.chain(first, links),
            Statement::Pipeline(stages) => return self.pipeline(stages),
            Statement::If(branches) => self.branches(branches),
            Statement::Case(subject, arms) => self.case(subject, arms),
            Statement::For(name, words, body) => {
                for value in self.fields(words).iter().take(MAX_CELLS) {
                    self.set(name, value);
                    self.block(body);
                    self.shell.leaving.take_if(|leaving| *leaving == Leaving::Loop);
                }
            }
            Statement::Function(name, body) => {
                self.shell.functions.insert(name.clone(), (body.clone(), self.shell.origin.clone()));
            }
            Statement::Group(block) => return self.block(block),
            Statement::Subshell(block) => return self.process(|run| run.block(block)),
            Statement::Redirect(block, target) => {
                let (status, text) = self.capture(block);
                let target = self.expand(target);
                self.shell.written.push((target, text));
                return status;
            }
        }
        Some(true)
    }

    fn assign(&mut self, assignment: &Assignment, export: bool) {
        self.at.line = self.shell.origin.line + assignment.row;
        let mut value = assignment.values.iter().map(|word| self.expand(word)).collect::<Vec<_>>().join(" ");
        if assignment.append {
            let separator = if assignment.is_array { " " } else { "" };
            value = format!("{}{separator}{value}", self.get(&assignment.name));
        }
        if export { self.export(&assignment.name, &value) } else { self.set(&assignment.name, &value) }
    }

    fn simple(&mut self, argv: &[String]) -> Status {
        match self.shell.functions.get(argv.first()?).cloned() {
            Some((body, origin)) => self.with_arguments(argv, &body, origin),
            None => self.builtin(argv).unwrap_or_else(|| {
                self.shell.print(UNKNOWN);
                self.command(argv)
            }),
        }
    }

    fn capture(&mut self, block: &[Statement]) -> (Status, String) {
        let outer = self.shell.output.replace(String::new());
        let status = self.block(block);
        (status, std::mem::replace(&mut self.shell.output, outer).unwrap_or_default())
    }

    fn pipeline(&mut self, stages: &[Statement]) -> Status {
        let (last, earlier) = stages.split_last()?;
        for stage in earlier {
            self.shell.input = Some(self.capture(std::slice::from_ref(stage)).1);
        }
        let status = self.statement(last);
        self.shell.input = None;
        status
    }

    fn chain(&mut self, first: &Block, links: &[(bool, Block)]) -> Status {
        let before = self.job.installs.len();
        let mut status = self.block(first);
        for (wanted, block) in links {
            status = match status {
                Some(status) if status == *wanted => self.block(block),
                Some(_) => status,
                // `unknown && false` is false, and `unknown || true` is true.
                None => self.perhaps(block).filter(|status| status != wanted),
            };
        }
        if let Some((false, last)) = links.last()
            && let [Statement::Command { words, .. }] = &last[..]
            && self
                .fields(&words[..words.len().min(1)])
                .iter()
                .any(|word| ["echo", "true", ":"].contains(&word.as_str()))
        {
            self.can_do_without(before);
        }
        status
    }

    /// Branches exclude each other, so where a condition is unknown the first that installs or tests is taken.
    fn branches(&mut self, branches: &[(Block, Block)]) {
        let mut certain = true;
        for (condition, body) in branches {
            match self.block(condition) {
                Some(false) => {}
                Some(true) if certain => {
                    self.block(body);
                    return;
                }
                status => {
                    if self.adds_facts(body) || status.is_some() {
                        return;
                    }
                    certain = false;
                }
            }
        }
    }

    fn adds_facts(&mut self, body: &Block) -> bool {
        let before = self.facts();
        self.perhaps(body);
        self.facts() != before
    }

    fn case(&mut self, subject: &Word, arms: &[(Vec<Word>, Block)]) {
        let subject = known(&self.expand(subject));
        for (patterns, body) in arms {
            match &subject {
                Some(subject) if patterns.iter().any(|pattern| matches(&self.expand(pattern), subject)) => {
                    self.block(body);
                    return;
                }
                None if self.adds_facts(body) => return,
                _ => {}
            }
        }
    }
}
