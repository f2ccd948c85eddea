//! What `answer-keys/` holds.

use std::path::{Path, PathBuf};

use envbuild_keys::{Key, Snapshot};
use envbuild_model::Name;

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../answer-keys").join(name)
}

#[test]
fn the_schemas_are_current() {
    let schemas =
        [("key.schema.json", schemars::schema_for!(Key)), ("snapshot.schema.json", schemars::schema_for!(Snapshot))];
    for (name, schema) in schemas {
        let text = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(stored(name), &text).unwrap();
        }
        assert_eq!(std::fs::read_to_string(stored(name)).unwrap(), text, "run again with UPDATE_SCHEMAS=1");
    }
}

#[test]
fn a_key_of_format_1_opens() {
    let key = Key::read(&stored("greeter.json")).unwrap();
    assert_eq!((key.format, key.minor().unwrap().to_string()), (1, "3.7".to_owned()));
    assert_eq!(key.distributions[&Name::new("six")].version.as_deref(), Some("1.12.0"));
}
