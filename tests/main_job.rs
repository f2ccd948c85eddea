//! From a commit to a proven environment, and work in it.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::support::{BACKENDS, Envbuild, Project};

#[test]
fn a_project_gets_the_interpreter_and_packages_of_its_day_on_both_executors() {
    let project = Project::greeter();
    let records = BACKENDS.map(|backend| Envbuild::on(backend).ready(&project, &[]));
    for (record, backend) in records.iter().zip(BACKENDS) {
        assert_eq!(record["backend"], backend);
        assert_eq!(record["python"]["bracket"], json!(["2.7", "3.6", "3.7"]));
        assert_eq!(record["python"]["chosen"], "3.7");
        assert_eq!(record["packages"]["six"], "1.12.0");
        assert_eq!(record["packages"]["pytest"], "4.6.3");
        assert_eq!(record["tests"]["passed"], 2);
        assert_eq!(record["repairs"], json!([]));
    }
    assert_eq!(records[0]["lock"], records[1]["lock"]);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn the_time_zones_are_those_of_the_date() {
    // Mexico gave up summer time in October 2022.
    let (project, offset) = (Project::greeter(), "TZ=America/Mexico_City date -d 2024-07-01 +%z");
    for (backend, (day, expected)) in BACKENDS.into_iter().zip([("2019-06-15", "-0500"), ("2023-01-01", "-0600")]) {
        let envbuild = Envbuild::on(backend);
        let record = envbuild.ready(&project, &["--as-of", day, "--python", "3.7"]);
        assert_eq!(envbuild.shell(&record, offset).ok().trim(), expected);
        // dateutil reads only the first part of a file, whose count of transitions stands here.
        let transitions = envbuild.shell(&record, "od -An -tu1 -j35 -N1 /usr/share/zoneinfo/America/Mexico_City");
        assert_ne!(transitions.ok().trim(), "0");
    }
}

#[test]
fn asking_again_gives_the_same_record_and_probing_again_adds_one() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let (first, again) = (envbuild.ready(&project, &[]), envbuild.ready(&project, &[]));
    assert_eq!(first["built_at"], again["built_at"]);
    let fresh = envbuild.ready(&project, &["--fresh"]);
    assert_eq!(first["id"], fresh["id"]);
    assert_ne!(first["built_at"], fresh["built_at"]);
    let folder = envbuild.store.join("records").join(first["id"].as_str().unwrap());
    assert!(folder.join("1.json").exists() && folder.join("2.json").exists());
}

#[test]
fn a_lock_replays_and_its_hashes_are_checked() {
    let (envbuild, project, folder) = (Envbuild::sandbox(), Project::greeter(), TempDir::new().unwrap());
    let path = folder.path().join("greeter.lock");
    let lock = path.to_str().unwrap();
    let locked = envbuild.run(&["lock", project.path(), "--as-of", "2018-09-01", "--out", lock, "--json"]).json();
    let text = fs::read_to_string(lock).unwrap();
    assert!(text.contains("six-1.11.0-py2.py3-none-any.whl") && !text.contains("://"), "{text}");

    fs::write(lock, format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    let replayed = envbuild.ready(&project, &["--lock", lock]);
    assert_eq!((&replayed["id"], &replayed["packages"]), (&locked["id"], &locked["packages"]));

    let hash = &text.split("six-1.11.0-py2.py3-none-any.whl\"\nsha256 = \"").nth(1).unwrap()[..64];
    fs::write(lock, text.replace(hash, &"0".repeat(64))).unwrap();
    assert_ne!(envbuild.build(&project, &["--lock", lock])["status"], "ready");

    fs::write(lock, text.replacen("format = 1", "format = 99", 1)).unwrap();
    envbuild.run(&[project.path(), "--lock", lock]).refused(2, "format 99");
    fs::write(lock, &text).unwrap();
    project.commit("2019-06-16", "");
    envbuild.run(&[project.path(), "--lock", lock]).refused(2, "the lock is that of commit");
}

#[test]
fn commands_run_in_a_throwaway_copy_with_no_future() {
    let project = Project::greeter();
    let commit = project.git(&["rev-parse", "HEAD"]);
    let future = project.commit("2019-07-01", "//- fix.py\nanswer = 42");
    for envbuild in BACKENDS.map(Envbuild::on) {
        let record = envbuild.ready(&project, &[&commit]);
        let seen =
            envbuild.shell(&record, "pwd; git rev-parse HEAD; git status --porcelain -uno; git remote; which python");
        assert_eq!(seen.ok(), format!("/testbed\n{commit}\n/opt/miniconda3/envs/testbed/bin/python"));
        assert_ne!(envbuild.shell(&record, &format!("git cat-file -e {future}")).code, 0);
        assert_ne!(envbuild.shell(&record, "id -u").ok(), "0");

        let ran = envbuild.shell(&record, "echo broken > greeter.py; echo out; echo err >&2; exit 7");
        assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (7, "out\n", "err\n"));
        assert_eq!(
            envbuild.shell(&record, "cd /; python -c 'import greeter; print(greeter.__file__)'").ok(),
            "/testbed/greeter.py"
        );
    }
}

#[test]
fn tests_run_by_id_and_in_a_tree_whose_edits_last() {
    for envbuild in BACKENDS.map(Envbuild::on) {
        let project = Project::greeter();
        let record = envbuild.ready(&project, &[]);
        let id = &record["id"].as_str().unwrap()[..8];
        let one = envbuild.run(&["test", id, "tests/test_greeter.py::test_name", "--json"]);
        assert_eq!((one.code, &one.json()["tests"]["passed"]), (0, &json!(1)));
        assert_eq!(envbuild.run(&["test", id, "tests/test_greeter.py::test_nothing"]).code, 1);

        envbuild.run(&["run", id, "--tree", project.path(), "--", "sed", "-i", "s/Hello/Bye/", "greeter.py"]).ok();
        assert_eq!(project.git(&["diff", "--name-only"]), "greeter.py");
        let report = format!("{}/report.xml", project.path());
        let edited = envbuild.run(&["test", id, "--tree", project.path(), "--json", "--junit", &report]);
        assert_eq!((edited.code, &edited.json()["tests"]["failed"]), (1, &json!(2)));
        assert!(fs::read_to_string(report).unwrap().contains("<failure"));
        envbuild.run(&["test", id]).ok();
    }
}

#[test]
fn a_record_explains_itself() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let summary = envbuild.run(&[project.path()]);
    let id = summary.ok().rsplit(' ').next().unwrap();
    assert!(summary.stdout.starts_with("ready: ") && summary.stdout.contains("2 collected; 2 passed"), "{summary:?}");
    assert!(envbuild.run(&["show", id]).ok().contains("six 1.12.0"));
    assert!(envbuild.run(&["logs", id]).ok().contains("2 passed"));
    assert!(envbuild.run(&["list"]).ok().contains(id));
    let why = envbuild.run(&["why", id, "Pluggy", "--json"]).json();
    assert_eq!(why["chains"][0]["through"], json!(["pytest", "pluggy"]));
    assert!(envbuild.run(&["why", id, "six"]).ok().contains("the project greeter"));
    envbuild.run(&["why", id, "numpy"]).refused(2, "no package `numpy`");
}

#[test]
fn a_failed_assertion_leaves_the_status_alone_and_a_missing_module_does_not() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    project.commit("2019-06-15", "//- tests/test_bug.py\ndef test_bug():\n    assert 1 == 2");
    assert_eq!(envbuild.ready(&project, &[])["tests"]["failed"], 1);

    project.commit("2019-06-15", "//- tests/test_gone.py\nfrom greeter import no_such_name");
    let ran = envbuild.run(&[project.path(), "--json", "--python", "3.7"]);
    let record = ran.json();
    assert_eq!((ran.code, &record["status"], &record["probes"]["collects"]), (1, &json!("degraded"), &json!(false)));
    assert!(record["reason"].as_str().unwrap().contains("no_such_name"), "{record:#}");
}
