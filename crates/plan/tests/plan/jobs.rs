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

#[test]
fn a_job_on_32_bits_is_taken_only_for_want_of_another() {
    let narrow = "//- .circleci/config.yml\njobs: {a: {docker: [{image: example.org/manylinux1_i686}], \
                  steps: [{run: pip install pytest numpy scipy; pytest}]}}";
    let task = "//- tox.ini\n[testenv]\ndeps = pytest\ncommands = pytest";
    assert_eq!(wants(&plan("2020-01-01", &format!("{narrow}\n{task}"))), ["pytest"]);
    assert_eq!(wants(&plan("2020-01-01", narrow)), ["numpy", "pytest", "scipy"]);
}

#[test]
fn the_newest_cell_is_taken_though_the_project_has_a_cap_of_its_own() {
    let cell = |version| format!("install: pip install . pytest lxml=={version}, script: pytest");
    let project = "//- setup.py\nsetup(name='demo', install_requires=['lxml<5'])";
    assert_eq!(taken(&[&cell(3), &cell(4)], project), "pytest with lxml==4 pytest");
}

#[test]
fn a_version_that_a_cell_leaves_unset_leaves_the_name() {
    let job = "install: [conda install pandas$A, pip install pytest lxml$B], script: pytest";
    assert_eq!(taken(&[job], ""), "pytest with lxml pandas pytest");
}

#[test]
fn a_fetched_conda_script_installs_what_the_variables_list() {
    let job = "env: NUMPY_VERSION=1.17 CONDA_DEPENDENCIES=scipy PIP_DEPENDENCIES=lxml, \
               install: [git clone x, source x/travis/setup_conda.sh], script: pytest";
    assert_eq!(taken(&[job], ""), "pytest with lxml numpy==1.17.* pytest scipy");
}

#[test]
fn a_job_has_the_interpreter_of_its_conda_file() {
    let lock = |python, more| {
        format!(
            "@EXPLICIT\nhttps://example.org/linux-64/python-{python}.1-0.conda\nhttps://example.org/noarch/{more}-1-0.conda"
        )
    };
    let file = |python, more| format!("dependencies: [python={python}, {more}=1]");
    let ways = [
        ("conda env create -f", "yml", [file("3.7", "six"), file("3.8", "lxml")]),
        ("conda-lock install -n a", "lock", [lock("3.7", "six"), lock("3.8", "lxml")]),
    ];
    for (installer, kind, [old, new]) in ways {
        let travis = format!("env: [E=old, E=new]\ninstall: {installer} $E.{kind}\nscript: pytest");
        let plan =
            plan("2023-01-01", &format!("//- .travis.yml\n{travis}\n//- old.{kind}\n{old}\n//- new.{kind}\n{new}"));
        assert_eq!(plan.python.why, "the newest that the project tested most fully");
        assert_eq!(wants(&plan), ["lxml==1.*", "pytest"]);
        assert_eq!(plan.warnings, []);
    }
}

#[test]
fn a_job_on_the_newest_interpreter_outranks_one_on_the_oldest() {
    let fixture = "
    //- azure-pipelines.yml
    jobs:
    - template: job.yml
      parameters:
        matrix: {old: {PY: '3.5', NUMPY: '1.11'}, new: {PY: '*', NUMPY: '*'}}
    //- job.yml
    jobs:
    - strategy:
        matrix:
          ${{ insert }}: ${{ parameters.matrix }}
      steps:
      - task: UsePythonVersion@0
        inputs: {versionSpec: '3.6', addToPath: false}
      - script: conda create python=$PY numpy=$NUMPY pytest; pytest
    ";
    let plan = plan("2019-06-01", fixture);
    assert_eq!(texts(&plan.python.bracket), ["3.5", "3.6", "3.7"]);
    assert_eq!(wants(&plan), ["numpy", "pytest"]);
}

#[test]
fn a_shared_workflow_runs_the_environments_that_it_is_given() {
    let fixture = "
    //- .github/workflows/ci.yml
    on: push
    jobs:
      tests:
        uses: someone/workflows/.github/workflows/tox.yml@v1
        with:
          envs: |
            - linux: py310-all
              posargs: --slow
            - windows: py311
    //- tox.ini
    [testenv]
    deps =
        pytest
        all: lxml
    commands = pytest {posargs}
    ";
    let plan = plan("2023-06-01", fixture);
    assert_eq!(plan.python.chosen.to_string(), "3.10");
    assert_eq!(command_line(&plan.setup.tests), "pytest --slow");
    assert_eq!(wants(&plan), ["lxml", "pytest"]);
}

#[test]
fn a_setting_that_make_uses_up_is_not_set() {
    let fixture = "//- .travis.yml\nscript: make test FLAGS=-x MODE=a\n//- Makefile\ntest:\n\tpytest $(FLAGS)";
    assert_eq!(texts(plan("2020-01-01", fixture).setup.variables.keys()), ["MODE"]);
}

#[test]
fn a_job_that_is_named_for_another_build_of_python_is_set_aside() {
    for name in ["free-threaded", "32-bit"] {
        let other = format!("name: {name}, install: pip install pytest numpy scipy, script: pytest");
        assert_eq!(taken(&[&other, USUAL], ""), "pytest tests with lxml pytest");
    }
}

#[test]
fn what_a_fuller_job_installs_is_added_where_tests_skip_without_it() {
    let fixture = "
    //- .travis.yml
    jobs:
      include:
        - {python: 3.6, install: pip install pytest lxml pandas==0.23 pikepdf, script: pytest}
        - {python: 3.7, install: pip install pytest lxml, script: pytest}
    //- tests/test_a.py
    import pytest
    pandas = pytest.importorskip('pandas')
    scipy = pytest.importorskip('scipy')
    ";
    let plan = plan("2019-06-15", fixture);
    assert_eq!((plan.python.chosen.to_string(), wants(&plan)), ("3.7".into(), texts(["lxml", "pandas", "pytest"])));
}

#[test]
fn so_is_what_an_everyday_job_on_the_same_interpreter_installs() {
    let fixture = "
    //- .travis.yml
    jobs:
      include:
        - {python: 3.7, install: pip install pytest lxml ecdsa, script: pytest}
        - {python: 3.7, install: pip install pytest cryptography cython, script: pytest}
        - {python: 3.6, install: pip install pytest pandas, script: pytest}
    //- tests/test_a.py
    import pytest
    cryptography = pytest.importorskip('cryptography')
    cython = pytest.importorskip('cython')
    pandas = pytest.importorskip('pandas')
    ";
    assert_eq!(wants(&plan("2019-06-15", fixture)), texts(["cryptography", "ecdsa", "lxml", "pytest"]));
}
