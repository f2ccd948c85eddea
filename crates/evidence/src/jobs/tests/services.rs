//! The CI services other than GitHub.

use envbuild_model::plan::ServiceKind;

use super::*;

const TRAVIS: &str = "
//- .travis.yml
python: [2.7, 3.10]
env:
  global: [{secure: abc}, A=1]
  matrix: [V=1, V=2]
addons: {apt: {packages: [libxml2-dev]}, postgresql: '9.6'}
services: [redis-server]
matrix:
  exclude: [{python: 2.7, env: V=2}]
  include:
    - {python: 3.6, env: V=3, install: skip}
    - {os: osx}
  allow_failures: [{env: V=3}]
install: pip install dep==$V
before_script: psql -c 'CREATE DATABASE app;'
script: xvfb-run pytest
";

#[test]
fn travis() {
    let expected = [
        "test (2.7, V=1) [2.7] apt:libxml2-dev dep==1 => pytest",
        "test (3.10, V=1) [3.10] apt:libxml2-dev dep==1 => pytest",
        "test (3.10, V=2) [3.10] apt:libxml2-dev dep==2 => pytest",
        "test (3.6, V=3) [3.6] apt:libxml2-dev => pytest (may fail)",
        "test (2.7, V=1, osx) [2.7] apt:libxml2-dev dep==1 => pytest (runs on macOS)",
    ];
    assert_eq!(summaries("Travis", TRAVIS), expected);
    let job = &jobs(TRAVIS)[0];
    let kinds: Vec<_> = job.services.iter().map(|service| service.value.kind).collect();
    assert_eq!(kinds, [ServiceKind::Redis, ServiceKind::Postgres, ServiceKind::Xvfb]);
    assert_eq!(job.services[1].value.databases, ["app"]);
}

#[test]
fn files_with_crlf_and_a_byte_order_mark_read_the_same() {
    let files = testing::files(TRAVIS).into_iter();
    let saved = files.map(|(path, text)| (path, format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes()));
    let read = crate::jobs::read(&crate::tree::Tree::of(saved), &Evidence::default());
    assert_eq!(format!("{read:?}"), format!("{:?}", jobs(TRAVIS)));
}

#[test]
fn circleci() {
    let first = "//- circle.yml\nmachine: {python: {version: 2.7.10}}\ntest: {override: [nosetests]}";
    assert_eq!(summaries("CircleCI", first), ["build [2.7] => nosetests"]);
    let second = "
        //- .circleci/config.yml
        commands:
          get:
            parameters: {what: {default: six}}
            steps: [{run: pip install << parameters.what >>}]
        jobs:
          unit:
            docker: [{image: 'cimg/python:<< parameters.v >>'}, {image: redis}]
            steps: [checkout, get, {get: {what: mock}}, {run: {command: pytest}}]
        workflows:
          all: {jobs: [{unit: {matrix: {parameters: {v: [3.10]}}}}]}
    ";
    assert_eq!(summaries("CircleCI", second), ["unit (3.10) [3.10] six mock => pytest"]);
    assert_eq!(jobs(second)[0].services[0].value.kind, ServiceKind::Redis);
}

#[test]
fn gitlab() {
    let fixture = "
        //- .gitlab-ci.yml
        default: {before_script: [pip install six]}
        .base: {image: 'python:$V', script: [pytest]}
        unit:
          extends: .base
          parallel: {matrix: [{V: [3.9]}]}
        other:
          allow_failure: true
          script: [!reference [.base, script]]
    ";
    assert_eq!(summaries("GitLab", fixture), ["unit (3.9) [3.9] six => pytest", "other [] six => pytest (may fail)"]);
}

#[test]
fn azure() {
    let fixture = "
        //- azure-pipelines.yml
        jobs:
          - job: unit
            pool: {vmImage: $(image)}
            strategy:
              matrix:
                one: {python.version: 3.7, image: ubuntu-latest}
                two: {python.version: 3.8, image: macOS-latest}
            steps:
              - template: ci/steps.yml
                parameters: {dep: six}
        //- ci/steps.yml
        steps:
          - task: UsePythonVersion@0
            inputs: {versionSpec: $(python.version)}
          - script: pip install ${{ parameters.dep }}
            condition: eq(variables['python.version'], '3.7')
          - bash: pytest
    ";
    assert_eq!(
        summaries("Azure Pipelines", fixture),
        ["unit one [3.7] six => pytest", "unit two [3.8] => pytest (runs on macOS)"]
    );
}

#[test]
fn appveyor() {
    let fixture = "//- appveyor.yml\nenvironment: {matrix: [{PYTHON: 'C:\\Python36-x64', PYTHON_ARCH: 32}]}";
    assert_eq!(summaries("AppVeyor", fixture), ["build (C:\\Python36-x64, 32) [3.6] => (runs on Windows)"]);
}
