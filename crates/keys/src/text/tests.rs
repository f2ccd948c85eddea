use envbuild_model::Name;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::{Installer, Key};

fn key(text: &str) -> Key {
    Key::parse(text, "k").unwrap()
}

fn listed(key: &Key) -> String {
    let entries = key.distributions.iter().map(|(name, it)| format!("{name} {}", it.version.as_deref().unwrap_or("?")));
    entries.collect::<Vec<_>>().join(", ")
}

#[test]
fn every_form_of_pip_gives_the_same_key() {
    let forms = [
        "$ pip freeze\nWARNING: old\nPyYAML==5.1\n-e git+https://example.org/a@1#egg=my_app\nsix==1.12.0  # why\npkg_resources==0.0.0\n",
        "-i https://example.org\n# Editable install with no version control (my-app==1)\n-e /src\npyyaml==5.1 \\\n  --hash=sha256:00\nsix @ file:///w/six-1.12.0-py3-none-any.whl\n",
        "Package Version Editable project location\n------- ------- ----\nmy-app  1.0     /src/app\nPyYAML  5.1\nsix\t1.12.0\n\n[notice] A new release\n",
        "my-app (1.0, /src/app)\nPyYAML (5.1)\nsix (1.12.0)\nYou are using pip version 8.1.1\n",
        "Package Version Location\nmy-app 1 /src /e/site-packages pip\nPyYAML 5.1 /e/site-packages pip\nsix 1.12.0 /e/site-packages pip\n",
        r#"[{"name": "PyYAML", "version": "5.1"}, {"name": "six", "version": "1.12.0"},
            {"name": "my_app", "version": "1", "editable_project_location": "/src"}]
           [notice] A new release"#,
    ];
    for form in forms {
        let key = key(form);
        assert_eq!(listed(&key), "pyyaml 5.1, six 1.12.0", "{form}");
        assert_eq!(Vec::from_iter(key.projects), [Name::new("my-app")], "{form}");
    }
}

#[test]
fn a_path_in_place_of_a_version_is_no_version() {
    let key = key("six @ file:///croot/six_1644875935023/work\nwheel==0.44.0\n");
    assert_eq!(listed(&key), "six ?, wheel 0.44.0");
    assert!(key.unlisted.contains(&Name::new("pip")) && !key.unlisted.contains(&Name::new("wheel")));
}

#[test]
fn conda_distributions_are_told_from_libraries_and_renamed() {
    let with_builds = "name: x\nchannels:\n  - defaults\ndependencies:\n  - python=3.9.21=he870216_1\n  - tzdata=2025a=h04d1e81_0
  - python-tzdata=2024.1=pyhd8ed1ab_0\n  - matplotlib-base=3.8.0=py39h1_0\n  - pyqt=5.15.9=py39h5_5\n  - python_abi=3.9=2_cp39
  - conda-forge::six=1.16.0=pyhd3eb1b0_1\n  - zlib=1.2.13=h5eee18b_1\n  - pip:\n      - six==1.12.0\nprefix: /e\n";
    let strip =
        |line: &str| if line.contains("==") { line } else { line.rsplit_once('=').map_or(line, |it| it.0) }.to_owned();
    let without_builds = with_builds.lines().map(strip).collect::<Vec<_>>().join("\n");
    for key in [key(with_builds), key(&without_builds)] {
        assert_eq!(key.python.as_deref(), Some("3.9.21"));
        assert_eq!(listed(&key), "matplotlib 3.8.0, pyqt5 5.15.9, six 1.12.0, tzdata 2024.1");
        assert_eq!(Vec::from_iter(key.conda.keys()), ["python_abi", "tzdata", "zlib"]);
        let installers = ["six", "tzdata"].map(|name| key.distributions[&Name::new(name)].installer);
        assert_eq!(installers, [Installer::Pip, Installer::Conda]);
    }
}

#[test]
fn conda_list_is_a_key() {
    let key = key(
        "# packages in environment at /e:\n# Name Version Build Channel\npython 3.8.20 h1_0\nsix 1.16.0 pypi_0 pypi\nxz 5.6 h5_1\n",
    );
    assert_eq!((key.python.as_deref(), listed(&key), key.conda.len()), (Some("3.8.20"), "six 1.16.0".to_owned(), 1));
}

#[test]
fn what_is_no_key_is_refused_with_its_line() {
    let refusals = [
        ("", "lists no package"),
        ("a==1\nsix>=1.12\n", "line 2: `six>=1.12` is not pinned"),
        ("six==1\nSix==2\n", "line 2: six is listed twice"),
        ("dependencies:\n  - numpy\n", "line 2: `numpy` has no exact version"),
        ("dear reader\n", "line 1"),
        ("git+https://me:secret@example.org/a\n", "an address has no name"),
        (r#"{"format": 2}"#, "has format 2"),
    ];
    for (text, cause) in refusals {
        let error = Key::parse(text, "k").unwrap_err();
        assert!(error.cause.contains(cause) && !error.cause.contains("secret") && error.exit_code() == 2, "{error}");
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_text_is_a_key_that_survives_json_or_an_error(
        text in r"(dependencies:\n|  - |pip:|-e |#egg=|[a-cé]|[0-2.]|==|=|[ @(\[{\n\r#:/])*"
    ) {
        if let Ok(key) = Key::parse(&text, "k") {
            prop_assert_eq!(Key::parse(&key.to_json(), "k").unwrap(), key);
        }
    }
}
