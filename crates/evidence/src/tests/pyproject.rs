use super::*;
use crate::packaging::ranges::python_range;

#[test]
fn standard_tables_with_groups_that_include_each_other() {
    let found = package(
        r#"
        //- pyproject.toml
        [build-system]
        requires = ["hatchling", "hatch-vcs"]
        build-backend = "hatchling.build"
        [project]
        name = "My.Thing"
        dependencies = [
          "six",
          "forked[fast]",
        ]
        [dependency-groups]
        test = ["pytest", { include-group = "dev" }]
        dev = ["ruff", { include-group = "Test" }]
        [tool.uv.sources]
        forked = { git = "https://me:secret@example.org/forked", tag = "v1" }
        //- src/my_thing/__init__.py
        "#,
    );
    assert!(found.buildable && found.version_from_git);
    assert_eq!(values(&found.requires), ["six", "forked[fast] @ git+https://example.org/forked@v1"]);
    assert_eq!(places(&found.requires), ["pyproject.toml:7", "pyproject.toml:8"]);
    assert_eq!(group(&found, "dev"), ["ruff", "pytest"]);
    assert_eq!([found.import_roots, found.modules], [["src"], ["my_thing"]]);
}

#[test]
fn poetry_ranges_extras_and_groups() {
    let found = package(
        r#"
        //- pyproject.toml
        [tool.poetry]
        name = "thing"
        [tool.poetry.dependencies]
        python = "^3.8"
        caret = "^0.2.3"
        tilde = { version = "~1.2", extras = ["x"] }
        exact = "1.5"
        split = [{ version = "<2", python = "<3.9" }, { version = ">= 2 < 3", python = ">=3.9" }]
        spare = { version = "*", optional = true }
        [tool.poetry.extras]
        more = ["Spare"]
        [tool.poetry.group.test.dependencies]
        pytest = "^6 || ^7.1"
        //- thing.py
        "#,
    );
    assert_eq!(
        on(Minor(3, 9), &found.requires),
        ["caret>=0.2.3,<0.3", "tilde[x]>=1.2,<1.3", "exact==1.5", "split>=2,<3"]
    );
    assert_eq!(extra(&found, "more"), ["spare"]);
    assert_eq!(group(&found, "test"), ["pytest>=6,<8"]);
    assert!(found.buildable);
}

#[test]
fn alternatives_of_interpreters_keep_their_holes() {
    let range = python_range("~2.7 || ^3.5").unwrap();
    let admitted = [Minor(2, 7), Minor(3, 4), Minor(3, 5), Minor(3, 12)].map(|python| range.admits(python));
    assert_eq!(admitted, [true, false, true, true]);
}

#[test]
fn old_flit_and_pdm() {
    let found = package(
        r#"
        //- pyproject.toml
        [tool.flit.metadata]
        module = "thing"
        requires = ["six"]
        [tool.flit.metadata.requires-extra]
        test = ["pytest"]
        [tool.pdm.dev-dependencies]
        lint = ["ruff"]
        "#,
    );
    assert_eq!(
        [values(&found.requires), extra(&found, "test"), group(&found, "lint")],
        [["six"], ["pytest"], ["ruff"]]
    );
}

#[test]
fn an_application_only_lists_dependencies() {
    for listing in ["[tool.poetry]\nname = 'site'", "[project]\nname = 'site'"] {
        assert!(!package(&format!("//- pyproject.toml\n{listing}\n//- a/__init__.py\n//- b/__init__.py")).buildable);
    }
    assert!(evidence("//- pyproject.toml\n[tool.black]\n//- a.py").packages.is_empty());
    let found = package("//- Pipfile\n[packages]\nsix = '*'\n[dev-packages]\npytest = {version = '>=3'}");
    assert_eq!([values(&found.requires), group(&found, "dev")], [["six"], ["pytest>=3"]]);
}

#[test]
fn the_main_package_of_a_workspace_is_the_most_tested() {
    let found = evidence(
        r#"
        //- pyproject.toml
        [project]
        name = "workspace"
        [tool.uv.workspace]
        members = ["libs/*"]
        //- libs/a/pyproject.toml
        project.name = "a"
        //- libs/b/pyproject.toml
        project.name = "b"
        //- libs/b/tests/test_b.py
        //- libs/b/tests/data/setup.py
        setup(name="fixture")
        //- examples/demo/setup.py
        setup(name="demo")
        "#,
    );
    let dirs: Vec<_> = found.packages.iter().map(|package| package.dir.as_str()).collect();
    assert_eq!(dirs, ["libs/b", "", "libs/a"]);
}

#[test]
fn without_packaging_the_tests_tell_the_import_roots() {
    let found = evidence("//- backend/app/__init__.py\n//- backend/tests/test_app.py\nimport app, yaml");
    assert!(!found.packages[0].buildable);
    assert_eq!(found.packages[0].import_roots, ["backend"]);
    assert_eq!(found.code.imports.len(), 1);
}

#[test]
fn pytest_is_configured_by_the_first_file_that_does() {
    let config = evidence(
        "
        //- tox.ini
        [pytest]
        minversion = 3.10
        addopts = -k 'a and b' --ds=site.settings
        filterwarnings =
            ignore:two words:Warning
        //- setup.cfg
        [tool:pytest]
        addopts = --cov
        [nosetests]
        ",
    )
    .test_config;
    assert_eq!(config.pytest_options["addopts"].value, ["-k", "a and b", "--ds=site.settings"]);
    assert_eq!(config.pytest_options["filterwarnings"].value, ["ignore:two words:Warning"]);
    assert_eq!(config.pytest_minversion.unwrap().value.as_str(), "3.10");
    assert_eq!(config.django_settings.unwrap().value, "site.settings");
    assert_eq!(config.nose.unwrap().to_string(), "setup.cfg:3");
}
