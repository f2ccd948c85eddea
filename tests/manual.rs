//! The commands that the manual shows.

use std::path::Path;
use std::process::Command;

use crate::support::{Envbuild, Project, Ran};

#[test]
fn the_pages_that_use_the_example_run_as_written() {
    let (envbuild, program) = (Envbuild::sandbox(), Path::new(env!("CARGO_BIN_EXE_envbuild")));
    for page in [include_str!("../docs/revive.md"), include_str!("../docs/agents.md")] {
        let script: String = page.split("```sh\n").skip(1).filter_map(|block| block.split("```").next()).collect();
        assert!(script.contains("envbuild greeter"));
        let (project, folder) = (Project::greeter(), tempfile::tempdir().unwrap());
        std::os::unix::fs::symlink(project.path(), folder.path().join("greeter")).unwrap();
        let path = format!("{}:{}", program.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("bash");
        shell.args(["-euo", "pipefail", "-c", &script]).current_dir(folder.path()).env("PATH", path);
        Ran::of(shell.env("ENVBUILD_STORE", &envbuild.store).env("ENVBUILD_BACKEND", envbuild.backend)).ok();
    }
}
