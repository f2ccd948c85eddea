//! Patches to grade, in the official harness's shapes.

use std::collections::BTreeMap;
use std::path::Path;

use envbuild_model::{Context, Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::documents::documents;

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Prediction {
    pub model: String,
    pub patch: String,
}

#[derive(Deserialize)]
struct Entry {
    instance_id: String,
    model_name_or_path: Option<String>,
    #[serde(deserialize_with = "Option::deserialize")]
    model_patch: Option<String>,
}

/// The predictions by instance. They may stand in a list, one a line, or in an object under their instances' ids.
pub fn read_predictions(path: &Path) -> Result<BTreeMap<String, Prediction>> {
    let hint = "give JSON or JSON Lines with `instance_id`, `model_name_or_path` and `model_patch`";
    let mut predictions = BTreeMap::new();
    for (index, entry) in documents(path, hint)?.into_iter().flat_map(entries).enumerate() {
        let doing = || format!("read prediction {} of {}", index + 1, path.display());
        let Entry { instance_id, model_name_or_path, model_patch } =
            serde_json::from_value(entry).given(doing, hint)?;
        let prediction =
            Prediction { model: model_name_or_path.unwrap_or_default(), patch: model_patch.unwrap_or_default() };
        if predictions.insert(instance_id.clone(), prediction).is_some() {
            let cause = format!("{} has two predictions for {instance_id}", path.display());
            return Err(Error::input(cause, "grade each model's predictions in a run of their own"));
        }
    }
    Ok(predictions)
}

fn entries(document: Value) -> Vec<Value> {
    let named = |(id, mut entry): (String, Value)| {
        if let Some(fields) = entry.as_object_mut() {
            fields.entry("instance_id").or_insert(id.into());
        }
        entry
    };
    match document {
        Value::Array(entries) => entries,
        Value::Object(by_id) if by_id.values().all(Value::is_object) => by_id.into_iter().map(named).collect(),
        entry => vec![entry],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<BTreeMap<String, Prediction>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        read_predictions(file.path())
    }

    #[test]
    fn every_official_shape_reads_alike() {
        let (a, b) = (r#"{"instance_id":"a","model_patch":"x"}"#, r#"{"instance_id":"b","model_patch":null}"#);
        let lines = read(&format!("{a}\n{b}\n")).unwrap();
        assert_eq!((lines["a"].patch.as_str(), lines["b"].patch.as_str()), ("x", ""));
        assert_eq!(read(&format!("[{a},{b}]")).unwrap(), lines);
        assert_eq!(read(&format!(r#"{{"a":{{"model_patch":"x"}},"b":{b}}}"#)).unwrap(), lines);
        assert!(read(&format!("{a}{a}")).unwrap_err().cause.contains("two predictions for a"));
        assert!(read(r#"{"instance_id":"a","patch":"x"}"#).unwrap_err().cause.contains("model_patch"));
    }
}
