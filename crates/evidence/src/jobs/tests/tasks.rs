use super::*;

#[test]
fn nox() {
    let fixture = r#"
        //- setup.py
        //- noxfile.py
        import nox
        VERSIONS = ["3.9", "3.10"]
        @nox.session(python=VERSIONS)
        @nox.parametrize("dep", ["1"])
        def tests(session, dep):
            session.install("-e", ".[test]", f"dep=={dep}")
            if session.python == "3.9":
                session.install("backport")
            session.run("pytest", *(session.posargs or ["tests"]), env={"A": "1"})
        @nox.session
        def lint(session):
            session.run("flake8")
        //- .travis.yml
        python: "3.10"
        script: nox -s tests lint
    "#;
    let expected = [
        "tests-3.9-1 [3.9] ./[test] dep==1 backport => pytest tests",
        "tests-3.10-1 [3.10] ./[test] dep==1 => pytest tests",
    ];
    assert_eq!(summaries("nox", fixture), expected);
    assert_eq!(summaries("Travis", fixture), [format!("test (3.10): {}", expected[1])]);
    assert_eq!(variables(&jobs(fixture)[0]), ["A=1"]);
}

#[test]
fn hatch() {
    let fixture = r#"
        //- pyproject.toml
        [tool.hatch.envs.default]
        dependencies = ["pytest"]
        [tool.hatch.envs.unit]
        features = ["fast"]
        matrix = [{ python = ["3.11"] }]
        scripts = { base = "coverage run -m pytest {args:tests}", cov = ["base -x", "coverage report"] }
    "#;
    assert_eq!(summaries("Hatch", fixture), ["unit [3.11] pytest ./[fast] => python -m pytest -x"]);
}

#[test]
fn named_scripts() {
    let fixture = r#"
        //- pyproject.toml
        [tool.pdm.scripts]
        unit = { cmd = "pytest {args:tests}" }
        test = { composite = ["ruff check", "unit"] }
        [tool.poe.tasks]
        test = "pytest -q"
    "#;
    assert_eq!(summaries("pdm", fixture), ["test [] => pytest tests"]);
    assert_eq!(summaries("poe", fixture), ["test [] => pytest -q"]);
}

#[test]
fn make() {
    let fixture = "
        //- Makefile
        include vars.mk
        ifeq ($(MODE),slow)
        FLAGS += --slow
        else
        FLAGS += -x
        endif
        deps:
        \t@$(PYTHON) -m pip install \\
        \t  six
        test: deps
        \tcd docs
        \t$(PYTHON) -m pytest $(FLAGS) $$EXTRA
        //- vars.mk
        PYTHON ?= $(shell which python3)
        FLAGS := -v
        //- .travis.yml
        script: make test MODE=slow
    ";
    assert_eq!(summaries("make", fixture), ["test [] six => python -m pytest -v -x"]);
    assert_eq!(summaries("Travis", fixture), ["test [] six => python -m pytest -v --slow"]);
}

#[test]
fn just_and_invoke() {
    let fixture = "
        //- justfile
        dir := 'tests'
        deps:
            pip install six
        test *args='-x': deps
            @pytest {{ args }} {{dir}}
        //- tasks.py
        from invoke import task
        @task
        def test(c, verbose=True):
            c.run('nosetests' + (' -v' if verbose else ''))
    ";
    assert_eq!(summaries("just", fixture), ["test [] six => pytest -x tests"]);
    assert_eq!(summaries("invoke", fixture), ["test [] => nosetests -v"]);
}

#[test]
fn dockerfiles_and_dev_containers() {
    let fixture = r#"
        //- Dockerfile
        ARG V=3.8
        FROM python:${V}-slim
        ENV MODE ci
        COPY requirements/test.txt /tmp/r.txt
        RUN apt-get update && \
            # headers
            apt-get install -y libpq-dev && pip install -r /tmp/r.txt
        WORKDIR /app
        COPY . .
        RUN pip install -e .
        CMD ["pytest", "/app/tests"]
        //- .devcontainer/devcontainer.json
        {
          // "image": "other",
          "image": "example.org/devcontainers/python:1-3.11-bookworm", /* pinned */
          "postCreateCommand": "pip install -e .[dev]",
        }
        //- requirements/test.txt
        //- setup.py
    "#;
    assert_eq!(
        summaries("Docker", fixture),
        ["Dockerfile [3.8] apt:libpq-dev -rrequirements/test.txt ./ => pytest tests"]
    );
    assert_eq!(variables(&jobs(fixture)[0]), ["MODE=ci"]);
    assert_eq!(summaries("dev container", fixture), [".devcontainer/devcontainer.json [3.11] ./[dev] =>"]);
}
