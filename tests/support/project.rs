//! A git repository that lasts as long as a test.

use std::fs;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

pub struct Project {
    folder: TempDir,
}

impl Project {
    /// A repository with one commit of `files`, made at noon on `day`. Each file starts with a line `//- PATH`.
    pub fn new(day: &str, files: &str) -> Self {
        let project = Self::empty();
        project.commit(day, files);
        project
    }

    /// `fixtures/greeter` on 2019-06-15: it needs six, and tests on 2.7, 3.6 and 3.7.
    pub fn greeter() -> Self {
        let project = Self::empty();
        let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/greeter/.");
        assert!(Command::new("cp").args(["-r", fixture, project.path()]).status().unwrap().success());
        project.commit("2019-06-15", "");
        project
    }

    /// The greeter with an invalid escape sequence. Its last commit makes warnings errors.
    pub fn strict() -> Self {
        let project = Self::greeter();
        project.commit("2019-06-15", "//- greeter.py\nDIGIT = '\\d'\ndef greet(name):\n    return 'Hello, %s' % name");
        project.commit("2019-06-15", "//- setup.cfg\n[tool:pytest]\nfilterwarnings = error");
        project
    }

    fn empty() -> Self {
        let project = Self { folder: TempDir::new().unwrap() };
        project.git(&["init", "-q", "-b", "main"]);
        project
    }

    pub fn path(&self) -> &str {
        self.folder.path().to_str().unwrap()
    }

    /// Writes and commits `files`, and gives the commit's hash. The message is the folder's name, so no two tests
    /// share a commit, a ledger or a cache.
    pub fn commit(&self, day: &str, files: &str) -> String {
        for (name, content) in envbuild_evidence::testing::files(files) {
            let path = Path::new(self.path()).join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        self.git(&["add", "-A"]);
        self.git_at(&format!("{day}T12:00:00Z"), &["commit", "-q", "--allow-empty", "-m", self.path()]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        self.git_at("2000-01-01T00:00:00Z", arguments)
    }

    fn git_at(&self, date: &str, arguments: &[&str]) -> String {
        let output = Command::new("git")
            .args(["-C", self.path(), "-c", "user.name=Test", "-c", "user.email=test@example.org"])
            .args(arguments)
            .envs([("GIT_AUTHOR_DATE", date), ("GIT_COMMITTER_DATE", date), ("GIT_CONFIG_GLOBAL", "/dev/null")])
            .output()
            .unwrap();
        assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }
}
