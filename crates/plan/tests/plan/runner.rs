use envbuild_model::plan::Runner;
use envbuild_plan::command_line;

use crate::{plan, wants};

const SUITE: &str = "
//- setup.py
from setuptools import setup
setup(name='demo', packages=['demo'], test_suite='tests', tests_require=['mock'])
//- demo/__init__.py
//- tests/__init__.py
//- tests/a/test_one.py
//- tests/b/test_two.py
//- tests/b/test_three.py
";

/// What becomes of a command that tox runs.
fn after(command: &str) -> String {
    command_line(&plan("2020-01-01", &format!("{SUITE}//- tox.ini\n[testenv]\ncommands = {command}")).setup.tests)
}

#[test]
fn options_that_report_or_parallelise_are_dropped() {
    assert_eq!(after("python -m pytest -xvs -n 4 --cov demo --junitxml=a.xml -ra tests/"), "pytest tests");
    assert_eq!(after("nosetests -v --with-coverage --cover-package demo tests"), "nosetests tests");
    assert_eq!(after("python -Wd -m unittest discover -v tests"), "python -m unittest -s tests");
}

#[test]
fn options_that_select_or_configure_are_kept() {
    let command = "pytest -m 'not slow' -W error --backend fast --ignore=tests/a tests";
    assert_eq!(after(command), command);
}

#[test]
fn a_part_of_the_suite_widens_to_the_whole() {
    assert_eq!(after("pytest tests/a"), "pytest");
    assert_eq!(after("pytest -m slow --splits 4 --group 1 tests"), "pytest tests");
    assert_eq!(after("\n  pytest tests/a\n  pytest tests/b"), "pytest tests/b tests/a");
}

#[test]
fn the_shards_of_a_matrix_make_one_suite() {
    let workflow = "
//- .github/workflows/test.yml
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    strategy: {matrix: {part: [a, b]}}
    steps:
      - run: pip install pytest && pytest tests/${{ matrix.part }}";
    assert_eq!(command_line(&plan("2023-01-01", &format!("{SUITE}{workflow}")).setup.tests), "pytest tests/b tests/a");
}

#[test]
fn setup_py_test_becomes_its_suite_and_its_requirements() {
    let plan = plan("2016-01-01", &format!("{SUITE}//- .travis.yml\nlanguage: python\nscript: python setup.py test"));
    assert_eq!(command_line(&plan.setup.tests), "python -m unittest tests");
    assert!(wants(&plan).contains(&"mock".to_owned()));
    assert!(plan.other_tests.iter().any(|other| other.value.runner == Runner::Pytest));
}

#[test]
fn bare_pytest_stays_out_of_examples() {
    let plan = plan("2020-01-01", "//- tests/test_a.py\n//- examples/blog/test_blog.py\n//- maint/test_old.py");
    assert_eq!(command_line(&plan.setup.tests), "pytest tests");
}

#[test]
fn pytest_is_told_of_files_that_it_would_not_find() {
    let plan = plan("2020-01-01", "//- demo.py\n//- tests.py\nimport unittest");
    assert_eq!(command_line(&plan.setup.tests), "pytest tests.py");
}

#[test]
fn a_django_site_runs_through_manage_py() {
    let plan = plan(
        "2020-01-01",
        "//- manage.py\n#!/usr/bin/env python\nimport django\n//- blog/tests.py\nfrom django.test import TestCase",
    );
    assert_eq!(
        (plan.setup.tests.runner, command_line(&plan.setup.tests).as_str()),
        (Runner::Django, "python manage.py test")
    );
}
