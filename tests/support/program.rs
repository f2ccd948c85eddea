//! The program under test.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::Project;

pub const BACKENDS: [&str; 2] = ["sandbox", "docker"];

pub struct Envbuild {
    pub store: PathBuf,
    pub backend: &'static str,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Envbuild {
    /// On the store that the tests share, so that each interpreter and package is fetched once.
    pub fn on(backend: &'static str) -> Self {
        Self { store: Path::new(env!("CARGO_TARGET_TMPDIR")).join("store"), backend }
    }

    pub fn sandbox() -> Self {
        Self::on("sandbox")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_envbuild"));
        command.args(arguments).env("ENVBUILD_STORE", &self.store).env("ENVBUILD_BACKEND", self.backend);
        command.env_remove("ENVBUILD_MIRROR");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// The record of a project's newest commit, whatever its status.
    pub fn build(&self, project: &Project, flags: &[&str]) -> Value {
        self.run(&[&["--json", project.path()], flags].concat()).json()
    }

    /// The record of a project's newest commit, which must be ready.
    pub fn ready(&self, project: &Project, flags: &[&str]) -> Value {
        let record = self.build(project, flags);
        let logs = || self.run(&["logs", record["id"].as_str().unwrap_or_default()]).stdout;
        assert_eq!(record["status"], "ready", "{record:#}\n{}", logs());
        record
    }

    /// Runs a shell script in a record's environment.
    pub fn shell(&self, record: &Value, script: &str) -> Ran {
        self.run(&["run", record["id"].as_str().unwrap(), "--", "bash", "-ec", script])
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }

    /// Standard output, of a command that must have succeeded.
    #[track_caller]
    pub fn ok(&self) -> &str {
        assert_eq!(self.code, 0, "{self:#?}");
        self.stdout.trim_end()
    }

    /// Asserts the exit code, and that the message names `cause` and a next step.
    #[track_caller]
    pub fn refused(&self, code: i32, cause: &str) {
        assert!(self.code == code && self.stderr.contains(cause) && self.stderr.contains("hint: "), "{self:#?}");
    }
}
