//! Each kind of bad input gets its exit code, its cause and a next step.

use std::net::TcpListener;

use tempfile::TempDir;

use crate::support::{Envbuild, Project, Ran};

#[test]
fn repositories_that_cannot_be_read() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    envbuild.run(&["/no/such/folder"]).refused(2, "no such path");
    envbuild.run(&[TempDir::new().unwrap().path().to_str().unwrap()]).refused(2, "not in a git repository");
    envbuild.run(&[project.path(), "deadbeef"]).refused(2, "deadbeef");
    envbuild.run(&[Project::new("2020-01-01", "//- main.c\nint main() {}").path()]).refused(2, "no Python");
    envbuild.run(&["show", "ffffffffffff"]).refused(2, "no environment");
}

#[test]
fn clones_that_lack_the_commit_or_its_files() {
    let (envbuild, project, clones) = (Envbuild::sandbox(), Project::greeter(), TempDir::new().unwrap());
    let old = project.git(&["rev-parse", "HEAD"]);
    project.commit("2019-06-16", "//- setup.py\nfrom setuptools import setup\nsetup()");
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    for (option, cause) in [("--depth=1", "shallow"), ("--filter=blob:none", "lacks the content of setup.py")] {
        let clone = format!("{}/{}", clones.path().display(), option.len());
        project.git(&["clone", "-q", option, &format!("file://{}", project.path()), &clone]);
        envbuild.run(&[&clone, &old]).refused(2, cause);
    }
}

#[test]
fn a_clone_that_lacks_only_a_large_data_file_builds_and_says_so() {
    let (envbuild, project, clones) = (Envbuild::sandbox(), Project::greeter(), TempDir::new().unwrap());
    project.commit("2019-06-16", &format!("//- README\n//- docs/film.gif\n{}", "frame ".repeat(10_000)));
    project.git(&["config", "uploadpack.allowFilter", "true"]);
    let clone = clones.path().to_str().unwrap();
    project.git(&["clone", "-q", "--bare", "--filter=blob:limit=20k", &format!("file://{}", project.path()), clone]);
    let record = envbuild.run(&[clone, "--json"]).json();
    assert_eq!(record["status"], "ready");
    assert!(record["notes"][0].as_str().unwrap().ends_with("docs/film.gif"), "{record:#}");
    assert_eq!(envbuild.shell(&record, "git status --porcelain -uno; ls docs").ok(), "");
}

#[test]
fn an_engine_or_index_that_does_not_answer_leaves_the_store_sound() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let socket = format!("unix://{}/no.sock", project.path());
    Ran::of(Envbuild::on("docker").command(&[project.path()]).env("DOCKER_HOST", socket)).refused(3, "Docker");

    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let ran = envbuild.run(&[project.path(), "--index-url", &format!("http://me:hunter2@{closed}/simple"), "--json"]);
    ran.refused(3, &closed.to_string());
    assert_eq!(ran.json()["status"], "error");
    assert!(!format!("{ran:?}").contains("hunter2"));
    envbuild.ready(&project, &[]);
}
