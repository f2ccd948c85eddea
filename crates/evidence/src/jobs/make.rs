//! Makefiles: variables, conditionals, and the recipes of a target and of what it needs.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use envbuild_model::evidence::Job;
use envbuild_model::{Cited, Source};

use super::aside;
use super::commands::options::Options;
use super::project::{MAX_CALL_DEPTH, Project};
use super::run::Run;
use super::text::{UNKNOWN, UNSET, bounded, closing, is_identifier, known, split_outside};

const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// The targets that are read as tasks. The first that runs tests counts.
const TEST_TARGETS: [&str; 8] = ["test", "tests", "unittest", "unit-test", "test-unit", "pytest", "check", "coverage"];

/// The lines of a file, with continuations joined.
pub type Makefile = Vec<Cited<String>>;

fn makefile(project: &Project, path: &str) -> Option<Rc<Makefile>> {
    project.makefiles.get(path, || {
        let mut lines = Makefile::new();
        for (number, line) in (1..).zip(project.tree.text(path)?.lines()) {
            match lines.last_mut().filter(|last| last.value.ends_with('\\')) {
                Some(last) => {
                    last.value.pop();
                    last.value.extend([" ", line.trim_start()]);
                }
                None => lines.push(Source::new(path, number).cite(line.into())),
            }
        }
        Some(Rc::new(lines))
    })
}

pub fn read(project: &Project) -> Vec<Job> {
    test_target(project, "make")
}

/// The first of the usual targets of a program such as make that runs tests, as a task.
pub fn test_target(project: &Project, program: &str) -> Vec<Job> {
    let task = |target: &&str| {
        let mut run = Run::task(project, program, target, Source::default());
        run.command(&[program.into(), target.to_string()]);
        let mut jobs = run.finish();
        jobs.retain(|job| !job.tests.is_empty());
        jobs.iter_mut().for_each(|job| job.at = job.tests[0].at.clone());
        Some(jobs).filter(|jobs| !jobs.is_empty())
    };
    TEST_TARGETS.iter().find_map(task).unwrap_or_default()
}

#[derive(Default)]
struct Rule {
    targets: Vec<String>,
    needs: Vec<String>,
    recipe: Vec<Cited<String>>,
}

/// One run of make.
#[derive(Default)]
struct Make {
    /// Unexpanded.
    variables: BTreeMap<String, String>,
    /// From the command line, which wins.
    overrides: BTreeMap<String, String>,
    rules: Vec<Rule>,
    made: HashSet<String>,
}

impl Run<'_> {
    pub fn make(&mut self, args: &[String]) {
        let options = Options::parse(args, "-C -f --file --directory");
        let (settings, targets): (Vec<&str>, Vec<&str>) = options.operands.iter().partition(|word| word.contains('='));
        let overrides =
            settings.iter().filter_map(|word| word.split_once('=')).map(|(name, value)| (name.into(), value.into()));
        let mut make = Make { overrides: overrides.collect(), ..Make::default() };
        self.process(|run| {
            run.place.enter(options.value("-C --directory").unwrap_or("."));
            make.overrides.iter().for_each(|(name, value)| run.export(name, value));
            options.values("-f --file").chain(NAMES).find_map(|file| make.load(run, file))?;
            let first = make.rules.iter().flat_map(|rule| &rule.targets).find(|target| !target.starts_with('.'));
            let default = make.variables.get(".DEFAULT_GOAL").or(first).cloned()?;
            for target in if targets.is_empty() { vec![default.as_str()] } else { targets } {
                make.build(run, target);
            }
            Some(())
        });
    }
}

impl Make {
    fn load(&mut self, run: &mut Run, file: &str) -> Option<()> {
        let lines = makefile(run.project, &run.place.locate(file)?)?;
        // For each open conditional: whether its current branch counts, and whether one already has.
        let mut conditionals: Vec<(bool, bool)> = Vec::new();
        for line in lines.iter().take_while(|line| run.project.spend(1, &line.at)) {
            let is_active = conditionals.last().is_none_or(|(active, _)| *active);
            if let Some(command) = line.value.strip_prefix('\t') {
                self.rules
                    .last_mut()
                    .filter(|_| is_active)
                    .into_iter()
                    .for_each(|rule| rule.recipe.push(line.at.cite(command.into())));
                continue;
            }
            let text = line.value.split('#').next().unwrap_or_default().trim();
            let (keyword, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
            run.at = line.at.clone();
            match keyword {
                "ifeq" | "ifneq" | "ifdef" | "ifndef" | "define" => {
                    let holds = is_active && keyword != "define" && self.holds(run, text);
                    conditionals.push((holds, holds || !is_active));
                }
                "else" => {
                    let taken = conditionals.pop().is_some_and(|(_, taken)| taken);
                    let holds = !taken && (rest.is_empty() || self.holds(run, rest));
                    conditionals.push((holds, holds || taken));
                }
                "endif" | "endef" => drop(conditionals.pop()),
                _ if !is_active => {}
                "include" | "-include" => {
                    for file in self.expand(run, rest, 0).split_whitespace() {
                        run.call(|run| self.load(run, file));
                    }
                }
                "export" | "override" => {
                    let name = self.statement(run, rest).unwrap_or(rest);
                    let value = self.variable(run, name, 0);
                    if keyword == "export" {
                        run.export(name, &value)
                    }
                }
                _ => _ = self.statement(run, text),
            }
        }
        Some(())
    }

    /// Reads an assignment, whose variable it returns, or the head of a rule.
    fn statement<'t>(&mut self, run: &mut Run, text: &'t str) -> Option<&'t str> {
        let assignment = text.split_once('=').filter(|(head, _)| !head.trim_end_matches(':').contains(':'));
        let Some((head, value)) = assignment else {
            let (targets, rest) = text.split_once(':')?;
            let (needs, command) = rest.trim_start_matches(':').split_once(';').unwrap_or((rest, ""));
            let mut words = |text| self.expand(run, text, 0).split_whitespace().map(String::from).collect();
            let (targets, needs) = (words(targets), words(needs));
            self.rules.push(Rule { targets, needs, recipe: vec![run.at.cite(command.into())] });
            return None;
        };
        let (name, value) = (head.trim_end_matches([':', '?', '+', '!']).trim(), value.trim());
        let value = match head.chars().next_back() {
            Some('?') if self.variables.contains_key(name) || run.value(name).is_some() => return Some(name),
            Some('+') => format!("{} {value}", self.variables.get(name).map_or("", String::as_str)),
            Some(':') => self.expand(run, value, 0).replace('$', "$$"),
            Some('!') => UNKNOWN.into(),
            _ => value.into(),
        };
        self.variables.insert(name.into(), bounded(value));
        Some(name)
    }

    /// An unknown value is taken to differ from any other.
    fn holds(&self, run: &mut Run, text: &str) -> bool {
        let (keyword, rest) = text.split_once([' ', '\t']).unwrap_or((text, ""));
        let rest = rest.trim();
        let is_so = match split_outside(
            rest.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(rest),
            ',',
        )[..]
        {
            [left, right] => {
                let [left, right] = [left, right].map(|side| known(&self.expand(run, side.trim(), 0)));
                left.is_some() && left == right
            }
            _ => known(&self.variable(run, rest, 0)).is_none_or(|value| !value.is_empty()),
        };
        is_so != keyword.starts_with("ifn")
    }

    fn build(&mut self, run: &mut Run, target: &str) {
        if !self.made.insert(target.into()) || !run.project.spend(1 + self.rules.len() / 16, &run.at) {
            return;
        }
        let rules = || self.rules.iter().filter(|rule| rule.targets.iter().any(|own| own == target));
        let needs: Vec<String> = rules().flat_map(|rule| rule.needs.clone()).collect();
        let recipe: Vec<Cited<String>> = rules().flat_map(|rule| rule.recipe.clone()).collect();
        // A target such as `test: lint` would otherwise bring in the tests of the documentation.
        for need in needs.iter().filter(|need| aside::by_name(need).is_none()) {
            run.call(|run| self.build(run, need));
        }
        self.variables.insert("@".into(), target.into());
        self.variables.insert("<".into(), needs.first().cloned().unwrap_or_default());
        for line in recipe.iter().filter(|line| !line.value.is_empty()) {
            run.at = line.at.clone();
            let text = self.expand(run, &line.value, 0);
            run.process(|run| run.script(text.trim_start_matches(['@', '-', '+', ' ', '\t'])));
        }
    }

    fn expand(&self, run: &mut Run, text: &str, depth: usize) -> String {
        let (mut done, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            let (name, length) = match after.chars().next() {
                Some(open @ ('(' | '{')) => match closing(after, open, if open == '(' { ')' } else { '}' }) {
                    Some(close) => (&after[1..close], close + 1),
                    None => break,
                },
                Some(other) => (&after[..other.len_utf8()], other.len_utf8()),
                None => break,
            };
            done = bounded(done + before + &self.variable(run, name, depth + 1));
            rest = &after[length..];
        }
        done + rest
    }

    /// The value of a variable, or of a function.
    fn variable(&self, run: &mut Run, name: &str, depth: usize) -> String {
        if depth > MAX_CALL_DEPTH || !run.project.spend(1 + name.len() / 64, &run.at) {
            return UNKNOWN.into();
        }
        if self.overrides.contains_key(name) {
            run.expanded.insert(name.into());
        }
        if let Some(value) = self.overrides.get(name).or(self.variables.get(name)) {
            return self.expand(run, value, depth);
        }
        match name.split_once(' ').unwrap_or((name, "")) {
            ("$", _) => "$".into(),
            ("MAKE", _) => "make".into(),
            ("CURDIR", _) => run.place.cwd.clone(),
            ("shell", command) => {
                let command = self.expand(run, command, depth);
                run.expand_text(&format!("$({command})"))
            }
            ("strip" | "wildcard", text) => self.expand(run, text, depth),
            ("or", choices) => {
                let mut values =
                    split_outside(choices, ',').into_iter().map(|choice| self.expand(run, choice.trim(), depth));
                values.find(|value| !value.is_empty() && value != UNSET).unwrap_or_default()
            }
            _ if is_identifier(name) => run.get(name).into(),
            _ => UNKNOWN.into(),
        }
    }
}
