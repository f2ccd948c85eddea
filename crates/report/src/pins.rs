//! What all the results of one page must have in common.

use envbuild_keys::Pins;
use envbuild_model::{Context, Error, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::HINT;

/// A record or a line of a batch names only its release of envbuild. An audit names its data set and its snapshot too.
#[derive(Default, Serialize)]
pub struct Pinned {
    envbuild: Option<Seen<String>>,
    pins: Option<Seen<Pins>>,
}

#[derive(Serialize)]
#[serde(transparent)]
struct Seen<T> {
    value: T,
    #[serde(skip)]
    file: String,
}

impl Pinned {
    pub fn admit(&mut self, file: &str, document: &Value) -> Result<()> {
        if let Some(pins) = document.get("pins") {
            let pins = Pins::deserialize(pins).given(|| format!("read the pins of {file}"), HINT)?;
            agree(&mut self.pins, pins, file)?;
        }
        let release = [document, &document["pins"], &document["batch"]].iter().find_map(|it| it["envbuild"].as_str());
        release.map_or(Ok(()), |release| agree(&mut self.envbuild, format!("envbuild {release}"), file))
    }
}

fn agree<T: PartialEq + Clone + std::fmt::Display>(first: &mut Option<Seen<T>>, value: T, file: &str) -> Result<()> {
    let first = first.get_or_insert_with(|| Seen { value: value.clone(), file: file.to_owned() });
    if first.value == value {
        return Ok(());
    }
    let both = format!("{} has ({}), and {file} has ({value})", first.file, first.value);
    let cause = format!("results with different pins cannot be merged: {both}");
    Err(Error::input(cause, "report them apart, or measure both under the same pins"))
}
