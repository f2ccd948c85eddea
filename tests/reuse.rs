//! What the store or a lock remembers gives the answer that a first run would give.

use serde_json::json;

use crate::support::{Envbuild, Project};

#[test]
fn a_new_tag_gives_a_new_version() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let files = r#"
        //- setup.py
        import subprocess, setuptools
        tags = subprocess.check_output(["git", "tag"]).split()
        setuptools.setup(name="greeter", version=str(len(tags)), py_modules=["greeter"], install_requires=["six"])
    "#;
    project.commit("2019-06-15", files);
    assert_eq!(envbuild.ready(&project, &[])["packages"]["greeter"], "0");
    project.git(&["tag", "v1"]);
    assert_eq!(envbuild.ready(&project, &[])["packages"]["greeter"], "1");
}

#[test]
fn a_higher_limit_is_a_new_question() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let test = "//- tests/test_hog.py\nimport time\ndef test_hog():\n    hoard = b'x' * (300 << 20)\n    time.sleep(2)";
    project.commit("2019-06-15", test);
    let record = envbuild.build(&project, &["--memory", "200"]);
    assert_eq!((&record["cause"], &record["repairs"]), (&json!("a limit was reached"), &json!([])));
    envbuild.ready(&project, &[]);
}

#[test]
fn a_lock_with_an_overridden_requirement_replays_as_ready() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let setup = "//- setup.py\nfrom setuptools import setup\n\
                 setup(name='greeter', py_modules=['greeter'], install_requires=['six', 'idna==2.6', 'requests==2.18.1'])";
    project.commit("2019-06-15", setup);
    let lock = format!("{}/.git/envbuild.lock", project.path());
    let first = envbuild.run(&["--json", "lock", project.path(), "--out", &lock]).json();
    assert!(first["status"] == "ready" && first["repairs"][0]["edit"].get("override").is_some(), "{first:#}");
    assert_eq!(envbuild.ready(&project, &["--lock", &lock])["id"], first["id"]);
}

#[test]
fn what_one_commits_build_asked_for_is_not_in_anothers_lock() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let files = r#"
        //- setup.py
        import setuptools
        tools = open("tools.txt").read().split()
        setuptools.setup(name="greeter", py_modules=["greeter"], install_requires=["six"], setup_requires=tools)
        //- tools.txt
        idna
    "#;
    let lock = format!("{}/.git/envbuild.lock", project.path());
    let locks_idna = |files| {
        project.commit("2019-06-15", files);
        envbuild.run(&["lock", project.path(), "--out", &lock]).ok();
        std::fs::read_to_string(&lock).unwrap().contains("idna")
    };
    assert!(locks_idna(files));
    assert!(!locks_idna("//- tools.txt\nsix"));
}
