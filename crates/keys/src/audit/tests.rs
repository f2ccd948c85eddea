use envbuild_model::{Date, Name};

use super::*;
use crate::Provenance;

fn key(text: &str) -> Key {
    Key::parse(text, "k").unwrap()
}

fn names(names: &[Name]) -> Vec<&str> {
    names.iter().map(Name::as_str).collect()
}

#[test]
fn both_directions_are_compared_less_the_project() {
    let here = key(
        "dependencies:\n- python=3.9.1\n- zlib=1.3\n- pip:\n  - six==1.12\n  - attrs==19.1.0\n  - mock==3.0\n  - -e .#egg=app\n",
    );
    let theirs = key(
        "dependencies:\n- python=3.9.20\n- zlib=1.2\n- six=1.12.0\n- pip:\n  - attrs==23.1.0\n  - py==1.11\n  - app==1\n",
    );
    let audit = audit(&here, &theirs);
    assert_eq!((audit.python_matches, audit.exact, audit.agrees()), (Some(true), 1, false));
    assert_eq!([&audit.different, &audit.missing, &audit.extra].map(|list| names(list)), [["attrs"], ["py"], ["mock"]]);
    assert_eq!((audit.from_pip, audit.from_conda), (Tally { exact: 0, total: 2 }, Tally { exact: 1, total: 1 }));
    assert_eq!(audit.native.different, ["zlib"]);
}

#[test]
fn what_a_freeze_hides_is_not_extra() {
    let audit = audit(&key("pip 24.0\nsix 1.12.0\n"), &key("six==1.12.0\n"));
    assert!(audit.agrees() && audit.python_matches.is_none(), "{audit}");
}

#[test]
fn differences_stand_under_their_cause_and_the_runner_comes_first() {
    let mut here = key("flask 1.0\njinja2 2.10\nmarkupsafe 1.1.0\npip 19.0\npytest 4.6\npluggy 0.12\n");
    for (name, required) in [("flask", "jinja2"), ("jinja2", "markupsafe"), ("pytest", "pluggy")] {
        here.distributions.get_mut(&Name::new(name)).unwrap().requires.push(Name::new(required));
    }
    let audit = audit(&here, &key("flask 1.0\njinja2 2.10.1\nmarkupsafe 2.0\npip 24.0\npytest 4.6\npluggy 0.13\n"));
    let group = |it: &Group| {
        format!("{}:{}", it.requirement, it.differences.iter().map(|it| format!(" {}", it.name)).collect::<String>())
    };
    assert_eq!(
        audit.groups.iter().map(group).collect::<Vec<_>>(),
        ["pytest: pluggy", "flask: markupsafe jinja2", "pip: pip"]
    );
}

#[test]
fn scores_keep_their_kinds_apart_and_refuse_other_pins() {
    let score = |id: &str, spec: Option<&str>, replayed, revision: &str| {
        let audit = Audit { replayed, ..audit(&key("a 1\nb 1\n"), &key("a 1\nb 2\n")) };
        let row = Row { instance_id: id.to_owned(), spec: spec.map(str::to_owned), audit };
        Score::new(Pins::new(Some(revision.to_owned()), None), vec![row])
    };
    let parts = [
        ("x", Some("s"), false),
        ("x", Some("s"), false),
        ("y", Some("s"), false),
        ("x", None, false),
        ("x", Some("s"), true),
    ];
    let all = Score::merge(parts.map(|(id, spec, replayed)| score(id, spec, replayed, "r1")).into()).unwrap();
    assert_eq!(
        (all.with_spec.from_pip, all.from_evidence.rows, all.replayed.rows),
        (Tally { exact: 2, total: 4 }, 1, 1)
    );
    let error = Score::merge(vec![all, score("z", None, false, "r2")]).unwrap_err();
    assert!(error.cause.contains("data set r1") && error.cause.contains("data set r2"), "{error}");
}

#[test]
fn a_date_is_that_of_the_image_or_of_the_newest_entry_from_pip() {
    let day = |year: u64| format!("{year}-01-01T00:00:00Z").parse::<Date>().ok();
    let date = |key: &Key| key.date(|_, version| Ok(day(version.release()[0]))).unwrap();
    let mut key = key("dependencies:\n- a=2025=py_0\n- pip:\n  - b==2021\n  - c==2019\n");
    assert_eq!(date(&key), day(2021));
    key.image = Some(Provenance { reference: String::new(), digest: String::new(), created: day(2024) });
    assert_eq!(date(&key), day(2024));
}

#[test]
fn only_keys_that_name_a_python_count_towards_it() {
    let shown = |keys: &[&str]| {
        let here = key("dependencies:\n- python=3.9.20\n");
        let row = |text: &&str| crate::Row { instance_id: (*text).into(), spec: None, audit: audit(&here, &key(text)) };
        crate::Score::new(crate::Pins::new(None, None), keys.iter().map(row).collect()).to_string()
    };
    assert!(shown(&["six==1.0\n"]).contains("python matches      no key names one"));
    assert!(shown(&["six==1.0\n", "dependencies:\n- python=3.9.1\n"]).contains("python matches      1 of 1"));
}
