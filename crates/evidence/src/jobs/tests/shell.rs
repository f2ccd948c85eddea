use super::*;

const FILES: &str = "
//- .travis.yml
script: ./ci.sh unit
//- setup.py
//- manage.py
//- runtests.py
//- requirements/test.txt
//- environment.yml
//- lib/pyproject.toml
//- tests/test_a.py
//- ci.sh
";

fn job(script: &str) -> Job {
    jobs(&format!("{FILES}{script}")).pop().unwrap_or_default()
}

#[track_caller]
fn check(cases: &[(&str, &str)]) {
    for (script, expected) in cases {
        assert_eq!(work(&job(script)), *expected, "{script}");
    }
}

#[test]
fn installers() {
    check(&[
        ("python -m pip install -qr requirements/test.txt -e '.[a,b]'", "-rrequirements/test.txt ./[a,b] =>"),
        ("cd tests; pip3 install -r ../requirements/test.txt $PWD/../lib", "-rrequirements/test.txt ./lib =>"),
        ("pip install -r made-by-the-job.txt dist/*.whl", "./ =>"),
        ("pip install six>=1.0 mock", "six mock =>"),
        ("pip install six==1.0; pip install six==1.1", "six==1.1 =>"),
        ("sudo apt-get -y install libxml2-dev gcc=4:9", "apt:libxml2-dev apt:gcc =>"),
        ("conda install -c x numpy=1.9 python=3.6; conda env update", "conda:numpy=1.9 conda:environment.yml =>"),
        ("uv sync --extra a --group b", "sync ./[a] group:b =>"),
        ("poetry install -E 'a b' --with c", "sync ./[a,b] group:c =>"),
        ("easy_install nose; python setup.py develop", "nose ./ =>"),
        ("pip install pytest; pytest; pip install codecov", "pytest => pytest"),
    ]);
}

#[test]
fn wrappers_come_off_test_commands() {
    check(&[
        ("coverage run --source x -m pytest -v", "=> python -m pytest -v"),
        ("python -Wi -m coverage run $(flags) runtests.py", "=> python runtests.py"),
        ("coverage run $(which nosetests) a", "=> nosetests a"),
        ("uv run --with mock -p 3.12 pytest", "sync mock => pytest"),
        ("timeout 60 xvfb-run -s '-screen 0' poetry run py.test", "=> py.test"),
        ("${PREFIX}pytest | tee log", "=> pytest"),
        ("$PYTHON -m unittest discover", "=> python -m unittest discover"),
        ("cd tests && python ../manage.py test app", "=> in tests: python ../manage.py test app"),
        ("mkdir empty; cd empty; pytest ../tests --cov-config=../rc", "=> pytest tests --cov-config=rc"),
        ("flake8 tests; mypy; pytest --version; python setup.py sdist; python manage.py migrate", "=>"),
    ]);
}

#[test]
fn unresolved_words_are_dropped_with_their_options() {
    check(&[
        ("pytest -v $ARGS -n $(nproc) --out=$HOME/x --log=/tmp/x tests", "=> pytest -v tests"),
        ("pip install -r $FILE django==$VERSION six", "six =>"),
    ]);
}

#[test]
fn conditions_on_known_values_are_decided() {
    check(&[
        ("if [ \"$1\" = lint ]; then pip install a; elif [[ $1 == u* ]]; then pip install b; fi", "b =>"),
        ("[ -z \"$NOT_SET\" ] && pip install a || pip install b", "a =>"),
        ("test -f missing.txt && pip install a; [ ! -f setup.py ] || pip install b", "b =>"),
        ("case $1 in lint|docs) pip install a;; *) pip install b;; esac", "b =>"),
        ("if [ $TRAVIS_OS_NAME != osx ]; then pip install a; exit; fi; pip install b", "a =>"),
        ("if probe; then pip install a; else pip install b; fi", "a =>"),
        ("if ! probe; then exit 1; fi; probe || exit; pytest", "=> pytest"),
    ]);
}

#[test]
fn variables_functions_and_loops() {
    check(&[
        ("get() { pip install \"$@\"; }; for p in a b; do get $p; done", "a b =>"),
        ("D=(a b); D+=(c); pip install \"${D[@]}\" ${E:-d}", "a b c d =>"),
        ("V=3.6.1; pip install a${V//./} b==${V%.*} c$(echo $V | tr -d .)", "a361 b==3.6 c361 =>"),
        ("(cd lib); cd $(dirname $0)/tests; pytest", "=> in tests: pytest"),
    ]);
}

#[test]
fn a_job_keeps_the_variables_that_its_tests_see() {
    let job = job("export A=1 PATH=/x:$PATH U=$(id) PYTHONPATH=$PYTHONPATH:lib
        export DB=pg://u:p@localhost/d REMOTE=https://u:p@example.org/
        LOCAL=1
        B=2 pytest
        export LATE=1");
    assert_eq!(variables(&job), ["A=1", "B=2", "DB=pg://u:p@localhost/d", "PYTHONPATH=/testbed/lib"]);
    assert_eq!(job.tests[0].at.to_string(), "ci.sh:4");
}

#[test]
fn commands_can_set_a_job_aside() {
    let aside = |script| job(script).aside;
    assert_eq!(aside("git clone x; cd x; pytest").unwrap(), "tests another project");
    assert_eq!(aside("uv sync --resolution lowest; pytest").unwrap(), "tests minimum versions");
    assert_eq!(aside("pip install --pre numpy").unwrap(), "tests unreleased dependencies");
    assert_eq!(aside("pip install --pre tox"), None);
    // A project's only job is its test job, pre-releases or not.
    assert_eq!(aside("pip install --pre numpy; pytest"), None);
}

#[test]
fn an_install_whose_failure_is_forgiven_is_dispensable() {
    let script = "pip install a && python -c 'import a' || echo no a\npip install b || exit 1\npip install c || true";
    assert_eq!(Vec::from_iter(job(script).dispensable.iter().map(|name| name.as_str())), ["a", "c"]);
}
