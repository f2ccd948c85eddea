//! Files of JSON or JSON Lines.

use std::path::Path;

use envbuild_model::text::decode;
use envbuild_model::{Context, Result};
use serde_json::Value;

/// Every JSON document in a file.
pub(crate) fn documents(path: &Path, hint: &str) -> Result<Vec<Value>> {
    let doing = || format!("read {}", path.display());
    let text = decode(&std::fs::read(path).given(doing, hint)?);
    serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>().given(doing, hint)
}
