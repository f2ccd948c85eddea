//! The page: fixed markup, style and script, and the results as inert data.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use envbuild_keys::Score;
use envbuild_model::{Context, Date, Minor, Result};
use envbuild_plan::knowledge::{pythons, released};
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::pins::Pinned;
use crate::rows::Row;

const STYLE: &str = include_str!("../page/style.css");
const SCRIPT: &str = concat!(
    include_str!("../page/dom.js"),
    include_str!("../page/timeline.js"),
    include_str!("../page/detail.js"),
    include_str!("../page/rows.js"),
    include_str!("../page/overview.js"),
    include_str!("../page/main.js"),
);

#[derive(Serialize)]
struct Data<'a> {
    files: &'a [String],
    #[serde(flatten)]
    pinned: &'a Pinned,
    /// The timeline's lanes.
    releases: Vec<(Minor, Date)>,
    score: Option<&'a Score>,
    rows: &'a [Row],
}

pub fn render(files: &[String], pinned: &Pinned, score: Option<&Score>, rows: &[Row]) -> Result<String> {
    let releases = pythons().filter_map(|python| Some((python, released(python)?))).collect();
    let data = serde_json::to_string(&Data { files, pinned, releases, score, rows }).doing(|| "write the report")?;
    // Only `<` can end a script element or open a comment in it, and JSON has it only within strings.
    let data = data.replace('<', "\\u003c");
    let [style, script] = [STYLE, SCRIPT].map(|text| STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'"
    );
    Ok(format!(include_str!("../page/page.html"), policy = policy, style = STYLE, data = data, script = SCRIPT))
}
