//! Compiled parts, and what they need beside the index.

use serde_json::json;

use crate::support::{BACKENDS, Envbuild, Project};

/// The module `demo._c`, whose `ANSWER` comes from another file, and its test.
const EXTENSION: &str = r#"
    //- c.c
    #include <Python.h>
    int answer(void);
    static struct PyModuleDef def = {PyModuleDef_HEAD_INIT, "_c", NULL, -1, NULL};
    PyMODINIT_FUNC PyInit__c(void) {
        PyObject *module = PyModule_Create(&def);
        PyModule_AddIntConstant(module, "ANSWER", answer());
        return module;
    }
    //- answer.c
    int answer(void) { return 42; }
    //- demo/__init__.py
    //- tests/test_c.py
    from demo import _c
    def test_c():
        assert _c.__file__.startswith("/testbed/") and _c.ANSWER == 42
"#;

fn extension(day: &str, build: &str) -> Project {
    let project = Project::new(day, EXTENSION);
    project.commit(day, build);
    project
}

#[test]
fn a_meson_extension_finds_its_shared_library_in_the_checkout() {
    let build = r#"
        //- pyproject.toml
        build-system = { requires = ["meson-python"], build-backend = "mesonpy" }
        project = { name = "demo", version = "1" }
        //- meson.build
        project('demo', 'c')
        python = import('python').find_installation(pure: false)
        answer = shared_library('answer', 'answer.c', install: true)
        python.extension_module('_c', 'c.c', link_with: answer, subdir: 'demo', install: true)
        python.install_sources('demo/__init__.py', subdir: 'demo')
    "#;
    let record = Envbuild::sandbox().ready(&extension("2024-06-15", build), &["--python", "3.11"]);
    assert_eq!((&record["tests"]["passed"], &record["repairs"]), (&json!(1), &json!([])));
}

#[test]
fn a_build_that_downloads_gets_the_library_from_conda_and_the_plain_develop_command() {
    let build = r#"
        //- build.cfg.template
        [libs]
        #system_zlib = False
        //- answer.c
        #include <zlib.h>
        int answer(void) { return zlibVersion()[2] == '2' ? 42 : 0; }
        //- setup.py
        import configparser, setuptools, urllib.request
        from setuptools.command.develop import develop
        class WithScripts(develop):
            def run(self):
                develop.run(self)
                urllib.request.urlopen("https://files.example/widgets.js")
        options = configparser.ConfigParser()
        options.read("build.cfg")
        if not options.getboolean("libs", "system_zlib", fallback=False):
            urllib.request.urlopen("https://files.example/zlib-1.2.13.tar.gz")
        extension = setuptools.Extension("demo._c", ["c.c", "answer.c"], libraries=["z"])
        setuptools.setup(name="demo", packages=["demo"], ext_modules=[extension], cmdclass={"develop": WithScripts})
    "#;
    let record = Envbuild::sandbox().ready(&extension("2019-06-15", build), &["--python", "3.7"]);
    let rules: Vec<_> = record["repairs"].as_array().unwrap().iter().map(|repair| &repair["rule"]).collect();
    assert_eq!(rules, ["downloaded-library", "downloading-develop-command"]);
}

#[test]
fn old_c_that_reads_a_variable_after_its_block_works_as_it_did() {
    let build = r#"
        //- answer.c
        static volatile int count = 2;
        static int __attribute__((noinline)) sum(int *numbers) { return numbers[0] + numbers[1]; }
        int answer(void) {
            int *kept;
            { int numbers[8], i; for (i = 0; i < count; i++) numbers[i] = 21; kept = numbers; }
            return sum(kept);
        }
        //- setup.py
        from setuptools import Extension, setup
        setup(name="demo", packages=["demo"], ext_modules=[Extension("demo._c", ["c.c", "answer.c"])])
    "#;
    let record = Envbuild::sandbox().ready(&extension("2019-06-15", build), &["--python", "3.7"]);
    assert_eq!((&record["tests"]["passed"], &record["repairs"]), (&json!(1), &json!([])));
}

#[test]
fn a_cmake_project_gets_the_cmake_that_it_asks_for() {
    let build = r#"
        //- pyproject.toml
        build-system = { requires = ["scikit-build-core"], build-backend = "scikit_build_core.build" }
        project = { name = "demo", version = "1" }
        //- CMakeLists.txt
        cmake_minimum_required(VERSION 3.26)
        project(demo C)
        find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
        python_add_library(_c MODULE c.c answer.c WITH_SOABI)
        install(TARGETS _c DESTINATION demo)
    "#;
    let record = Envbuild::sandbox().ready(&extension("2024-06-15", build), &["--python", "3.11"]);
    assert_eq!((&record["tests"]["passed"], &record["repairs"]), (&json!(1), &json!([])));
}

#[test]
fn rust_is_built_from_the_crates_of_the_date() {
    let build = r#"
        //- pyproject.toml
        build-system = { requires = ["maturin>=1,<2"], build-backend = "maturin" }
        project = { name = "demo", version = "1" }
        tool.maturin = { module-name = "demo._c" }
        //- Cargo.toml
        package = { name = "demo", version = "1.0.0", edition = "2021" }
        lib = { name = "_c", crate-type = ["cdylib"] }
        dependencies.pyo3-ffi = { version = "0", features = ["extension-module"] }
        //- src/lib.rs
        use pyo3_ffi::*;
        #[no_mangle]
        pub unsafe extern "C" fn PyInit__c() -> *mut PyObject {
            let mut def: PyModuleDef = std::mem::zeroed();
            (def.m_base, def.m_name) = (PyModuleDef_HEAD_INIT, c"_c".as_ptr());
            let module = PyModule_Create(Box::leak(Box::new(def)));
            PyModule_AddIntConstant(module, c"ANSWER".as_ptr(), 42);
            module
        }
    "#;
    let envbuild = Envbuild::sandbox();
    let record = envbuild.ready(&extension("2024-06-15", build), &["--python", "3.11"]);
    assert_eq!(record["tests"]["passed"], 1);
    let locked = envbuild.shell(&record, "test ! -e target; grep -A1 'name = .pyo3-ffi' Cargo.lock");
    assert!(locked.ok().ends_with("\"0.21.2\""), "{locked:?}");
}

#[test]
fn c_that_setup_py_takes_for_granted_is_written_by_cython() {
    let build = r#"
        //- setup.py
        from setuptools import Extension, setup
        setup(name="demo", packages=["demo"], ext_modules=[Extension("demo._c", ["demo/_c.c"])])
        //- demo/_c.pyx
        ANSWER = 42
    "#;
    let record = Envbuild::sandbox().ready(&extension("2019-06-15", build), &["--python", "3.7"]);
    assert_eq!(record["tests"]["passed"], 1);
}

#[test]
fn a_build_that_downloads_is_told_by_its_address() {
    let build = r#"
        //- setup.py
        from urllib.request import urlopen
        from setuptools import Extension, setup
        urlopen("/".join(["https://files.example.invalid", "hull.tgz?token=hidden"]).strip())
        setup(name="demo", packages=["demo"], ext_modules=[Extension("demo._c", ["demo/c.c"])])
        //- demo/c.c
    "#;
    let record = Envbuild::sandbox().build(&extension("2019-06-15", build), &["--python", "3.7"]);
    let reason = record["reason"].as_str().unwrap();
    assert!(reason.starts_with("needs the internet for https://files.example.invalid/hull.tgz: "), "{reason}");
}

#[test]
fn what_does_not_build_comes_from_conda_if_the_project_took_it_there() {
    let files = r#"
        //- environment.yml
        dependencies: [python=3.11, bsddb3]
        //- test_db.py
        import bsddb3
        def test_db():
            assert bsddb3.db.version()
    "#;
    let record = Envbuild::sandbox().ready(&Project::new("2024-06-15", files), &[]);
    assert_eq!(record["repairs"][0]["edit"], json!({"conda": ["bsddb3<=6.2.9"]}));
    assert!(record["packages"]["bsddb3"].is_string(), "{record:#}");
}

#[test]
fn a_database_answers_under_its_name_in_ci() {
    let files = r#"
        //- .github/workflows/ci.yml
        on: push
        jobs:
          test:
            runs-on: ubuntu-latest
            container: python:3.11
            services:
              db:
                image: postgres:14
                env: {POSTGRES_USER: ann, POSTGRES_PASSWORD: sesame, POSTGRES_DB: shop}
            env:
              DATABASE_URL: postgresql://ann:sesame@db:5432/shop
            steps:
              - run: pip install pytest psycopg2-binary
              - run: pytest
        //- test_db.py
        import os, psycopg2
        def test_db():
            cursor = psycopg2.connect(os.environ["DATABASE_URL"]).cursor()
            cursor.execute("select user, current_database()")
            assert cursor.fetchone() == ("ann", "shop")
    "#;
    let project = Project::new("2023-06-15", files);
    for envbuild in BACKENDS.map(Envbuild::on) {
        let record = envbuild.ready(&project, &[]);
        assert_eq!(record["tests"]["passed"], 1);
        assert_eq!(envbuild.shell(&record, "psql -Atc 'select user' $DATABASE_URL").ok(), "ann");
    }
}
