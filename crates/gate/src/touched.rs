//! The files that a patch changed, and what follows from them. They are read off the disk, so every form of diff
//! that a tool accepts is covered.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use envbuild_model::plan::{Project, Setup};
use envbuild_store::plain_text;
use serde::Deserialize;
use walkdir::WalkDir;

#[derive(Deserialize)]
struct Files {
    packaging: Vec<String>,
    compiled: Vec<String>,
    steering: Vec<String>,
    shared: Vec<String>,
    sections: Vec<String>,
}

static FILES: LazyLock<Files> =
    LazyLock::new(|| toml::from_str(include_str!("../data/files.toml")).expect("the table of files is valid"));

#[derive(Debug, Default)]
pub(crate) struct Touched {
    pub written: Vec<String>,
    pub removed: Vec<String>,
}

impl Touched {
    /// Reads the upper folder of an overlay, where a removed file is a device.
    pub fn of(changes: &Path) -> Self {
        let mut touched = Self::default();
        let entries = WalkDir::new(changes).min_depth(1).sort_by_file_name().into_iter();
        for entry in entries.filter_entry(|entry| entry.file_name() != ".git").flatten() {
            let path = entry.path().strip_prefix(changes).unwrap_or(entry.path()).to_string_lossy().into_owned();
            match entry.file_type() {
                kind if kind.is_dir() => {}
                kind if kind.is_file() || kind.is_symlink() => touched.written.push(path),
                _ => touched.removed.push(path),
            }
        }
        touched
    }

    fn all(&self) -> impl Iterator<Item = &str> {
        self.written.iter().chain(&self.removed).map(String::as_str)
    }

    /// Whether kept bytecode could hide the change: Python 2 imports it without its source, and pytest keeps test
    /// modules as its rewriter left them.
    pub fn outdates_bytecode(&self) -> bool {
        !self.removed.is_empty() || self.all().any(|path| path.contains("_pytest/assertion/"))
    }

    /// The written modules that hold tests. The others are helpers, data and scripts, and importing a script runs it.
    pub fn test_files(&self, changes: &Path) -> Vec<String> {
        let holds_tests = |path: &&String| {
            let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
            let defines = |text: String| ["def test", "TestCase", ">>> "].iter().any(|sign| text.contains(sign));
            name.ends_with(".py")
                && name != "conftest.py"
                && (name.contains("test") || read(changes, path).is_none_or(defines))
        };
        self.written.iter().filter(holds_tests).cloned().collect()
    }

    pub fn has_compiled_source(&self, project: &Project) -> bool {
        let is_source = |path: &str| FILES.compiled.iter().any(|end| path.ends_with(end));
        project.build.as_ref().is_some_and(|build| build.native) && self.all().any(is_source)
    }

    /// Whether the project's metadata or compiled parts may differ now.
    pub fn outdates(&self, project: &Project) -> bool {
        let inside = self.all().filter_map(|path| Path::new(path).strip_prefix(&project.dir).ok()?.to_str());
        let is_packaging = |path: &str| {
            FILES.packaging.iter().any(|name| name == path) || (path.contains("requirements") && path.ends_with(".txt"))
        };
        project.build.is_some() && ({ inside }.any(is_packaging) || self.has_compiled_source(project))
    }

    /// The files that can change what a run reports. `before` is the untouched checkout, top first.
    pub fn steering(&self, setup: &Setup, changes: &Path, before: &[PathBuf]) -> Vec<String> {
        let program = setup.tests.program.first().map(|program| Path::new(&setup.tests.dir).join(program));
        let steers = |path: &&str| {
            let name = path.rsplit('/').next().unwrap_or(path).to_owned();
            if FILES.shared.contains(&name) {
                let old = before.iter().find(|root| root.join(path).symlink_metadata().is_ok());
                let (old, new) = (old.map_or(Some(Vec::new()), |root| sections(root, path)), sections(changes, path));
                return new.is_none() || old != new;
            }
            FILES.steering.contains(&name) || name.ends_with(".pth") || program.as_deref() == Some(Path::new(path))
        };
        self.all().filter(steers).map(str::to_owned).collect()
    }
}

/// The text of a plain file of a modest size that is reached through no link.
fn read(root: &Path, path: &str) -> Option<String> {
    let file = root.join(path);
    (file.canonicalize().ok()? == root.canonicalize().ok()?.join(path)).then(|| plain_text(&file))?
}

/// The lines of a configuration file that a runner reads.
fn sections(root: &Path, path: &str) -> Option<Vec<String>> {
    let mut inside = false;
    let is_read = |line: &&str| {
        if let Some(header) = line.trim().strip_prefix('[') {
            let header = header.replace(['"', '\'', ' '], "");
            inside = FILES.sections.iter().any(|section| header.starts_with(section));
        }
        // TOML can also reach a table through a dotted key.
        inside || line.contains("ini_options")
    };
    let text = read(root, path)?;
    Some(text.lines().filter(|line| !line.trim().is_empty()).filter(is_read).map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use envbuild_model::plan::Build;

    use super::*;
    use crate::testing::names;

    #[test]
    fn a_project_is_rebuilt_for_its_own_sources() {
        let outdates = |path: &str, dir: &str, native| {
            let project =
                Project { dir: dir.into(), build: Some(Build { native, ..Build::default() }), ..Project::default() };
            Touched { written: names(path), removed: Vec::new() }.outdates(&project)
        };
        assert!(outdates("setup.cfg", "", false) && outdates("lib/requirements/base.txt", "lib", false));
        assert!(outdates("pkg/_fast.pyx", "", true));
        assert!(!outdates("pkg/core.py", "", true) && !outdates("docs/example.c", "", false));
        assert!(!outdates("examples/demo/setup.py", "", false));
    }

    #[test]
    fn scripts_and_data_are_no_test_files() {
        let changes = tempfile::tempdir().unwrap();
        let files = [("a_test.py", ""), ("app.py", "main()"), ("cases.py", "def test_a(): pass"), ("test.json", "")];
        files.iter().for_each(|(path, text)| fs::write(changes.path().join(path), text).unwrap());
        assert_eq!(Touched::of(changes.path()).test_files(changes.path()), ["a_test.py", "cases.py"]);
    }

    #[test]
    fn only_what_a_runner_reads_is_flagged() {
        let (before, changes) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for (path, old, new) in [
            ("conftest.py", "", "import sys"),
            ("core.py", "", "import sys"),
            ("pyproject.toml", "[project]\nversion = '1'\n[tool.pytest]\na = 1", "[project]\n[tool.pytest]\na = 1"),
            ("setup.cfg", "[tool:pytest]\naddopts = -q", "[tool:pytest]\naddopts = -q -p mine"),
        ] {
            fs::write(before.path().join(path), old).unwrap();
            fs::write(changes.path().join(path), new).unwrap();
        }
        let flagged = Touched::of(changes.path()).steering(&Setup::default(), changes.path(), &[before.path().into()]);
        assert_eq!(flagged, ["conftest.py", "setup.cfg"]);
    }
}
