use std::path::Path;

use envbuild_spec::{SpecFile, is_official, official_files, plan_with_spec, schema};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn cause(text: &str) -> String {
    SpecFile::parse("my.toml", text).unwrap_err().cause
}

#[test]
fn the_published_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../specs/spec.schema.json");
    let current = serde_json::to_string_pretty(&schema()).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(&path, &current).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == current, "run this test with UPDATE_SCHEMA=1");
}

#[test]
fn every_official_spec_gives_a_plan() {
    let evidence = envbuild_evidence::testing::evidence("//- setup.py\nfrom setuptools import setup\nsetup(name='x')");
    let files = official_files().unwrap();
    assert_eq!(files.len(), 20);
    for spec in files.iter().flat_map(SpecFile::specs) {
        let plan = plan_with_spec(&evidence, &Default::default(), spec).unwrap();
        assert!(is_official(spec.name()) && plan.as_of > evidence.committed_at, "{}", spec.name());
        assert_eq!(plan.python.why, "the spec names it");
    }
}

#[test]
fn errors_name_the_line_and_the_cause() {
    let cases = [
        ("[common]\npyton = '3.9'", "my.toml:2: unknown field `pyton`"),
        ("[common]\n\npython = 'three'", "my.toml:3: `three` is not a Python version"),
        ("[common]\ndate = '2024-13-01'", "my.toml:2: `2024-13-01` is not a day"),
        ("[common]\nstages = [\n['six'],\n['@base']]", "my.toml:4: [lists] has no `base`"),
        ("roots = ['abc']", "my.toml:1: `abc` is not a commit hash"),
        ("\n[[version]]\npython = '3.9'", "my.toml:2: the version has no `label`"),
        ("[[version]]\nlabel = '1'\n[[version]]\nlabel = '1'", "my.toml:3: the label `1` is taken"),
        ("[[version]]\nlabel = '1'\nlike = '1'", "my.toml:1: no earlier version has the label `1`"),
        ("\n[common]\nlabel = '1'", "my.toml:2: `label`, `from`"),
        ("[common]\nbuild.files = { '../x' = '' }", "my.toml:1: `../x` is not a plain path"),
        ("[common]\nsystem = ['--force']", "my.toml:1: `--force` is not the name of a Debian package"),
        ("[common]\nvariables = { 'A B' = '' }", "my.toml:1: `A B` is not the name of a variable"),
        ("[common]\ntests.runner = 'script'", "my.toml:1: this runner needs `tests.program`"),
    ];
    for (text, start) in cases {
        assert!(cause(text).starts_with(start), "{text}: {}", cause(text));
    }
    assert!(cause("[common]\nstages = [[\n'six',\n'six >< 1']]").starts_with("my.toml:4: "));
}

#[test]
fn a_file_outside_the_repository_must_name_it() {
    assert!(SpecFile::parse_outside("my.toml", "[common]").unwrap_err().cause.contains("neither `roots`"));
}

#[test]
fn a_users_file_cannot_pass_for_official() {
    assert!(!is_official(SpecFile::parse("SWE-bench a.toml", "").unwrap().specs()[0].name()));
}

#[test]
fn sizes_are_bounded() {
    assert!(cause(&"#".repeat(1 << 20)).contains("256 KiB"));
    let (list, uses) = ("'six',".repeat(100), "'@a',".repeat(100));
    assert!(cause(&format!("lists.a = [{list}]\ncommon.stages = [[{uses}]]")).contains("2000 entries"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_file_is_read_or_refused_with_a_line(place in 0..150usize, noise in "[\\[\\]'=@\né.a-z0-9 ]{0,4}") {
        let mut text = "lists.a = ['six>=1']\n[common]\npython = '3.9'\ndate = '2020-01-01'\nstages = [['@a'], ['b==1']]\n\
            [[version]]\nlabel = '1'\n[[version]]\nlabel = '2'\nlike = '1'\n".to_owned();
        text.insert_str(place.min(text.len()), &noise);
        if let Err(error) = SpecFile::parse("my.toml", &text) {
            let line: usize = error.cause.split(':').nth(1).unwrap().parse().unwrap();
            prop_assert!((1..=text.lines().count() + 1).contains(&line));
        }
    }
}
