use envbuild_model::plan::{Service, ServiceKind};

use super::*;

const SYSTEM: &str = "GitHub Actions";

#[test]
fn matrix_with_include_exclude_and_conditions() {
    let fixture = "
        //- .github/workflows/build-and-release.yml
        on: [push]
        jobs:
          test:
            runs-on: ${{ matrix.os || 'ubuntu-latest' }}
            continue-on-error: ${{ matrix.risky == true }}
            strategy:
              matrix:
                py: [3.9, 3.10]
                deps: [full, minimal]
                exclude:
                  - {py: 3.10, deps: minimal}
                include:
                  - {py: 3.10, more: mock}
                  - {py: 3.8, os: windows-latest}
                  - {py: 3.13, risky: true}
                  - {py: pypy3}
            steps:
              - uses: actions/setup-python@v5
                with: {python-version: '${{ matrix.py }}'}
              - if: runner.os == 'Linux' && startsWith(matrix.py, '3.1')
                run: pip install six ${{ matrix.more }}
              - run: pytest --key=${{ secrets.KEY }}
    ";
    let expected = [
        "test (3.9, full) [3.9] => pytest",
        "test (3.9, minimal) [3.9] => pytest (tests minimum versions)",
        "test (3.10, full, mock) [3.10] six mock => pytest",
        "test (3.8, windows-latest) [3.8] => pytest (runs on Windows)",
        "test (3.13, true) [3.13] six => pytest (may fail)",
        "test (pypy3) [] => pytest (not CPython)",
    ];
    assert_eq!(summaries(SYSTEM, fixture), expected);
    assert_eq!(jobs(fixture)[0].python.as_ref().unwrap().at.line, 8);
}

#[test]
fn reusable_workflows_and_composite_actions() {
    let fixture = "
        //- .github/workflows/ci.yml
        on: pull_request
        jobs:
          unit:
            uses: ./.github/workflows/shared.yml
            with: {version: '3.11'}
        //- .github/workflows/shared.yml
        on:
          workflow_call:
            inputs: {version: {}, extra: {default: test}}
        defaults: {run: {working-directory: lib}}
        jobs:
          inner:
            steps:
              - uses: ./.github/setup
                with: {python: '${{ inputs.version }}'}
              - run: |
                  pip install .[${{ inputs.extra }}]
                  pytest $FLAGS
        //- .github/setup/action.yml
        runs:
          steps:
            - uses: astral-sh/setup-uv@v5
              with: {python-version: '${{ inputs.python }}'}
            - run: echo FLAGS=-x >> $GITHUB_ENV
        //- lib/setup.py
    ";
    assert_eq!(summaries(SYSTEM, fixture), ["unit / inner [3.11] ./lib[test] => in lib: pytest -x"]);
    assert_eq!(jobs(fixture)[0].tests[0].at.to_string(), ".github/workflows/shared.yml:12");
}

#[test]
fn containers_services_and_an_environment_from_an_earlier_job() {
    let fixture = "
        //- .github/workflows/ci.yml
        on: push
        jobs:
          prepare:
            container: python:3.9-slim
            steps:
              - uses: mamba-org/setup-micromamba@v1
                with: {environment-file: env.yml}
          test:
            needs: prepare
            container: {image: 'python:3.9'}
            strategy: {matrix: {env: [{MODE: fast}]}}
            services:
              db:
                image: postgres:16
                env: {POSTGRES_PASSWORD: pw, POSTGRES_DB: app}
                ports: ['5433:5432']
            steps:
              - run: pytest
                env: ${{ matrix.env }}
        //- .github/workflows/weekly.yml
        on: {schedule: [{cron: '0 0 * * 0'}]}
        jobs: {test: {steps: [{run: pytest}]}}
        //- env.yml
    ";
    let expected = [
        "prepare [3.9] conda:env.yml => (runs no tests)",
        "test (fast) [3.9] conda:env.yml => pytest",
        "test [] => pytest (nightly)",
    ];
    assert_eq!(summaries(SYSTEM, fixture), expected);
    let job = &jobs(fixture)[1];
    let (host, password, databases) = (Some("db".into()), Some("pw".into()), vec!["app".into()]);
    assert_eq!(job.services[0].value, Service { host, password, databases, ..ServiceKind::Postgres.into() });
    assert_eq!(variables(job), ["MODE=fast"]);
}

#[test]
fn a_computed_axis_has_the_values_that_it_spells_out() {
    let fixture = r#"
        //- .github/workflows/test.yml
        on: [push, pull_request]
        jobs:
          test:
            strategy:
              matrix:
                db: ${{ fromJSON((github.event_name == 'push' && '["a", "b"]') || needs.filter.outputs.dbs) }}
            steps:
              - if: matrix.db == 'a'
                run: pip install six
              - run: pytest
    "#;
    assert_eq!(summaries(SYSTEM, fixture), ["test (a) [] six => pytest", "test (b) [] => pytest"]);
}
