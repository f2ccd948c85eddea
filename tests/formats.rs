//! Every release opens the samples in `fixtures/formats` whole, and refuses what a later one wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use envbuild_engine::Ledger;
use envbuild_keys::Key;
use envbuild_model::lock::Lock;
use envbuild_store::Store;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Envbuild, Project};

const ID: &str = "1cb4d5fa8d40";
const RECORD: &str = "store/records/1cb4d5fa8d40/1.json";
const LOG: &str = "store/records/1cb4d5fa8d40/1.log";
const LOCK: &str = "store/records/1cb4d5fa8d40/lock.toml";
const IDENTITY: &str = "a3af4834153a7850055d4c9a27203ae2c7db0665";
const ENTRY: &str =
    "store/ledger/a3af4834153a7850055d4c9a27203ae2c7db0665/58a0334c2b48f4a821bd096500e8b9451809c5c5.json";

/// A throwaway copy of the samples of format 1.
struct Samples(TempDir);

impl Samples {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/formats/1/.");
        assert!(Command::new("cp").arg("-r").arg(source).arg(folder.path()).status().unwrap().success());
        Self(folder)
    }

    /// With one file as a later release might write it.
    fn with(name: &str, text: &str) -> Self {
        let samples = Self::new();
        fs::write(samples.path(name), text).unwrap();
        samples
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        self.text(name).parse().unwrap()
    }

    fn envbuild(&self) -> Envbuild {
        Envbuild { store: self.path("store"), backend: "sandbox" }
    }

    fn ledger(&self) -> envbuild_model::Result<Value> {
        Ledger::freeze(&Store::open(&self.path("store"))?).map(|ledger| json!(ledger))
    }
}

pub fn sample_record() -> Value {
    Samples::new().json(RECORD)
}

/// Asserts that nothing of `stored` was lost or changed. A later release may add fields.
#[track_caller]
fn keeps(opened: &Value, stored: &Value) {
    match (opened, stored) {
        (_, Value::Object(fields)) => fields.iter().for_each(|(name, stored)| keeps(&opened[name], stored)),
        (Value::Array(opened), Value::Array(stored)) if opened.len() == stored.len() => {
            opened.iter().zip(stored).for_each(|(opened, stored)| keeps(opened, stored));
        }
        _ => assert_eq!(opened, stored),
    }
}

#[test]
fn a_store_opens_whole() {
    let samples = Samples::new();
    let (envbuild, record) = (samples.envbuild(), samples.json(RECORD));
    keeps(&envbuild.run(&["show", "1cb4", "--json"]).json(), &record);
    keeps(&envbuild.run(&["list", "--json"]).json(), &json!([record]));
    assert!(envbuild.run(&["show", ID]).ok().contains("add mock"));
    assert_eq!(envbuild.run(&["logs", ID]).ok(), samples.text(LOG).trim_end());
    assert!(envbuild.run(&["why", ID, "six"]).ok().contains("mock (repair missing-module) → six"));
    keeps(&samples.ledger().unwrap()["entries"][IDENTITY], &json!([samples.json(ENTRY)]));
}

#[test]
fn a_lock_and_a_key_open_whole() {
    let samples = Samples::new();
    let lock = Lock::from_text(&samples.text(LOCK), LOCK).unwrap();
    keeps(&json!(lock), &toml::from_str(&samples.text(LOCK)).unwrap());
    keeps(&json!(Key::read(&samples.path("key.json")).unwrap()), &samples.json("key.json"));
    let audit = samples.envbuild().run(&["audit", ID, "--json", "--key", samples.path("key.json").to_str().unwrap()]);
    assert_eq!((audit.code, &audit.json()["exact"]), (0, &json!(16)));
}

#[test]
fn a_newer_format_is_refused() {
    const NEWER: &str = "has format 99, and this envbuild reads formats up to";
    let (json, toml) = (r#"{"format": 99, "unknown": []}"#, "format = 99\nunknown = []\n");

    Samples::with("store/format", "99\n").envbuild().run(&["list"]).refused(2, NEWER);
    let samples = Samples::with(RECORD, json);
    for arguments in [&["list"][..], &["show", ID], &["logs", ID]] {
        samples.envbuild().run(arguments).refused(2, NEWER);
    }

    let (samples, project) = (Samples::with(LOCK, toml), Project::greeter());
    samples.envbuild().run(&["why", ID, "six"]).refused(2, NEWER);
    samples.envbuild().run(&[project.path(), "--lock", samples.path(LOCK).to_str().unwrap()]).refused(2, NEWER);

    let samples = Samples::with("key.json", json);
    samples.envbuild().run(&["audit", ID, "--key", samples.path("key.json").to_str().unwrap()]).refused(2, NEWER);

    let entry = samples.text(ENTRY).replace(r#""format": 1"#, r#""format": 99"#);
    assert!(Samples::with(ENTRY, &entry).ledger().unwrap_err().cause.contains(NEWER));
}
