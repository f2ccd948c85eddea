//! The published JSON Schemas, against this release and against what it really prints.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Envbuild, Project, Ran};

fn published(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../../docs/schemas/{name}.json"))
}

fn validate(name: &str, output: &Value) -> Ran {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, output.to_string()).unwrap();
    Ran::of(Command::new("jsonschema").arg("--instance").arg(file.path()).arg(published(name)))
}

/// A schema admits fields that later releases add, but must name all that this one prints.
#[track_caller]
fn conforms(name: &str, output: &Value) {
    validate(name, output).ok();
    let schema = fs::read_to_string(published(name)).unwrap();
    for field in output.as_object().into_iter().flat_map(|fields| fields.keys()) {
        assert!(schema.contains(&format!("\"{field}\": ")), "the schema `{name}` lacks `{field}`");
    }
}

#[test]
fn the_published_schemas_are_current() {
    let folder = TempDir::new().unwrap();
    let names = Envbuild::sandbox().run(&["schema", "--json", "--out", folder.path().to_str().unwrap()]).json();
    let names: Vec<String> = serde_json::from_value(names).unwrap();
    for name in &names {
        let is_current = fs::read(published(name)).ok() == fs::read(folder.path().join(format!("{name}.json"))).ok();
        assert!(is_current, "{name}.json is stale: run `envbuild schema --out docs/schemas`");
    }
    assert_eq!(fs::read_dir(published("record").parent().unwrap()).unwrap().count(), names.len());
}

#[test]
fn real_outputs_conform() {
    let (envbuild, project, folder) = (Envbuild::sandbox(), Project::greeter(), TempDir::new().unwrap());
    let run = |arguments: &[&str]| Ran::of(envbuild.command(&[&["--json"], arguments].concat()).current_dir(&folder));
    let read = |name: &str| fs::read_to_string(folder.path().join(name)).unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let lines = |name: &str| read(name).lines().map(|line| line.parse().unwrap()).collect::<Vec<Value>>();

    let record = run(&["lock", project.path(), "--out", "lock.toml"]).json();
    let id = record["id"].as_str().unwrap();
    conforms("record", &record);
    conforms("lock", &toml::from_str(&read("lock.toml")).unwrap());
    assert_eq!(validate("record", &json!({"id": id})).code, 1);

    write("freeze.txt", "six==1.10.0\n");
    let row = |name: &str, commit: &str| format!("{name},{},{commit},freeze.txt,/no/such/prefix\n", project.path());
    write("rows.csv", &format!("instance_id,repo,base_commit,key,prefix\n{}{}", row("a", "HEAD"), row("b", "gone")));
    let task = |name: &str, commit: &str| {
        let test_patch = "--- /dev/null\n+++ b/tests/test_new.py\n@@ -0,0 +1 @@\n+def test_new(): import new\n";
        let patch = "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+pass\n";
        let repo = project.path();
        json!({"instance_id": name, "repo": repo, "base_commit": commit, "patch": patch, "test_patch": test_patch})
    };
    write("tasks.jsonl", &format!("{}\n{}\n", task("a", "HEAD"), task("b", "gone")));
    for (name, arguments) in [
        ("plan", &["plan", project.path()][..]),
        ("test", &["test", id]),
        ("why", &["why", id, "six"]),
        ("logs", &["logs", id]),
        ("doctor", &["doctor"]),
        ("error", &["--store", "empty", "--offline", project.path()]),
        ("key", &["mine", "--key", "freeze.txt", "--out", "key.json"]),
        ("audit", &["audit", id, "--key", "key.json"]),
        ("summary", &["batch", "rows.csv", "--out", "records.jsonl"]),
        ("score", &["audit", "--records", "records.jsonl", "--keys", "rows.csv"]),
        ("check-rows", &["check", "rows.csv"]),
        ("report", &["report", "records.jsonl", "--out", "page.html"]),
        ("export", &["export", id, "--format", "requirements", "--out", "requirements.txt"]),
        ("summary", &["gate", "tasks.jsonl", "--out", "gate.jsonl"]),
        ("compare", &["compare", "gate.jsonl", "gate.jsonl"]),
    ] {
        conforms(name, &run(arguments).json());
    }
    for (name, lines) in [("batch", lines("records.jsonl")), ("gate", lines("gate.jsonl"))] {
        assert_eq!(lines.len(), 2);
        lines.iter().for_each(|line| conforms(name, line));
    }
}
