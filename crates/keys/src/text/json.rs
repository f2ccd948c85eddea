//! envbuild's own keys, and what pip and conda print when asked for JSON.

use envbuild_model::{Result, check_format};
use serde::Deserialize;
use serde_json::Value;

use super::{conda, pip};
use crate::Key;

#[derive(Deserialize)]
struct Listed {
    name: String,
    version: String,
    editable_project_location: Option<String>,
    build_string: Option<String>,
}

/// The inner error says why this is no key. What follows the document, such as a notice from pip, is ignored.
pub(super) fn read(text: &str, path: &str) -> Result<Result<Key, String>> {
    let document = match Value::deserialize(&mut serde_json::Deserializer::from_str(text)) {
        Ok(document) => document,
        Err(error) => return Ok(Err(error.to_string())),
    };
    if let Some(format) = document["format"].as_u64() {
        check_format(&format!("the key {path}"), u32::try_from(format).unwrap_or(u32::MAX), Key::FORMAT)?;
        return Ok(Key::deserialize(document).map_err(|error| error.to_string()));
    }
    Ok(match document["dependencies"].as_array() {
        Some(dependencies) => export(dependencies),
        None if document.is_array() => list(document),
        None => Err("it has neither `format` nor `dependencies`".to_owned()),
    })
}

fn list(document: Value) -> Result<Key, String> {
    let mut key = Key::empty();
    for row in Vec::<Listed>::deserialize(document).map_err(|error| error.to_string())? {
        match row.build_string {
            Some(build) => conda::package(&mut key, &row.name, &row.version, Some(&build)),
            None => pip::listed(&mut key, &row.name, &row.version, &row.editable_project_location.unwrap_or_default()),
        }?;
    }
    Ok(key)
}

fn export(dependencies: &[Value]) -> Result<Key, String> {
    let mut key = Key::empty();
    for dependency in dependencies {
        if let Some(spec) = dependency.as_str() {
            conda::spec(&mut key, spec)?;
        }
        for line in dependency["pip"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            pip::frozen(&mut key, line)?;
        }
    }
    Ok(key)
}
