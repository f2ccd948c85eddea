//! Which tests are run, and by which runner.

use std::collections::BTreeSet;

use envbuild_model::plan::{Runner, TestCommand};
use envbuild_runner::Mode;

use crate::Lists;
use crate::lists::file_of;

/// The test files of the test patch, whole, and the files or modules of the listed tests.
///
/// A docstring or a bare name may belong to tests in many files, so it selects only when nothing else does.
pub(crate) fn select(test_patch: &[String], lists: &Lists) -> Mode {
    let patched = test_patch.iter().map(String::as_str);
    let listed = lists.all().filter_map(|name| file_of(name).or_else(|| module_of(name)));
    let mut chosen: BTreeSet<&str> = patched.chain(listed).collect();
    if chosen.is_empty() {
        chosen.extend(lists.all().map(String::as_str));
    }
    if chosen.is_empty() { Mode::Suite } else { Mode::Ids(chosen.into_iter().map(str::to_owned).collect()) }
}

/// The module of `name (module.Class)`, `name (module.Class.name)` or `module.Class.name`.
fn module_of(name: &str) -> Option<&str> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || c == '_');
    let (class, method) = match name.strip_suffix(')').and_then(|name| name.split_once(" (")) {
        Some((method, path)) => (path.strip_suffix(&format!(".{method}")).unwrap_or(path), method),
        None => name.rsplit_once('.')?,
    };
    let (module, _) = class.rsplit_once('.')?;
    (is_word(method) && class.split('.').all(is_word)).then_some(module)
}

/// Whether the lists were made by pytest, and name tests that the project's own runner may not find.
pub(crate) fn calls_for_pytest(tests: &TestCommand, lists: &Lists) -> bool {
    matches!(tests.runner, Runner::Unittest | Runner::Nose | Runner::Trial)
        && lists.all().any(|name| file_of(name).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::names;

    #[test]
    fn whole_files_are_run() {
        let listed = [
            "tests/test_b.py::test_x[a",
            "test_y (app.tests.Case)",
            "test_z (other.test_views.Case.test_z)",
            "plain.Case.test_w",
            "Checks a thing (see a.b.c)",
            "test_bare",
        ];
        let lists = Lists::new(listed.map(str::to_owned).into(), Vec::new());
        let chosen = select(&names("tests/test_a.py"), &lists);
        assert_eq!(chosen, Mode::Ids(names("app.tests other.test_views plain tests/test_a.py tests/test_b.py")));
    }

    #[test]
    fn a_patch_of_data_alone_falls_back_on_names_and_then_the_suite() {
        let (data, lists) = (names(""), Lists::new(names("test_bare"), Vec::new()));
        assert_eq!(select(&data, &lists), Mode::Ids(names("test_bare")));
        assert_eq!(select(&data, &Lists::default()), Mode::Suite);
    }
}
