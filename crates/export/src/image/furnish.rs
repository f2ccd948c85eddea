//! What envbuild adds to an image: activation, its commands, and the sentinel.

use std::collections::BTreeMap;

use envbuild_model::plan::{Build, Setup};
use envbuild_model::{Context, Result};
use envbuild_runner::{HARNESS, Mode, Request};
use envbuild_store::Store;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::files::{Entry, Files};
use crate::shell::{is_variable, quote};

const ACTIVATE: &str = "/opt/miniconda3/bin/activate";

macro_rules! shipped {
    ($($place:literal = $file:literal,)+) => { &[$(($place, include_str!(concat!("../../image/", $file)))),+] };
}

const SHIPPED: &[(&str, &str)] = shipped![
    "/opt/miniconda3/bin/activate" = "activate.sh",
    "/opt/miniconda3/bin/conda" = "conda.sh",
    "/opt/envbuild/evaluate.py" = "evaluate.py",
    "/opt/envbuild/isolation.py" = "isolation.py",
    "/usr/local/bin/envbuild-run" = "run.sh",
    "/usr/local/bin/envbuild-sentinel" = "sentinel.sh",
];

/// What an image was made for. It stands in `/etc/envbuild/sentinel.json` and in the label [`Sentinel::LABEL`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sentinel {
    pub instance_id: Option<String>,
    pub commit: String,
    /// The id of the environment.
    pub id: String,
    /// The SHA-256 of the lock's text.
    pub lock: String,
    /// The digest of the base.
    pub base: String,
    pub envbuild: String,
}

impl Sentinel {
    pub const LABEL: &str = "envbuild.sentinel";
}

/// The same in every image of one release.
pub(super) fn commands() -> Files {
    let mut files = Files::default();
    envbuild_runner::FILES.iter().for_each(|(name, text)| files.text(&format!("{HARNESS}/{name}"), *text));
    SHIPPED.iter().for_each(|(place, text)| files.text(place, *text));
    // A login shell resets PATH.
    for place in ["/etc/profile.d/envbuild.sh", "/opt/miniconda3/etc/profile.d/conda.sh"] {
        files.put(place, Entry::Link(ACTIVATE.into()));
    }
    // The harnesses work as root in a checkout that the user owns.
    files.text("/etc/gitconfig", "[safe]\n\tdirectory = *\n");
    files
}

pub(super) fn particulars(
    store: &Store,
    (sentinel, lock): (&Sentinel, &str),
    setup: &Setup,
    variables: &BTreeMap<String, String>,
) -> Result<Files> {
    let mut files = Files::default();
    let mut keep = |name: &str, text: String| files.text(&format!("/etc/envbuild/{name}"), text);
    keep("sentinel.json", format!("{:#}\n", json!(sentinel)));
    keep("lock.toml", lock.to_owned());
    keep("services.json", json!(setup.services).to_string());
    keep("request.json", request(store, setup)?);
    let exports = variables.iter().filter(|(name, _)| is_variable(name) && *name != "PATH");
    let path = format!("PATH={}\"${{PATH:+:$PATH}}\"", quote(&variables["PATH"]));
    let path = format!("case \"${{PATH-}}\" in {}*) ;; *) export {path} ;; esac\n", quote(&variables["PATH"]));
    keep(
        "variables.sh",
        exports.map(|(name, value)| format!("export {name}={}\n", quote(value))).chain([path]).collect(),
    );
    let probe: String = crate::isolation::arguments(&sentinel.commit, setup).map(|word| quote(&word) + " ").collect();
    files.text("/usr/local/bin/envbuild-isolation", format!("#!/bin/sh\nexec python {HARNESS}/isolation.py {probe}\n"));
    Ok(files)
}

/// The harness's request for some tests, with the ids left open.
fn request(store: &Store, setup: &Setup) -> Result<String> {
    let (scratch, mut setup) = (store.scratch()?, setup.clone());
    for build in setup.projects.iter_mut().filter_map(|project| project.build.as_mut()) {
        build.variables = Build::with_flags(&build.variables);
    }
    Request { setup: &setup, mode: Mode::Ids(Vec::new()), inspect: false }.write(scratch.path())?;
    std::fs::read_to_string(scratch.path().join("request.json")).doing(|| "read the harness's request")
}
