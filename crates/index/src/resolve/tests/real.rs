//! Against the index that this machine's uv uses.

use super::*;

fn assert_picks(python: &str, date: &str, wanted: &[&str], expected: &[&str]) {
    let home = Home::new();
    let solution = solved(&home.sources(None, false), &query(python, date, wanted));
    assert!(expected.iter().all(|pick| solution.split(", ").any(|found| found == *pick)), "{solution}");
}

#[test]
fn pytest_is_not_held_back_by_a_dependency_that_was_uploaded_again() {
    assert_picks("3.7.12", "2019-06-15", &["pytest", "six"], &["pytest 4.6.3", "atomicwrites 1.3.0", "six 1.12.0"]);
}

#[test]
fn python_2_resolves_from_source_with_legacy_versions() {
    let expected = ["pytest 2.3.5", "py 1.4.15", "mock 1.0.1", "pytz 2013d"];
    assert_picks("2.7.15", "2013-09-15", &["pytest", "mock", "pytz"], &expected);
}

#[test]
fn metadata_that_today_s_tools_reject_resolves() {
    let expected = ["pandas 0.24.2", "celery 4.4.2", "pytz 2019.3"];
    assert_picks("3.7.12", "2020-04-01", &["pandas<0.25", "celery"], &expected);
}

#[test]
fn bzip2_source_resolves_with_its_extras() {
    assert_picks("3.6.15", "2017-10-01", &["Twisted[tls]"], &["twisted 17.9.0", "pyopenssl 17.3.0"]);
}

#[test]
fn a_release_that_was_yanked_later_resolves() {
    assert_picks("3.9.18", "2021-05-06", &["attrs"], &["attrs 21.1.0"]);
}
