use std::io::Write;
use std::process::{Command, Stdio};

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::*;
use crate::tree::Tree;
use crate::{gather, ini, testing};

const PROJECT: &str = r#"
    //- setup.py
    import sys
    needs = ['a>=1'] + [x.strip() for x in open('requirements.txt')][0:2]
    if sys.version_info < (3, 7):
        needs.append("b%s {0}".format(f'{1}') % '')
    setup(name='thing', install_requires=needs, extras_require={'t:os_name=="posix"': 'c\nd'})
    //- setup.cfg
    [options]
    tests_require =
        e
    //- pyproject.toml
    [tool.poetry.dependencies]
    f = { version = "^1.0 || ~2", python = ">=3.6" }
    [tool.pytest.ini_options]
    addopts = "--cov"
    //- requirements.txt
    g[x]==1 ; python_version < "3"
    -e git+https://example.org/h@v1#egg=h-1.0
    //- environment.yml
    dependencies:
      - python=3.10
    //- uv.lock
    [[package]]
    name = "i"
    version = "1"
    //- .python-version
    3.10
    //- thing/__init__.py
    from . import a as b
    class A(collections.Mapping):
        x: list[int] = f'{é}'
    //- tests/test_a.py
    import j
    @pytest.mark.parametrize('a', [1])
    async def test_a(a, k):
        assert '''x'''
"#;

fn read_saved(save: impl Fn(&str) -> Vec<u8>) -> serde_json::Value {
    let files = testing::files(PROJECT).into_iter().map(|(path, text)| (path, save(&text)));
    serde_json::to_value(gather(&Tree::of(files))).unwrap()
}

#[test]
fn files_as_people_save_them_read_like_clean_ones() {
    let clean = read_saved(|text| text.into());
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(read_saved(|text| windows(text).into()), clean);
    assert_eq!(read_saved(|text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect()), clean);
    assert_eq!(read_saved(|text| windows(text).encode_utf16().flat_map(u16::to_be_bytes).collect()), clean);
    assert_eq!(read_saved(|text| text.replace("    ", "\t").into()), clean);
}

#[test]
fn a_malformed_file_is_a_warning_at_its_line_and_the_rest_counts() {
    let found = evidence(
        "
        //- pyproject.toml
        [project]
        name = 'thing'
        name = 'thing'
        dependencies = ['six']
        //- setup.cfg
        [options]
        nonsense
        tests_require = old
        tests_require = mock
        //- setup.py
        setup(test_suite='tests')
        def (:
        ",
    );
    assert_eq!(places(&found.warnings), ["pyproject.toml:3", "setup.cfg:2", "setup.py:2"]);
    assert_eq!([values(&found.packages[0].requires), group(&found.packages[0], "tests-require")], [["six"], ["mock"]]);
    assert!(found.test_config.test_suite.is_some());
}

#[test]
fn runaway_scripts_stop() {
    for script in [
        "def f(): return [f(), f()]\nf()".to_owned(),
        "x = 'ab'\nfor i in range(999): x = x + x".to_owned(),
        "x = []\nfor i in range(999): x = [x, x]".to_owned(),
        "for i in range(999):\n for j in range(999):\n  for k in range(999): g()".to_owned(),
        format!("x = {}1{}", "[(".repeat(5000), ")]".repeat(5000)),
        format!("x = 1{}", " + 1".repeat(5000)),
    ] {
        assert!(package(&format!("//- setup.py\n{script}\nsetup(install_requires=x)")).buildable, "{script}");
    }
}

#[test]
fn huge_files_and_long_chains_of_includes_are_warnings() {
    let huge = gather(&Tree::of([("requirements.txt".to_owned(), vec![b'a'; 17 << 20])]));
    assert_eq!(values(&huge.warnings), ["not read: it is over 16 MiB"]);
    let chain: String = (0..40).map(|n| format!("//- {n}.txt\n-r {}.txt\n", n + 1)).collect();
    assert_eq!(places(&evidence(&format!("//- requirements.txt\n-r 0.txt\n{chain}")).warnings), ["14.txt:1"]);
}

const CONFIGPARSER: &str = "
import configparser, json, sys
def read(text: str) -> object:
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = str
    try:
        parser.read_string(text)
    except (configparser.Error, AttributeError):
        return None
    return [[s, [[k, [x for x in v.split('\\n') if x]] for k, v in parser.items(s)]] for s in parser.sections()]
print(json.dumps([read(text) for text in json.load(sys.stdin)]))
";

#[test]
fn ini_agrees_with_configparser() {
    let line = r"( {0,3}|\t)(\[[st]\]( x)?|[abc] ?[=:] ?[xy:=#;\[ ]{0,4}|[abc]=|[#;] z|word|)";
    let files = prop::collection::vec(line, 0..8).prop_map(|lines| format!("[s]\n{}", lines.join("\n")));
    let mut runner = TestRunner::deterministic();
    let texts: Vec<_> = (0..500).map(|_| files.new_tree(&mut runner).unwrap().current()).collect();
    let mut python = Command::new("python3");
    let mut python = python.args(["-c", CONFIGPARSER]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(&serde_json::to_vec(&texts).unwrap()).unwrap();
    let expected: Vec<serde_json::Value> = serde_json::from_slice(&python.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(expected.len(), texts.len());
    for (text, expected) in texts.iter().zip(expected) {
        let tree = Tree::of([("f".to_owned(), text.clone().into_bytes())]);
        let sections = ini::read(&tree, "f").unwrap().sections;
        let entries = |section: &ini::Section| {
            Vec::from_iter(section.entries.iter().map(|entry| (entry.key.clone(), values(&entry.lines))))
        };
        let read = Vec::from_iter(sections.iter().map(|section| (&section.name, entries(section))));
        assert_eq!(serde_json::json!(tree.problems().0.is_empty().then_some(read)), expected, "{text}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_files_never_panic(edits in prop::collection::vec((any::<u16>(), 0..4_usize, r#"[ -/:-@\[-`{-~\n0é]{0,3}"#), 1..6)) {
        let found = read_saved(|text| {
            let mut bytes = text.as_bytes().to_vec();
            for (place, cut, new) in &edits {
                let start = usize::from(*place) % (bytes.len() + 1);
                bytes.splice(start..bytes.len().min(start + cut), new.bytes());
            }
            bytes
        });
        prop_assert_eq!(&found["code"]["python_files"], 3);
    }

    #[test]
    fn credentials_leave_no_requirements_line(start in "(-e |a @ |-r |)", end in r"[ -~é]{0,12}") {
        let read = crate::pip::line(&format!("{start}git+https://me:hunter2@example.org/{end}"), "", "");
        prop_assert_eq!(format!("{read:?}").find("hunter2"), None);
    }
}
