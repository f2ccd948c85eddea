//! What is eligible on a date.

use envbuild_model::lock::Artifact;
use envbuild_model::{Minor, Name};

use super::mock::{Mock, Upload, metadata, source, wheel};
use super::*;
use crate::Metadata;
use crate::archive::testing::zip;

fn project(release: &str, fields: &[&str]) -> Metadata {
    Metadata::parse(&metadata(release, fields)).unwrap()
}

#[test]
fn the_date_and_the_interpreter_decide() {
    let mock = Mock::new(vec![
        wheel("a-1.0", "2018-01-01", &["b; python_version in '2.6 2.7'"]),
        wheel("a-2.0", "2019-01-01", &[]).with("requires-python", ">=3.4.*,<3.8"),
        wheel("a-2.5", "2019-02-01", &["Requires-Python: <3"]),
        wheel("a-3.0", "2020-01-01", &[]),
        wheel("b-1.0", "2018-01-01", &[]),
    ]);
    let on = |python, date| solved(&mock.sources(), &query(python, date, &["a", "absent; os_name == 'nt'"]));
    assert_eq!(on("3.7.12", "2019-06-15"), "a 2.0");
    assert_eq!(on("3.8.1", "2019-06-15"), "a 1.0");
    assert_eq!(on("2.7.15", "2019-01-15"), "a 1.0, b 1.0");
    assert_eq!(on("3.8.1", "2020-01-01"), "a 3.0");
    let moved = Query { dates: [(Name::new("a"), day("2020-02-02"))].into(), ..query("3.8.1", "2018-06-15", &["a"]) };
    assert_eq!(solved(&mock.sources(), &moved), "a 3.0");
}

#[test]
fn a_late_wheel_saves_a_build() {
    let file = "a-1.0-cp27-cp27mu-manylinux1_x86_64.whl";
    let late = Upload::new(file, "2016-04-01", zip(&[("a-1.0.dist-info/METADATA", "Name: a")]));
    let mock = Mock::new(vec![source("a-1.0", "2013-01-01", ""), late]);
    let pick = picks(&mock.sources(), &query("2.7.15", "2013-06-01", &["a"])).remove(0);
    assert!(matches!(&pick.artifact, Artifact::File { file: name, .. } if name == file));
    assert_eq!((pick.released, pick.guessed), (day("2013-01-01"), false));
}

#[test]
fn source_is_guessed_at_until_it_is_built() {
    let mock = Mock::new(vec![
        source(
            "a-1.0",
            "2013-01-01",
            "tz>dev\npywin32\n\n[:python_version>'3']\nabsent\n\n[More_Things]\nb\n[docs]\nabsent",
        ),
        source("tz-2011k", "2011-01-01", ""),
        source("tz-2012d", "2012-01-01", ""),
        wheel("b-1.0", "2012-01-01", &["tz (>=2011k)"]),
    ]);
    let mut query = query("2.7.15", "2013-06-01", &["a[more-things]"]);
    assert_eq!(solved(&mock.sources(), &query), "a 1.0, b 1.0, tz 2012d");
    let guess = picks(&mock.sources(), &query).remove(0);
    assert_eq!((guess.guessed, guess.requires), (true, requirements(&["tz>dev", "b"])));

    query.built = vec![project("a-1.0.dev0dev-20270102", &["tz<2012"])];
    let [a, tz] = &picks(&mock.sources(), &query)[..] else { panic!("two picks") };
    assert_eq!((a.guessed, tz.version.as_str(), tz.held_back.as_ref().unwrap().as_str()), (false, "2011k", "2012d"));
}

#[test]
fn a_yanked_release_is_good_until_it_is_replaced_and_then_only_by_pin() {
    let mock = Mock::new(vec![
        wheel("a-1.0", "2020-11-05", &[]),
        wheel("a-2.0", "2021-05-06", &[]).with("yanked", "broken"),
        wheel("a-1.1", "2021-05-08", &[]),
        wheel("b-1.0", "2021-01-01", &[]),
        wheel("b-2.0", "2021-05-07", &["a==2.0"]),
    ]);
    let on = |date, wanted| solved(&mock.sources(), &query("3.9.1", date, &[wanted]));
    assert_eq!(on("2021-05-07", "a"), "a 2.0");
    assert_eq!(on("2021-06-01", "a"), "a 1.1");
    assert_eq!(on("2021-06-01", "a==2"), "a 2.0");
    assert_eq!(on("2021-06-01", "b"), "a 2.0, b 2.0");
    assert!(on("2021-06-01", "a>=2").starts_with("a>=2 had only yanked releases"));
}

#[test]
fn prereleases_must_be_asked_for_or_be_all_there_is() {
    let mock = Mock::new(vec![
        wheel("a-1.0", "2019-01-01", &[]),
        wheel("a-2.0b1", "2019-02-01", &[]),
        wheel("b-1.0", "2019-01-01", &[]),
        wheel("b-2.0", "2019-02-01", &["a>=2.0a1"]),
        wheel("c-19.3b0", "2019-03-01", &[]),
    ]);
    for (wanted, expected) in [("a", "a 1.0"), ("a>=1.0rc1", "a 2.0b1"), ("b", "a 2.0b1, b 2.0"), ("c", "c 19.3b0")] {
        assert_eq!(solved(&mock.sources(), &query("3.7.1", "2019-06-01", &[wanted])), expected);
    }
}

#[test]
fn pins_outrank_the_date_a_little_and_yield_to_requirements() {
    let dates = [("a-1", "2019-01-01"), ("a-2", "2019-02-01"), ("a-3", "2019-06-10"), ("a-4", "2020-01-01")];
    let mock = Mock::new(dates.iter().map(|(release, date)| wheel(release, date, &[])).collect());
    let with = |wanted, pins: &[&str]| {
        solved(&mock.sources(), &Query { pins: requirements(pins), ..query("3.7.1", "2019-06-01", &[wanted]) })
    };
    assert_eq!([with("a", &["a==1"]), with("a>1", &["a==1"]), with("a", &["a==3"])], ["a 1", "a 2", "a 3"]);
    assert_eq!([with("a==3", &[]), with("a", &["a==4", "absent==1"])], ["a 3", "a 2"]);
    assert!(with("a==4", &[]).starts_with("a==4 had no release by 2019-06-01: the first is 4, released 2020-01-01"));
}

#[test]
fn local_projects_constraints_and_overrides_bind_dependencies() {
    let mock = Mock::new(vec![
        wheel("own-9.0", "2019-01-01", &[]),
        wheel("plugin-1.0", "2019-01-01", &["own>=1", "a[x]<2"]),
        wheel("plugin-2.0", "2019-01-01", &["own>=5"]),
        wheel("a-2.0", "2019-01-01", &["b; extra == 'x'"]),
        wheel("b-1.0", "2019-01-01", &[]),
        wheel("b-2.0", "2019-01-01", &[]),
    ]);
    let with = |release| Query {
        local: vec![project(release, &["plugin; extra == 'test'"])],
        constraints: requirements(&["b<2", "unused<1"]),
        overrides: requirements(&["a>=2"]),
        ..query("3.7.1", "2019-06-01", &["own[test]"])
    };
    assert_eq!(solved(&mock.sources(), &with("own-4.1.dev3+gabc")), "a 2.0, b 1.0, plugin 1.0");
    assert_eq!(solved(&mock.sources(), &with("own-5.1")), "plugin 2.0");
}

#[test]
fn a_restored_project_is_dated_by_its_archives() {
    let restored = |release: &str, made: &str| {
        let mut header = tar::Header::new_gnu();
        header.set_mtime(day(made).timestamp().unsigned_abs());
        header.set_size(0);
        let mut builder = tar::Builder::new(Vec::new());
        builder.append_data(&mut header, format!("{release}/PKG-INFO"), &[][..]).unwrap();
        Upload::new(&format!("{release}.tar"), "2022-07-09", builder.into_inner().unwrap())
    };
    let mock = Mock::new(vec![
        wheel("a-1.0", "2017-01-01", &[]),
        wheel("a-2.0", "2019-01-01", &["b>=1"]),
        restored("b-1.0", "2016-01-05"),
        restored("b-1.3", "2019-02-01"),
        restored("b-1.4", "2020-04-28"),
    ]);
    assert_eq!(solved(&mock.sources(), &query("3.7.1", "2019-06-15", &["a"])), "a 2.0, b 1.3");
}

#[test]
fn a_past_that_the_index_has_lost_is_never_passed_over_in_silence() {
    let mock = Mock::new(vec![
        wheel("a-1.0", "2017-01-01", &[]),
        wheel("a-2.0", "2018-01-01", &["pruned"]),
        wheel("a-3.0", "2019-01-01", &["deleted"]),
        wheel("pruned-5.0", "2021-01-01", &[]),
        wheel("pruned-6.0", "2022-01-01", &[]),
    ]);
    let query = query("3.7.1", "2019-06-15", &["a"]);
    assert_eq!(solved(&mock.sources(), &query), "a 2.0, pruned 5.0");
    let doubts: Vec<String> = picks(&mock.sources(), &query).into_iter().filter_map(|pick| pick.doubt).collect();
    let passed_over = "a 3.0 was passed over: it needs deleted, which is gone from the index";
    assert_eq!(doubts, [passed_over, "the index has no pruned from before 2021-01-01"]);
}

#[test]
fn what_cannot_be_solved_is_explained_with_real_versions() {
    let mock = Mock::new(vec![
        wheel("young-1.0", "2020-03-04", &[]),
        wheel("modern-1.0", "2012-01-01", &[]).with("requires-python", ">=3"),
        source("tz-2011k", "2011-01-01", ""),
        wheel("a-1.0", "2012-01-01", &["tz==2011k"]),
        wheel("b-1.0", "2012-01-01", &["absent"]),
    ]);
    for (wanted, says, names) in [
        (&["b"][..], "absent is not on the index http://127.0.0.1", &["absent", "b"][..]),
        (&["young"], "young had no release by 2013-06-01: the first is 1.0, released 2020-03-04", &["young"]),
        (&["modern"], "modern had no release for Python 2.7 by 2013-06-01", &["modern"]),
        (&["a", "tz<2011"], "tz==2011k", &["tz", "a"]),
    ] {
        let unsolvable = mock.sources().resolve(&query("2.7.15", "2013-06-01", wanted)).unwrap().unwrap_err();
        assert!(unsolvable.message.contains(says), "{}", unsolvable.message);
        assert_eq!(unsolvable.names.iter().map(Name::as_str).collect::<Vec<_>>(), names);
    }
}

#[test]
fn a_namesake_must_have_existed_and_hold_the_module() {
    let mock = Mock::new(vec![wheel("a-1.0", "2019-01-01", &[]), source("b-1.0", "2019-01-01", "")]);
    let provides = |name, module, date| mock.sources().provides(&Name::new(name), module, Minor(3, 7), day(date));
    for name in ["a", "b"] {
        assert_eq!(provides(name, "inside", "2019-06-01"), Ok(true));
        assert_eq!(
            [provides(name, "in", "2019-06-01"), provides(name, "inside", "2018-06-01")],
            [Ok(false), Ok(false)]
        );
    }
    assert_eq!(provides("absent", "inside", "2019-06-01"), Ok(false));
    assert_eq!(mock.sources().releases(&Name::new("a")), Ok(vec![("1.0".parse().unwrap(), day("2019-01-01"))]));
}
