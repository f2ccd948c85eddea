//! Projects and dependencies that are built from source.

use serde_json::json;

use crate::support::{BACKENDS, Envbuild, Project};

#[test]
fn a_distutils_project_of_2013_gets_python_2_and_source_releases() {
    let project = Project::new(
        "2013-03-01",
        r#"
        //- setup.py
        from distribute_setup import use_setuptools
        use_setuptools()
        from distutils.core import setup
        setup(name="old", version="0.1", packages=["old"])
        //- distribute_setup.py
        def use_setuptools():
            raise SystemExit("this would download")
        //- old/__init__.py
        def shout():
            print "hey"
        //- tests/test_old.py
        import mock, old
        def test_shout():
            assert old.shout() is None
        def test_a_neighbour_imports_while_tests_run():
            import neighbour
        //- tests/neighbour.py
        //- .travis.yml
        language: python
        python: ["2.6", "2.7"]
        install: pip install nose mock
        script: nosetests
        "#,
    );
    let record = Envbuild::sandbox().ready(&project, &[]);
    assert_eq!(record["python"]["chosen"], "2.7");
    assert_eq!((&record["packages"]["nose"], &record["packages"]["mock"]), (&json!("1.2.1"), &json!("1.0.1")));
}

#[test]
fn an_old_editable_install_has_its_entry_points_once() {
    let project = Project::greeter();
    let files = r#"
        //- setup.py
        from setuptools import setup
        setup(name="greeter", py_modules=["greeter"], install_requires=["six"], entry_points={"greetings": ["a = greeter:greet"]})
    "#;
    project.commit("2019-06-15", files);
    let envbuild = Envbuild::sandbox();
    let script = "python -c \"import importlib_metadata as m; print(len(m.entry_points()['greetings']))\"";
    assert_eq!(envbuild.shell(&envbuild.ready(&project, &[]), &format!("cd /; {script}")).ok(), "1");
}

const EXTENSION: &str = r#"
    //- setup.py
    from setuptools import Extension, setup
    setup(name="fast", version="1", packages=["fast"], ext_modules=[Extension("fast._c", ["fast/c.c"])])
    //- fast/__init__.py
    from ._c import VALUE
    //- fast/value.h
    #define VALUE_OF_C 1
    //- fast/c.c
    #include <Python.h>
    #include "value.h"
    static struct PyModuleDef def = {PyModuleDef_HEAD_INIT, "_c", NULL, -1, NULL};
    PyMODINIT_FUNC PyInit__c(void) {
        PyObject *module = PyModule_Create(&def);
        PyModule_AddIntConstant(module, "VALUE", VALUE_OF_C);
        return module;
    }
    //- tests/test_fast.py
    import fast
    def test_value():
        assert fast.VALUE > 0
"#;

#[test]
fn a_build_is_reused_until_a_file_that_it_read_changes() {
    for envbuild in BACKENDS.map(Envbuild::on) {
        let project = Project::new("2019-06-15", EXTENSION);
        let build = || {
            let record = envbuild.ready(&project, &["--python", "3.7"]);
            let value = envbuild.shell(&record, "python -c 'import fast; print(fast.VALUE)'").ok().to_owned();
            (value, record["stages"].get("build").is_some())
        };
        assert_eq!(build(), ("1".to_owned(), true));
        project.commit("2019-06-15", "//- fast/__init__.py\nfrom ._c import VALUE\nVALUE += 10");
        assert_eq!(build(), ("11".to_owned(), false));
        project.commit("2019-06-15", "//- fast/value.h\n#define VALUE_OF_C 2");
        assert_eq!(build(), ("12".to_owned(), true));
    }
}

#[test]
fn bytecode_of_a_later_commit_never_reaches_an_earlier_one() {
    let (envbuild, project) = (Envbuild::sandbox(), Project::greeter());
    let version =
        |word: &str| format!("//- greeter.py\nWORD = '{word}'\ndef greet(name):\n    return 'Hello, %s' % name");
    let earlier = project.commit("2019-06-15", &version("before"));
    project.commit("2019-06-15", &version("future"));
    envbuild.ready(&project, &[]);
    let record = envbuild.ready(&project, &[&earlier]);
    assert_eq!(envbuild.shell(&record, "grep -l before __pycache__/*").ok(), "__pycache__/greeter.cpython-37.pyc");
    assert_eq!(envbuild.shell(&record, "grep -r future __pycache__ tests").code, 1);
}

#[test]
fn a_build_gets_the_tools_that_it_asks_for_and_cannot_edit_tracked_files() {
    let project = Project::new(
        "2019-06-15",
        r#"
        //- setup.py
        from setuptools import setup
        open("tagged.py", "w").write("raise SystemExit")
        setup(name="tagged", py_modules=["tagged"], use_scm_version=True, setup_requires=["_".join(["setuptools", "scm"])[::-1][::-1]])
        //- tagged.py
        VALUE = 1
        //- test_tagged.py
        import tagged
        def test_value():
            assert tagged.VALUE == 1
        "#,
    );
    project.git(&["tag", "v2.5.0"]);
    let record = Envbuild::sandbox().ready(&project, &["--python", "3.7"]);
    assert!(record["packages"]["tagged"].as_str().unwrap().starts_with("2.5."), "{record:#}");
    assert!(record["packages"].get("setuptools-scm").is_none());
}

#[test]
fn modern_backends_and_projects_with_no_packaging() {
    let backends = [
        ("hatchling", "hatchling.build"),
        ("flit_core", "flit_core.buildapi"),
        ("setuptools", "setuptools.build_meta"),
    ];
    let code = "//- src/modern/__init__.py\nimport idna\n//- tests/test_it.py\nimport modern\ndef test_it():\n    assert modern.idna";
    let packaged = backends.map(|(requires, backend)| {
        format!(
            "//- pyproject.toml\n[build-system]\nrequires = ['{requires}']\nbuild-backend = '{backend}'\n\
             [project]\nname = 'modern'\nversion = '1'\ndescription = 'x'\ndependencies = ['idna']\n{code}"
        )
    });
    for files in packaged.into_iter().chain([format!("//- requirements.txt\nidna\n{code}")]) {
        let record = Envbuild::sandbox().ready(&Project::new("2024-06-01", &files), &["--python", "3.12"]);
        assert_eq!(record["packages"]["idna"], "3.7");
    }
}

#[test]
fn a_git_dependency_is_taken_as_it_stood_on_the_date() {
    let setup = |version| {
        format!(
            "//- setup.py\nfrom setuptools import setup\nsetup(name='lib', version='{version}', py_modules=['lib'])\n//- lib.py\n"
        )
    };
    let library = Project::new("2019-01-01", &setup("1.0"));
    library.commit("2020-01-01", &setup("2.0"));
    let mirror = format!("{}/../{{name}}-of-{}", library.path(), std::process::id());
    let link = mirror.replace("{name}", "lib-py");
    std::os::unix::fs::symlink(library.path(), &link).unwrap();
    // The second names no distribution, and the line after it must not bring one from the index.
    let records =
        ["git+https://github.com/some/lib-py.git#egg=lib", "https://github.com/some/lib-py/archive/main.zip\nlib"].map(
            |lines| {
                let files = format!(
                    "//- requirements.txt\n{lines}\n//- test_lib.py\nimport lib\ndef test_lib():\n    assert lib"
                );
                Envbuild::sandbox()
                    .ready(&Project::new("2019-06-15", &files), &["--python", "3.7", "--mirror", &mirror])
            },
        );
    std::fs::remove_file(link).unwrap();
    for record in records {
        assert_eq!((&record["packages"]["lib"], &record["repairs"]), (&json!("1.0"), &json!([])), "{record:#}");
    }
}

#[test]
fn what_earlier_runs_imported_is_compiled_beside_the_next() {
    let modules = |text: &str| (0..9).map(|n| format!("//- m{n}.py\n{text}\n")).collect::<String>();
    let imports = "//- conftest.py\nimport m0, m1, m2, m3, m4, m5, m6, m7, m8";
    let waits = r"//- m0.py
DIGIT = '\d'
//- conftest.py
import glob, time
for _ in range(600):
    time.sleep(0 if glob.glob('__pycache__/m8.*.pyc') else 0.1)
assert glob.glob('__pycache__/m8.*.pyc') and not glob.glob('__pycache__/m0.*')";
    for envbuild in BACKENDS.map(Envbuild::on) {
        let project = Project::greeter();
        project.commit("2019-06-15", &(modules("a = 1") + imports));
        envbuild.ready(&project, &[]);
        project.commit("2019-06-15", &modules("a = 2"));
        project.commit("2019-06-15", waits);
        assert_eq!(envbuild.ready(&project, &[])["repairs"].as_array().unwrap().len(), 0);
    }
}
