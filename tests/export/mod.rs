//! Each export, in the hands of the tool that it is for.

mod files;
mod gateway;
mod harness;
mod images;
mod registry;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;

use crate::support::{Envbuild, Project, Ran};

/// An environment that is ready, and a folder to export it to.
struct Built {
    project: Project,
    record: Value,
    folder: tempfile::TempDir,
}

impl Built {
    fn of(project: Project) -> Self {
        Self { record: Envbuild::sandbox().ready(&project, &[]), project, folder: tempfile::tempdir().unwrap() }
    }

    fn id(&self) -> &str {
        self.record["id"].as_str().unwrap()
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).to_str().unwrap().to_owned()
    }

    fn export(&self, format: &str, flags: &[&str]) -> Ran {
        Envbuild::sandbox().run(&[&["export", self.id(), "--json", "--format", format], flags].concat())
    }

    fn image(&self, flags: &[&str]) -> Value {
        serde_json::from_str(self.export("image", flags).ok()).unwrap()
    }
}

/// Names in the Docker engine, which are removed when the test ends.
struct Tags(Vec<String>);

impl Drop for Tags {
    fn drop(&mut self) {
        Ran::of(Command::new("docker").arg("rmi").args(&self.0));
    }
}

fn docker(arguments: &[&str]) -> Ran {
    Ran::of(Command::new("docker").args(arguments))
}

fn in_image(image: &str, user: &str, script: &str) -> Ran {
    docker(&["run", "--rm", "--network=none", "--user", user, image, "bash", "-euc", script])
}

/// A program of uv or of the official harness, installed once.
fn consumer(name: &str) -> Command {
    static PROGRAMS: LazyLock<PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("consumers");
        let programs = folder.join("bin");
        if !programs.join("uv").exists() {
            Ran::of(Command::new("python3").args(["-m", "venv"]).arg(&folder)).ok();
            Ran::of(Command::new(programs.join("pip")).args(["install", "--quiet", "uv>=0.9,<1"])).ok();
        }
        let mut install = Command::new(programs.join("uv"));
        Ran::of(install.args(["pip", "install", "--quiet", "swebench==5.0.2", "--python"]).arg(&folder)).ok();
        programs
    });
    Command::new(PROGRAMS.join(name))
}
