use envbuild_model::plan::ServiceKind;

use crate::{plan, texts, wants};

const EXTRAS: &str = "
    //- pyproject.toml
    [project]
    name = 'demo'
    version = '1'
    dependencies = ['requests>=2']
    [project.optional-dependencies]
    test = ['pytest', 'freezegun']
    dev = ['demo[test]', 'ruff', 'rich']
    docs = ['sphinx', 'pandas']
    //- demo.py
    //- tests/test_a.py
";

#[test]
fn without_a_job_the_test_extra_is_taken_and_docs_are_not() {
    let plan = plan("2024-06-01", EXTRAS);
    assert_eq!(texts(&plan.setup.projects[0].extras), ["test"]);
    assert_eq!(wants(&plan), ["pytest"]);
}

#[test]
fn an_extra_that_holds_tooling_is_taken_apart() {
    let tox = "    //- tox.ini\n    [testenv]\n    extras = dev, docs\n    commands = pytest";
    let plan = plan("2024-06-01", &format!("{EXTRAS}{tox}"));
    assert_eq!(texts(&plan.setup.projects[0].extras), ["test"]);
    assert_eq!(wants(&plan), ["pytest", "rich"]);
}

#[test]
fn the_projects_own_requirement_outranks_a_stale_pin() {
    let plan = plan("2024-06-01", &format!("{EXTRAS}    //- requirements.txt\n    requests==1.2"));
    assert_eq!(wants(&plan), ["pytest", "requests"]);
    assert_eq!(plan.conflicts.len(), 1);
}

#[test]
fn options_settings_fixtures_and_marks_imply_plugins() {
    let fixture = "
        //- pytest.ini
        [pytest]
        addopts = --cov=demo
        timeout = 30
        //- tests/test_a.py
        import pytest
        @pytest.mark.asyncio
        async def test_a(mocker): pass
    ";
    let plan = plan("2022-01-01", fixture);
    assert_eq!(wants(&plan), ["pytest", "pytest-asyncio", "pytest-cov", "pytest-mock", "pytest-timeout"]);
}

#[test]
fn imports_of_tests_are_installed_only_when_known_and_not_already_provided() {
    let fixture = "
        //- requirements.txt
        flask
        opencv-python
        flake8
        black
        //- requirements-docs.txt
        obscure-helper>=2
        //- tests/test_a.py
        import yaml, cv2, werkzeug, flake8, obscure_helper, nobody_knows
        try:
            import numpy
        except ImportError:
            pass
    ";
    let plan = plan("2022-01-01", fixture);
    assert_eq!(wants(&plan), ["flake8", "flask", "obscure-helper>=2", "opencv-python", "pytest", "pyyaml"]);
}

#[test]
fn a_freeze_loses_what_belongs_to_another_machine() {
    let fixture = "
        //- requirements.txt
        pkg-resources==0.0.0
        pywin32==300
        torch==2.1.0+cu118
        //- test_a.py
    ";
    let plan = plan("2024-01-01", fixture);
    assert_eq!(wants(&plan), ["pytest", "torch==2.1.0"]);
}

#[test]
fn a_committed_lock_becomes_pins() {
    let lock = "    //- poetry.lock\n    [[package]]\n    name = 'requests'\n    version = '2.25.0'";
    let plan = plan("2024-06-01", &format!("{EXTRAS}{lock}"));
    assert_eq!(texts(plan.packages.pins.iter().map(|pin| &pin.value)), ["requests==2.25.0"]);
}

#[test]
fn a_conda_environment_gives_its_python_distributions() {
    let fixture = "
        //- environment.yml
        dependencies:
          - python=3.9
          - pytorch=1.12
          - cudatoolkit=11.3
          - numpy
        //- test_a.py
    ";
    let plan = plan("2023-01-01", fixture);
    assert_eq!(plan.python.chosen.to_string(), "3.9");
    assert_eq!(wants(&plan), ["numpy", "pytest", "torch==1.12.*"]);
}

#[test]
fn the_newest_of_equal_cells_is_taken() {
    let fixture = "
        //- tox.ini
        [tox]
        envlist = py37-dj{21,22,111}
        [testenv]
        deps =
            pytest
            dj111: django>=1.11,<2
            dj21: django>=2.1,<2.2
            dj22: django>=2.2,<2.3
        commands = pytest
        //- test_a.py
    ";
    assert_eq!(wants(&plan("2019-06-15", fixture)), ["django>=2.2,<2.3", "pytest"]);
}

#[test]
fn a_job_that_installs_nothing_yields_to_a_task_that_does() {
    let fixture = "
        //- .travis.yml
        language: python
        python: 2.7
        install: pip install .
        script: py.test
        //- tox.ini
        [testenv]
        deps = lxml
        commands = py.test
        //- test_a.py
    ";
    assert_eq!(wants(&plan("2014-01-01", fixture)), ["lxml", "pytest"]);
}

#[test]
fn an_address_of_httpbin_becomes_a_service() {
    let tox = "//- tox.ini\n[testenv]\nsetenv = HTTPBIN_URL=http://example.org/\ncommands = pytest\n//- test_a.py";
    let setup = plan("2014-01-01", tox).setup;
    assert_eq!((setup.services, setup.variables.len()), (vec![ServiceKind::Httpbin.into()], 0));
}

#[test]
fn a_job_gives_system_packages_services_and_harmless_variables() {
    let fixture = "
        //- .github/workflows/test.yml
        on: push
        jobs:
          test:
            runs-on: ubuntu-latest
            services:
              redis: {image: redis}
            env: {MODE: strict, API_TOKEN: abc, FORCE_COLOR: '1', DATA: /home/runner/data, PYTHONPATH: src}
            steps:
              - run: sudo apt-get install -y libmysqlclient-dev texlive-full
              - run: pip install pytest
              - run: pytest
        //- test_a.py
    ";
    let plan = plan("2023-01-01", fixture);
    assert_eq!(texts(plan.packages.system.iter().map(|one| &one.value)), ["libmariadb-dev-compat", "redis-server"]);
    assert_eq!(plan.setup.services[0].kind, ServiceKind::Redis);
    let variables = plan.setup.variables.iter().map(|(name, value)| format!("{name}={value}"));
    assert_eq!(texts(variables), ["MODE=strict", "PYTHONPATH=/testbed/src"]);
}

#[test]
fn a_set_for_something_else_gives_only_what_the_code_imports() {
    let fixture = "
    //- setup.py
    setup(name='demo', extras_require={'format': ['idna', 'rich', 'black']})
    //- demo.py
    def check():
        import idna, black
    //- tox.ini
    [testenv]
    extras = format
    commands = pytest
    ";
    assert_eq!(wants(&plan("2022-01-01", fixture)), ["idna", "pytest"]);
}

#[test]
fn a_bare_sync_takes_the_groups_that_the_files_say() {
    let uv = "[dependency-groups]\nchecks = ['pytest', 'lxml']\ntest-gpu = ['torch']\n[tool.uv]\ndefault-groups = ['checks']";
    let poetry = "[tool.poetry.group]\nchecks.dependencies = {pytest = '*', lxml = '*'}\n\
                  test-gpu = {optional = true, dependencies = {torch = '*'}}";
    for (command, tables) in [("uv sync", uv), ("poetry install", poetry)] {
        let fixture = format!("//- .travis.yml\nscript: {command}; pytest\n//- pyproject.toml\n{tables}");
        assert_eq!(wants(&plan("2025-01-01", &fixture)), ["lxml", "pytest"], "{command}");
    }
}

#[test]
fn an_editable_folder_is_never_asked_of_the_index() {
    let plan = plan("2022-01-01", "//- requirements.txt\n-e core\n-e missing\n//- core/setup.py\nsetup(name='demo')");
    assert_eq!(wants(&plan), ["pytest"]);
}

#[test]
fn hashes_are_passed_over() {
    let list = "--require-hashes\nsix==1.16.0 ; python_version >= '3' \\\n  --hash=sha256:00 \\\n  --hash sha256:11\n  \
                # via lxml\nlxml==4.9.1 --hash=sha256:22";
    let plan = plan("2023-01-01", &format!("//- requirements.txt\n{list}\n//- test_a.py"));
    assert_eq!(wants(&plan), ["lxml==4.9.1", "pytest", "six==1.16.0"]);
    assert_eq!(plan.warnings, []);
}
