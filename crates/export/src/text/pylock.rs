//! `pylock.toml`, as PEP 751 has it.

use envbuild_model::lock::{Artifact, Lock, Package};
use envbuild_model::{Context, Result};
use serde_json::{Value, json};

/// The format wants a place for each file and a lock names no mirror, so the index's files are looked for in `folder`,
/// which is relative to the pylock.
pub fn pylock(lock: &Lock, folder: &str) -> Result<String> {
    let packages: Vec<Value> = lock.packages.iter().map(|package| entry(package, folder)).collect();
    let document = json!({
        "lock-version": "1.0",
        "created-by": "envbuild",
        "requires-python": format!("=={}.*", lock.python),
        "packages": packages,
    });
    Ok(super::pins::heading(lock) + &toml::to_string(&document).doing(|| "write a pylock")?)
}

fn entry(Package { name, version, artifact, .. }: &Package, folder: &str) -> Value {
    match artifact {
        Artifact::File { file, sha256 } => {
            let file = json!({"name": file, "path": format!("{folder}/{file}"), "hashes": {"sha256": sha256}});
            match artifact.is_wheel() {
                true => json!({"name": name, "version": version, "wheels": [file]}),
                false => json!({"name": name, "version": version, "sdist": file}),
            }
        }
        Artifact::Url { url, sha256 } => {
            json!({"name": name, "version": version, "archive": {"url": url, "hashes": {"sha256": sha256}}})
        }
        Artifact::Git { git, commit, subdirectory } => {
            let mut vcs = json!({"type": "git", "url": git, "commit-id": commit});
            if !subdirectory.is_empty() {
                vcs["subdirectory"] = json!(subdirectory);
            }
            json!({"name": name, "vcs": vcs})
        }
    }
}
