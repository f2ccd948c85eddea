//! `requirements.txt` and `environment.yml`.

use envbuild_model::lock::{Artifact, CondaPackage, Lock, Package};
use serde_json::json;

/// Every locked distribution for pip or uv. pip wants a hash for all or for none, and a git commit has none.
pub fn requirements(lock: &Lock) -> String {
    let hashes: Option<Vec<&str>> = lock.packages.iter().map(|package| sha256(&package.artifact)).collect();
    let mut text = heading(lock);
    text += "# Install with `pip install --no-deps -r FILE`, then the checkout with `pip install --no-deps -e .`.\n";
    for (place, package) in lock.packages.iter().enumerate() {
        text += &pin(package);
        text.extend(hashes.iter().map(|hashes| format!(" --hash=sha256:{}", one_word(hashes[place]))));
        text.push('\n');
    }
    text
}

/// The interpreter and its libraries by build, and the distributions for the pip inside. JSON strings are YAML too.
pub fn conda(lock: &Lock) -> String {
    let mut text = heading(lock) + "name: testbed\nchannels:\n  - conda-forge\n  - nodefaults\ndependencies:\n";
    text.extend(lock.conda.iter().map(|package| format!("  - {}\n", json!(match_spec(package)))));
    text += "  - pip\n";
    if !lock.packages.is_empty() {
        text += "  - pip:\n";
        text.extend(lock.packages.iter().map(|package| format!("      - {}\n", json!(pin(package)))));
    }
    if !lock.setup.variables.is_empty() {
        text += "variables:\n";
        text.extend(lock.setup.variables.iter().map(|(name, value)| format!("  {}: {}\n", json!(name), json!(value))));
    }
    text
}

pub(super) fn heading(lock: &Lock) -> String {
    let (commit, day) = (one_word(&lock.commit), lock.as_of.date_naive());
    format!("# Written by envbuild for commit {commit}: Python {}, as of {day}.\n", lock.python)
}

/// The requirement that selects this package and no other.
pub(super) fn pin(Package { name, version, artifact, .. }: &Package) -> String {
    match artifact {
        Artifact::File { .. } => format!("{name}=={version}"),
        Artifact::Url { url, .. } => format!("{name} @ {}", one_word(url)),
        Artifact::Git { git, commit, subdirectory } => {
            let fragment =
                if subdirectory.is_empty() { String::new() } else { format!("#subdirectory={subdirectory}") };
            format!("{name} @ {}", one_word(&format!("git+{git}@{commit}{fragment}")))
        }
    }
}

/// `name=version=build`. The build stands only in the file's name.
pub(super) fn match_spec(CondaPackage { name, version, file, .. }: &CondaPackage) -> String {
    let stem = file.trim_end_matches(".conda").trim_end_matches(".tar.bz2");
    format!("{name}={version}={}", stem.rsplit('-').next().unwrap_or(stem))
}

fn sha256(artifact: &Artifact) -> Option<&str> {
    match artifact {
        Artifact::File { sha256, .. } | Artifact::Url { sha256, .. } => Some(sha256),
        Artifact::Git { .. } => None,
    }
}

/// Percent-encodes whatever could start an option or a line, or name one of the reader's variables.
fn one_word(text: &str) -> String {
    let encode = |byte: u8| match byte.is_ascii_graphic() && !b"${}\\;'\"".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02X}"),
    };
    text.bytes().map(encode).collect()
}
