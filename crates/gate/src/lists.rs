//! A row's lists of tests, and finding their names among a run's results.

use std::collections::HashMap;

use envbuild_model::outcome::{TestResult, TestRun};

use crate::Status;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lists {
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    /// Entries that name no test.
    pub(crate) ignored: Vec<String>,
}

impl Lists {
    pub fn new(mut fail_to_pass: Vec<String>, mut pass_to_pass: Vec<String>) -> Self {
        let mut ignored = Vec::new();
        for list in [&mut fail_to_pass, &mut pass_to_pass] {
            list.retain(|name| !name.trim().is_empty());
            ignored.extend(list.extract_if(.., |name| is_progress_mark(name)));
        }
        Self { fail_to_pass, pass_to_pass, ignored }
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &String> {
        self.fail_to_pass.iter().chain(&self.pass_to_pass)
    }
}

/// The official log parser takes the line `PASSED [100%]` for a test of that name.
fn is_progress_mark(name: &str) -> bool {
    let percent = name.strip_prefix('[').and_then(|rest| rest.strip_suffix("%]"));
    name == "[" || percent.is_some_and(|digits| digits.trim().parse::<u8>().is_ok())
}

/// A run's results by every spelling.
pub(crate) struct Index<'a> {
    pub run: &'a TestRun,
    exact: HashMap<&'a str, &'a TestResult>,
    aliased: HashMap<&'a str, &'a TestResult>,
}

impl<'a> Index<'a> {
    /// Where tests share an alias, the worst stands for them: the official log lists failures last, and they win.
    pub fn of(run: &'a TestRun) -> Self {
        let mut aliased = HashMap::<&str, &TestResult>::new();
        for result in &run.results {
            for alias in &result.aliases {
                let worst = aliased.entry(alias).or_insert(result);
                if Status::from(result.outcome) > worst.outcome.into() {
                    *worst = result;
                }
            }
        }
        Self { run, exact: run.results.iter().map(|result| (result.id.as_str(), result)).collect(), aliased }
    }

    pub fn find(&self, name: &str) -> Option<&'a TestResult> {
        let spelled = self.exact.get(name).or_else(|| self.aliased.get(name));
        // A file that needs the network to be imported has one result, under its own name.
        let of_file = || self.exact.get(file_of(name)?).filter(|file| Status::from(file.outcome) == Status::Network);
        let dotted = || dotted(name).into_iter().find_map(|id| self.exact.get(id.as_str()));
        spelled.or_else(of_file).or_else(dotted).copied()
    }

    pub fn status(&self, name: &str) -> Status {
        match self.find(name) {
            Some(result) => result.outcome.into(),
            None if file_of(name).is_some_and(|file| self.run.skipped_files.contains_key(file)) => Status::Skipped,
            None => Status::Missing,
        }
    }
}

/// The file that starts an id of pytest's form.
pub(crate) fn file_of(name: &str) -> Option<&str> {
    name.split_once("::").map(|(file, _)| file).filter(|file| file.contains('.') && !file.contains(char::is_whitespace))
}

/// How unittest may spell an id of pytest's form, given that any of its folders may be the import root.
fn dotted(name: &str) -> Vec<String> {
    let Some((module, test)) = name.split_once(".py::") else { return Vec::new() };
    let starts = [0].into_iter().chain(module.match_indices('/').map(|(slash, _)| slash + 1));
    starts.map(|start| format!("{}.{}", module[start..].replace('/', "."), test.replace("::", "."))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{names, run};

    #[test]
    fn official_spellings_find_their_tests() {
        let mut run = run("
            passed  t.py::a[x 1] | t.py::a[x
            failed  t.py::a[x 2] | t.py::a[x
            skipped t.py::b[y 1] | t.py::b[y
            passed  t.py::b[y 2] | t.py::b[y
            errored app.tests.T.test_c | test_c (app.tests.T) | Does a thing.
            network online.py");
        run.skipped_files.insert("gpu.py".into(), "no GPU".into());
        let index = Index::of(&run);
        for (name, status) in [
            ("t.py::a[x 1]", Status::Passed),
            ("t.py::a[x", Status::Failed),
            ("t.py::b[y", Status::Passed),
            ("Does a thing.", Status::Errored),
            ("src/app/tests.py::T::test_c", Status::Errored),
            ("online.py::test_d", Status::Network),
            ("gpu.py::test_e", Status::Skipped),
            ("t.py::a", Status::Missing),
        ] {
            assert_eq!(index.status(name), status, "{name}");
        }
    }

    #[test]
    fn leftovers_of_a_log_parser_are_no_tests() {
        let lists = Lists::new(names("t.py::a[100%]"), vec![String::new(), "[100%]".into()]);
        assert_eq!(lists.all().collect::<Vec<_>>(), ["t.py::a[100%]"]);
        assert_eq!(lists.ignored, ["[100%]"]);
    }
}
