//! Which job is taken, and what is taken from it.

use envbuild_model::plan::ServiceKind;
use envbuild_plan::command_line;

use crate::{plan, texts, wants};

/// The command and the wants, where Travis runs these jobs.
fn taken(jobs: &[&str], more: &str) -> String {
    let jobs: String = jobs.iter().map(|job| format!("    - {{python: 3.7, {job}}}\n")).collect();
    let plan = plan("2020-01-01", &format!("//- .travis.yml\njobs:\n  include:\n{jobs}//- tests/test_a.py\n{more}"));
    format!("{} with {}", command_line(&plan.setup.tests), wants(&plan).join(" "))
}

const USUAL: &str = "install: pip install pytest lxml, script: pytest tests";

#[test]
fn a_job_that_swaps_a_part_is_taken_only_for_want_of_a_usual_one() {
    let swapping = "install: pip install pytest lxml pycares, script: pytest --resolver=cares tests";
    assert_eq!(taken(&[swapping, USUAL], ""), "pytest tests with lxml pytest");
    assert_eq!(taken(&[swapping], ""), "pytest --resolver=cares tests with lxml pycares pytest");
}

#[test]
fn a_job_for_notebooks_or_benchmarks_does_not_run_the_suite() {
    for arguments in ["--nbval", "guide.ipynb", "benchmarks"] {
        let other = format!("install: pip install pytest numpy scipy, script: pytest {arguments}");
        assert_eq!(taken(&[&other, USUAL], ""), "pytest tests with lxml pytest");
    }
}

#[test]
fn settings_that_only_the_job_writes_are_not_asked_for() {
    let job = ["install: pip install lxml, script: python tests/runtests.py --settings=on_postgres"];
    let script = "//- tests/runtests.py\n\nif __name__ == '__main__': main()";
    assert_eq!(taken(&job, script), "python tests/runtests.py with lxml");
    assert!(taken(&job, &format!("{script}\n//- tests/on_postgres.py")).contains("--settings=on_postgres"));
}

#[test]
fn a_script_passes_its_arguments_on_whole() {
    let job = "install: pip install pytest, script: bash run.sh -m 'not slow'";
    assert_eq!(taken(&[job], "//- run.sh\npytest \"$@\""), "pytest -m 'not slow' with pytest");
}

#[test]
fn unittest_is_not_taken_for_tests_that_it_cannot_find() {
    let job = ["script: python -m unittest discover"];
    assert_eq!(taken(&job, "import pytest\ndef test_a(): pass"), "pytest with pytest");
    assert!(taken(&job, "import pytest\nclass A(Base): pass").contains("unittest"));
}

#[test]
fn the_addresses_of_an_explicit_conda_lock_are_conda_packages() {
    let lock = "@EXPLICIT\nhttps://example.org/linux-64/numpy-1.17.3-py37_0.conda#ab\n\
        https://example.org/linux-64/libgcc-9.2-h1_0.tar.bz2";
    for installer in ["conda create -n a --file", "pip install -r"] {
        let job = format!("install: [{installer} a.lock, pip install pytest], script: pytest");
        assert_eq!(taken(&[&job], &format!("//- a.lock\n{lock}")), "pytest with numpy==1.17.3.* pytest");
    }
}

#[test]
fn a_variable_that_only_the_scripts_use_is_not_set() {
    let fixture = "
        //- .travis.yml
        env: TARGET=tests MODE=fast KERAS_HOME=cache UNTOUCHED=1
        script:
          - echo $MODE $KERAS_HOME
          - pytest $TARGET
        //- tests/test_a.py
        import os, keras
        mode = os.environ['MODE']
    ";
    assert_eq!(texts(plan("2020-01-01", fixture).setup.variables.keys()), ["KERAS_HOME", "MODE", "UNTOUCHED"]);
}

#[test]
fn httpbin_is_served_where_the_tests_take_its_address() {
    let fixture = "//- test_a.py\nimport os\nURL = os.environ.get('HTTPBIN_URL', 'http://example.org/')";
    for (day, wanted) in [("2013-01-01", &["pytest"][..]), ("2016-01-01", &["httpbin", "pytest"])] {
        let plan = plan(day, fixture);
        assert_eq!(plan.setup.services, [ServiceKind::Httpbin.into()]);
        assert_eq!(wants(&plan), wanted);
    }
}

#[test]
fn a_conftest_outside_the_targets_implies_no_plugin() {
    let elsewhere = "//- functional/conftest.py\nimport pytest\n@pytest.fixture\ndef site(admin_client): pass";
    assert_eq!(taken(&[USUAL], elsewhere), "pytest tests with lxml pytest");
}
