//! Plans that fail at first, and what mends them.

use serde_json::{Value, json};

use crate::support::{BACKENDS, Envbuild, Project};

fn rules(record: &Value) -> Vec<&str> {
    record["repairs"].as_array().unwrap().iter().map(|repair| repair["rule"].as_str().unwrap()).collect()
}

#[test]
fn an_import_that_only_a_run_shows_is_repaired_and_remembered() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let commit =
        project.commit("2019-06-15", "//- tests/test_late.py\ndef test_late():\n    __import__('date' + 'util')");
    let record = envbuild.ready(&project, &[]);
    assert_eq!(record["packages"]["python-dateutil"], "2.8.0");
    assert!(record["repairs"][0]["line"].as_str().unwrap().contains("No module named 'dateutil'"), "{record:#}");

    // The commit's own entry is withheld, and the next commit sees it.
    assert_eq!(envbuild.ready(&project, &["--fresh"])["ledger"], Value::Null);
    project.commit("2019-06-16", "");
    assert!(envbuild.ready(&project, &[])["ledger"].is_string());
    assert_eq!(envbuild.ready(&project, &["--no-ledger"])["ledger"], Value::Null);
    let root = project.git(&["rev-list", "--max-parents=0", "HEAD"]);
    assert!(envbuild.store.join(format!("ledger/{root}/{commit}.json")).exists());
}

#[test]
fn a_warning_of_the_compiler_is_met_as_under_pip_and_never_silenced() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::strict());
    // The commit before lets the warning pass, and its run has compiled the module.
    assert_eq!(rules(&envbuild.ready(&project, &["HEAD~1"])), [""; 0]);
    let record = envbuild.ready(&project, &[]);
    assert_eq!((rules(&record), &record["python"]["chosen"]), (vec!["compile-warning"], &json!("3.7")));
    assert_eq!(envbuild.ready(&project, &["--fresh"])["lock"], record["lock"]);
    envbuild.run(&["test", record["id"].as_str().unwrap()]).ok();
}

#[test]
fn a_missing_header_brings_its_debian_package() {
    let files = r#"
        //- setup.py
        from setuptools import Extension, setup
        setup(name="y", version="1", ext_modules=[Extension("y", ["y.c"], libraries=["yaml"])])
        //- y.c
        #include <Python.h>
        #include <yaml.h>
        static struct PyModuleDef def = {PyModuleDef_HEAD_INIT, "y", NULL, -1, NULL};
        PyMODINIT_FUNC PyInit_y(void) { return yaml_get_version_string() ? PyModule_Create(&def) : NULL; }
        //- test_y.py
        import y
        def test_y():
            assert y.__file__.startswith("/testbed/")
    "#;
    let record = Envbuild::sandbox().ready(&Project::new("2019-06-15", files), &["--python", "3.7"]);
    assert_eq!(record["repairs"][0]["edit"], json!({"system": ["libyaml-dev"]}));
}

#[test]
fn a_service_of_the_ci_answers_probes_and_commands() {
    let project = Project::greeter();
    let files = r#"
        //- .travis.yml
        language: python
        python: "3.7"
        services: [redis-server]
        install: pip install . pytest redis
        script: pytest
        //- tests/test_redis.py
        import redis
        def test_ping():
            assert redis.Redis().execute_command("DEBUG", "SLEEP", 0)
    "#;
    project.commit("2019-06-15", files);
    for envbuild in BACKENDS.map(Envbuild::on) {
        let record = envbuild.ready(&project, &[]);
        assert_eq!((rules(&record), &record["tests"]["passed"]), (vec![], &json!(3)));
        assert_eq!(envbuild.shell(&record, "redis-cli ping").ok(), "PONG");
    }
}

#[test]
fn the_internet_is_counted_apart_and_changes_no_package() {
    let project = Project::greeter();
    let files = r#"
        //- tests/test_web.py
        import socket
        def test_outright():
            socket.gethostbyname("example.invalid")
        def test_swallowed():
            try:
                found = socket.getaddrinfo("example.org", 80)
            except OSError:
                found = None
            assert found
    "#;
    project.commit("2020-06-15", files);
    let record = Envbuild::sandbox().ready(&project, &["--python", "3.8"]);
    assert_eq!(
        (&record["tests"]["network"], &record["tests"]["failed"], rules(&record)),
        (&json!(2), &json!(0), vec![])
    );
}

#[test]
fn a_dependency_that_the_index_lacks_is_the_verdict() {
    let project = Project::greeter();
    let setup = "//- setup.py\nfrom setuptools import setup\nsetup(name='greeter', py_modules=['greeter'], install_requires=['envbuild-no-such-thing'])";
    project.commit("2019-06-15", setup);
    let record = Envbuild::sandbox().build(&project, &[]);
    assert_eq!(
        (&record["status"], &record["cause"]),
        (&json!("failed"), &json!("a dependency is gone from the index"))
    );
}

#[test]
fn an_interpreter_that_crashes_is_no_better_than_one_that_says_why() {
    let files = "
        //- greeter.py
        import os, sys
        if sys.version_info < (3, 7):
            os.kill(os.getpid(), 11)
        raise ValueError('no greeting')
    ";
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    project.commit("2019-06-15", files);
    let record = envbuild.build(&project, &[]);
    assert!(envbuild.run(&["logs", record["id"].as_str().unwrap()]).ok().contains("SIGSEGV"));
    assert!(record["reason"].as_str().unwrap().contains("no greeting"), "{record:#}");
}

#[test]
fn a_failed_build_still_says_what_its_checkout_lacks() {
    let project = Project::greeter();
    std::fs::create_dir(format!("{}/vendor", project.path())).unwrap();
    project.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},vendor", "1".repeat(40))]);
    let files = r#"
        //- .gitmodules
        [submodule "vendor"]
        path = vendor
        url = ../vendor.git
        //- setup.py
        __import__("setuptools").setup(name="greeter", install_requires=["envbuild-no-such-thing"])
    "#;
    project.commit("2019-06-15", files);
    let record = Envbuild::sandbox().build(&project, &["--python", "3.7"]);
    assert_eq!(record["status"], "failed");
    assert!(record["notes"].to_string().contains("the submodule vendor is empty"), "{record:#}");
}
