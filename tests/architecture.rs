//! Planning is pure and blind to the answers.

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Envbuild, Project};

/// Every crate that one of ours depends on, and through our others.
fn dependencies(name: &str) -> BTreeSet<String> {
    let manifest = fs::read_to_string(format!("{}/../{name}/Cargo.toml", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let table = manifest.split("\n[dependencies]\n").nth(1).unwrap().split("\n[").next().unwrap();
    let direct = table.lines().filter_map(|line| line.split(['.', ' ']).next()).filter(|name| !name.is_empty());
    let ours = direct.clone().filter_map(|name| name.strip_prefix("envbuild-")).flat_map(dependencies);
    direct.map(str::to_owned).chain(ours).collect()
}

#[test]
fn the_deciding_crates_depend_on_nothing_that_does_io_or_holds_answers() {
    let pure = [
        "chrono",
        "encoding_rs",
        "hex",
        "pep440_rs",
        "pep508_rs",
        "regex",
        "schemars",
        "serde",
        "serde_json",
        "sha2",
        "toml",
    ];
    for name in ["plan", "spec", "repair"] {
        let mut others = dependencies(name);
        assert!(others.remove("envbuild-model"));
        others.retain(|other| other != "envbuild-plan" && !pure.contains(&other.as_str()));
        assert_eq!(others, BTreeSet::new(), "{name}");
    }
}

#[test]
fn a_plan_is_the_same_whatever_key_lies_about_and_writes_nothing() {
    let (project, folder) = (Project::greeter(), tempfile::tempdir().unwrap());
    let envbuild = Envbuild { store: folder.path().join("store"), backend: "sandbox" };
    let plans = ["six==1.9.0", "six==1.16.0"].map(|key| {
        fs::write(format!("{}/requirements.txt", project.path()), key).unwrap();
        fs::create_dir_all(folder.path().join("answer-keys")).unwrap();
        fs::write(folder.path().join("answer-keys/greeter.txt"), key).unwrap();
        envbuild.command(&["plan", project.path(), "--json"]).current_dir(folder.path()).output().unwrap().stdout
    });
    assert!(!plans[0].is_empty() && plans[0] == plans[1]);
    assert!(!envbuild.store.exists());
}
