use envbuild_model::{Fault, Minor};
use envbuild_plan::Options;

use crate::{TRAVIS_PROJECT, evidence, plan, texts, wants};

#[test]
fn the_newest_tested_version_is_chosen() {
    let python = plan("2019-06-15", TRAVIS_PROJECT).python;
    assert_eq!(python.chosen, Minor(3, 7));
    assert_eq!(texts(&python.bracket), ["2.7", "3.6", "3.7"]);
    assert_eq!(texts(&python.alternatives[..2]), ["3.6", "2.7"]);
}

#[test]
fn a_version_counts_only_once_it_is_released() {
    assert_eq!(texts(plan("2018-01-01", TRAVIS_PROJECT).python.bracket), ["2.7", "3.6"]);
}

const UNEVEN: &str = "
    //- tox.ini
    [tox]
    envlist = py38,py39
    [testenv]
    deps =
        pytest
        py38: numpy
        py38: scipy
        py38: pandas
        py38: numba
        py38: h5py
    commands = pytest
    //- tests/test_a.py
";

#[test]
fn a_much_fuller_job_outranks_a_newer_one() {
    assert_eq!(plan("2020-11-01", UNEVEN).python.chosen, Minor(3, 8));
}

#[test]
fn a_requested_version_gets_its_own_job() {
    let ask = |python| envbuild_plan::plan(&evidence("2020-11-01", UNEVEN), &Options { python, ..Options::default() });
    assert_eq!(wants(&ask(Some(Minor(3, 9))).unwrap()), ["pytest"]);
    assert_eq!(ask(Some(Minor(3, 2))).unwrap_err().fault, Fault::Input);
}

#[test]
fn with_no_evidence_a_settled_version_is_chosen() {
    let fixture = "//- test_a.py\nimport os";
    let chosen = ["2015-01-01", "2019-06-15", "2024-06-01"].map(|day| plan(day, fixture).python.chosen);
    assert_eq!(texts(chosen), ["2.7", "3.6", "3.11"]);
}

#[test]
fn the_code_bounds_what_is_allowed() {
    let fixture = "
        //- setup.py
        from setuptools import setup
        setup(name='demo', packages=['demo'], python_requires='>=3.6')
        //- demo/__init__.py
        from collections import Mapping
    ";
    let python = plan("2024-06-01", fixture).python;
    assert_eq!((python.allowed.as_str(), python.chosen), (">=3.6,<3.10", Minor(3, 9)));
}

#[test]
fn a_stale_pin_loses_and_the_plan_says_so() {
    let fixture = "
        //- pyproject.toml
        [project]
        name = 'demo'
        version = '1'
        requires-python = '>=3.10'
        //- .python-version
        3.8
        //- demo.py
    ";
    let plan = plan("2023-06-01", fixture);
    assert_eq!(plan.python.chosen, Minor(3, 10));
    let conflict = ".python-version:1 pins Python 3.8, but pyproject.toml:4 requires Python >=3.10: the latter wins";
    assert_eq!(plan.conflicts, [conflict]);
}

#[test]
fn versions_that_cannot_be_built_stay_in_the_bracket_only() {
    let fixture = "
        //- .travis.yml
        language: python
        python: [2.6, 2.7, 3.3]
        script: nosetests
        //- test_a.py
    ";
    let python = plan("2013-06-01", fixture).python;
    assert_eq!(texts(python.bracket), ["2.6", "2.7", "3.3"]);
    assert_eq!(python.chosen, Minor(2, 7));
}

#[test]
fn a_version_that_was_tested_beats_one_that_was_not_yet_released() {
    let travis = "//- .travis.yml\npython: [2.7, 3.3, 3.4]\nscript: nosetests\n//- test_a.py";
    assert_eq!(plan("2013-06-01", travis).python.chosen.to_string(), "2.7");
}
