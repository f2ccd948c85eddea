//! Where a project's tests lie, and how many of them a command reaches.

use std::collections::BTreeSet;

use envbuild_model::evidence::Evidence;
use envbuild_model::plan::{Runner, TestCommand};
use envbuild_model::words::matches;

use super::path::{ancestors, holds, join, relative, split};
use super::table::TABLE;

/// More targets than this are no longer a command that a person can read.
const MOST_TARGETS: usize = 200;

/// Whether a file lies among examples, documents, vendored code or the like, and not within a folder of tests.
pub(crate) fn is_stray(path: &str) -> bool {
    let outer = split(path).0.split('/').take_while(|folder| !is_test_folder(folder));
    outer.enumerate().any(|(depth, folder)| TABLE.foreign.has(folder) || depth == 0 && TABLE.stray.has(folder))
}

fn is_test_folder(name: &str) -> bool {
    ["test", "tests", "_tests", "testing", "testsuite"].contains(&name)
}

pub(crate) struct Layout<'a> {
    pub evidence: &'a Evidence,
    /// The folder from which the tests run, unless a job says otherwise.
    pub home: &'a str,
    /// The test files of the project's suite.
    pub suite: Vec<&'a str>,
    /// Those that an everyday run is expected to reach.
    pub core: Vec<&'a str>,
}

impl<'a> Layout<'a> {
    pub fn new(evidence: &'a Evidence) -> Self {
        let files = || evidence.code.test_files.iter().map(String::as_str);
        let configured = evidence.test_config.pytest.as_ref().map(|at| split(&at.file).0);
        let main = evidence.packages.first().map(|package| package.dir.as_str());
        let holds_tests = |dir: &&str| files().any(|file| relative(file, dir).is_some());
        let home = configured.into_iter().chain(main).find(holds_tests).unwrap_or_default();

        let mut layout = Self { evidence, home, suite: Vec::new(), core: Vec::new() };
        let own: Vec<&str> =
            files().filter(|file| relative(file, home).is_some() && !layout.is_ignored(file)).collect();
        let paths: Vec<String> = layout.setting("testpaths").iter().map(|path| join(home, path)).collect();
        let suite = prefer(own, |file| match paths.is_empty() {
            true => !is_stray(file),
            false => paths.iter().any(|path| holds(path, file)),
        });
        layout.suite = prefer(suite, |file| layout.is_named_for_pytest(file));
        let is_apart = |file: &str| split(file).0.split('/').any(|folder| TABLE.apart.has(folder));
        layout.core = prefer(layout.suite.clone(), |file| !is_apart(file));
        layout
    }

    /// The words of one of pytest's settings.
    pub fn setting(&self, key: &str) -> &'a [String] {
        self.evidence.test_config.pytest_options.get(key).map_or(&[], |setting| &setting.value)
    }

    /// Whether pytest's configuration keeps it away from a file.
    fn is_ignored(&self, file: &str) -> bool {
        let skips = |pattern: &String| {
            holds(&join(self.home, pattern), file) || split(file).0.split('/').any(|folder| matches(pattern, folder))
        };
        self.setting("norecursedirs").iter().any(skips) || ignores(self.setting("addopts"), self.home, file)
    }

    fn is_named_for_pytest(&self, file: &str) -> bool {
        let name = split(file).1;
        match self.setting("python_files") {
            [] => matches("test_*.py", name) || name.ends_with("_test.py"),
            patterns => patterns.iter().any(|pattern| matches(pattern, name) || matches(&format!("*{pattern}"), file)),
        }
    }

    /// Whether a folder of the checkout holds tests of the suite, or a script that runs them.
    pub fn is_known_folder(&self, dir: &str) -> bool {
        let scripts = self.evidence.code.test_scripts.iter().map(String::as_str).filter(|script| !is_stray(script));
        dir.is_empty() || self.suite.iter().copied().chain(scripts).any(|file| relative(file, dir).is_some())
    }

    /// The paths that a target may stand for: itself, or a dotted name under any folder that is on the path.
    fn meanings(&self, dir: &str, target: &str) -> Vec<String> {
        let target = target.split(':').next().unwrap_or_default();
        let mut paths = vec![join(dir, target)];
        if !target.contains('/') && !target.ends_with(".py") && !target.starts_with('.') {
            let roots = self.evidence.packages.iter().take(1).flat_map(|package| &package.import_roots);
            let modules = roots.map(String::as_str).chain([dir]).map(|root| join(root, &target.replace('.', "/")));
            paths.extend(modules.flat_map(|module| [format!("{module}.py"), module]));
        }
        paths
    }

    /// The test files that one target names.
    pub fn files_of(&self, dir: &str, target: &str) -> Vec<&'a str> {
        let paths = self.meanings(dir, target);
        let files = self.evidence.code.test_files.iter().map(String::as_str);
        files.filter(|file| paths.iter().any(|path| holds(path, file))).collect()
    }

    /// The paths under which a command looks for tests.
    fn scope(&self, command: &TestCommand) -> Vec<String> {
        let start = command.options.windows(2).find(|pair| pair[0] == "-s" && command.runner == Runner::Unittest);
        match (start, command.runner) {
            (Some(pair), _) => self.meanings(&command.dir, &pair[1]),
            (_, Runner::Django | Runner::Script | Runner::Sympy) if command.targets.is_empty() => vec![String::new()],
            _ if command.targets.is_empty() => vec![command.dir.clone()],
            _ => command.targets.iter().flat_map(|target| self.meanings(&command.dir, target)).collect(),
        }
    }

    /// Whether commands together reach at least half of the suite.
    pub fn is_whole<'c>(&self, commands: impl IntoIterator<Item = &'c TestCommand>) -> bool {
        let scope: BTreeSet<String> = commands.into_iter().flat_map(|command| self.scope(command)).collect();
        let reached = self.core.iter().filter(|file| ancestors(file).any(|path| scope.contains(path)));
        reached.count() * 2 >= self.core.len()
    }

    /// A test of whether running a command loads a file: a test, or a file that the tests below it share.
    pub fn loaded_by(&self, command: &TestCommand) -> impl Fn(&str) -> bool {
        let scope: BTreeSet<String> = self.scope(command).into_iter().collect();
        let is_run = |file: &&&str| {
            ancestors(file).any(|path| scope.contains(path)) && !ignores(&command.options, &command.dir, file)
        };
        let reached: BTreeSet<&str> = self.suite.iter().filter(is_run).flat_map(|file| ancestors(file)).collect();
        let reads_conftest = matches!(command.runner, Runner::Pytest | Runner::Script);
        move |file| match split(file) {
            (folder, "conftest.py") => reads_conftest && reached.contains(folder),
            (folder, "__init__.py") => reached.contains(folder),
            _ => reached.contains(file),
        }
    }

    /// The outermost folders and files below `dir` that hold the suite and nothing stray.
    pub fn roots(&self, dir: &str) -> Vec<String> {
        let mixed: BTreeSet<&str> = self.strays(dir).flat_map(ancestors).collect();
        let root = |file: &'a str| ancestors(file).find(|path| path.len() > dir.len() && !mixed.contains(path));
        let roots: BTreeSet<&str> = self.suite.iter().filter_map(|file| relative(root(file)?, dir)).collect();
        roots.into_iter().map(str::to_owned).collect()
    }

    /// Test files that a bare pytest would walk into, and that are no part of the suite.
    fn strays(&self, dir: &str) -> impl Iterator<Item = &'a str> {
        let files = self.evidence.code.test_files.iter().map(String::as_str);
        let walked = move |file: &str| relative(file, dir).is_some_and(|path| !path.starts_with('.'));
        let has_own = self.suite.iter().any(|file| !is_stray(file));
        files.filter(move |file| {
            has_own && is_stray(file) && walked(file) && self.is_named_for_pytest(file) && !self.is_ignored(file)
        })
    }

    /// What pytest must be told so as to run the suite, all of it and nothing else.
    pub fn pytest_targets(&self, dir: &str, options: &[String]) -> Vec<String> {
        // An option that a deep conftest.py adds is known only if a target leads there.
        let has_unknown_option =
            options.iter().any(|option| option.starts_with("--") && !option.starts_with("--ignore"));
        let is_configured = !self.setting("testpaths").is_empty() && dir == self.home
            || self.setting("addopts").iter().any(|word| word == "--pyargs" || self.is_suite_root(word));
        if is_configured {
            Vec::new()
        } else if !self.suite.iter().any(|file| self.is_named_for_pytest(file)) {
            let files =
                self.suite.iter().filter(|file| split(file).1.contains("test") && split(file).1 != "conftest.py");
            files.filter_map(|file| relative(file, dir)).take(MOST_TARGETS).map(str::to_owned).collect()
        } else if has_unknown_option || self.strays(dir).next().is_some() {
            self.roots(dir)
        } else {
            Vec::new()
        }
    }

    fn is_suite_root(&self, word: &str) -> bool {
        is_test_folder(word.trim_end_matches('/')) && !self.setting("addopts").iter().any(|word| word == "--cov")
    }
}

/// Those that pass a test or, if none does, all.
fn prefer(files: Vec<&str>, test: impl Fn(&str) -> bool) -> Vec<&str> {
    let passing: Vec<&str> = files.iter().copied().filter(|file| test(file)).collect();
    if passing.is_empty() { files } else { passing }
}

/// Whether one of pytest's `--ignore` options covers a file.
fn ignores(options: &[String], dir: &str, file: &str) -> bool {
    let joined =
        options.iter().filter_map(|word| word.strip_prefix("--ignore=").or(word.strip_prefix("--ignore-glob=")));
    let apart = options.windows(2).filter(|pair| pair[0] == "--ignore" || pair[0] == "--ignore-glob");
    joined.chain(apart.map(|pair| pair[1].as_str())).any(|path| holds(&join(dir, path), file))
}
