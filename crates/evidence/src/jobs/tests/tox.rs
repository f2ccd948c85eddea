use super::*;

const TOX: &str = "
//- setup.py
//- requirements.txt
//- tests/test_a.py
//- tox.ini
[tox]
envlist = py{27,36}-dj{1,2}, lint
[base]
deps = six
[testenv]
deps =
    {[base]deps}
    py27: mock  # a backport
    dj1: django<2
    !dj1-py{36,37}: django>=2
    -r{toxinidir}/requirements.txt
extras = test
passenv = KEPT
setenv = PYTHONPATH = {toxinidir}/tests
commands =
    {env:WRAP:coverage run -m} pytest \\
        --basetemp={envtmpdir} {posargs:tests}
    - coverage report
[testenv:lint]
commands = flake8
";

#[test]
fn factors_references_and_substitutions() {
    let tail = "-rrequirements.txt ./[test] => python -m pytest tests";
    let expected = [
        format!("py27-dj1 [2.7] six mock django<2 {tail}"),
        format!("py27-dj2 [2.7] six mock {tail}"),
        format!("py36-dj1 [3.6] six django<2 {tail}"),
        format!("py36-dj2 [3.6] six django>=2 {tail}"),
    ];
    assert_eq!(summaries("tox", TOX), expected);
    assert_eq!(jobs(TOX)[0].installs[0].at.to_string(), "tox.ini:4");
}

fn under_travis(extra: &str, travis: &str) -> Vec<Job> {
    jobs(&format!("{TOX}{extra}\n//- .travis.yml\npython: 3.6\n{travis}")).into_iter().filter(|job| job.ci).collect()
}

#[test]
fn a_cell_that_calls_tox_has_its_environment_and_not_tox() {
    let jobs = under_travis("", "env: TOXENV=py36-dj2 KEPT=1 LOST=1\ninstall: pip install tox\nscript: tox -- -x");
    let work: Vec<String> = jobs.iter().map(work).collect();
    assert_eq!(work, ["six django>=2 -rrequirements.txt ./[test] => python -m pytest -x"]);
    assert_eq!(variables(&jobs[0]), ["KEPT=1", "PYTHONPATH=/testbed/tests"]);
}

#[test]
fn a_command_selects_the_environments_of_the_cell() {
    let selected = |extra, travis| {
        let names = under_travis(extra, travis).into_iter().map(|job| job.name.rsplit(' ').next().unwrap().to_owned());
        names.collect::<Vec<_>>()
    };
    assert_eq!(selected("", "script: tox"), ["py36-dj1", "py36-dj2"]);
    assert_eq!(selected("", "script: tox run -f dj2"), ["py36-dj2"]);
    assert_eq!(selected("", "script: tox -e $(compute)-dj1"), ["py36-dj1"]);
    assert_eq!(selected("[travis:env]\nDJ =\n  2.0: dj2", "env: DJ=2.0\nscript: tox"), ["py36-dj2"]);
}

#[test]
fn toml() {
    let fixture = r#"
        //- pyproject.toml
        [tool.tox]
        env_list = ["3.12", "min"]
        [tool.tox.env_run_base]
        dependency_groups = ["tests"]
        commands = [["pytest", "-k", "not slow", { replace = "posargs", default = ["tests"], extend = true }]]
        [tool.tox.env.min]
        skip_install = true
        base_python = ["3.9"]
        deps = ["six==1.0"]
    "#;
    let expected = [
        "3.12 [3.12] group:tests ./ => pytest -k not slow tests",
        "min [3.9] six==1.0 group:tests => pytest -k not slow tests (tests minimum versions)",
    ];
    assert_eq!(summaries("tox", fixture), expected);
}

#[test]
fn setup_cfg_and_legacy_text() {
    let cfg =
        "//- setup.cfg\n[tox:tox]\nenvlist = py3{9-10}\n[testenv]\nchangedir = t\ncommands = nosetests []\n//- t/a.py";
    assert_eq!(summaries("tox", cfg), ["py39 [3.9] ./ => in t: nosetests", "py310 [3.10] ./ => in t: nosetests"]);
    let legacy = "//- pyproject.toml\n[tool.tox]\nlegacy_tox_ini = '''\n[testenv]\ncommands = pytest\n'''";
    assert_eq!(jobs(legacy)[0].tests[0].at.to_string(), "pyproject.toml:4");
}
