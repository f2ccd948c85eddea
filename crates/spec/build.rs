//! Lists the files of `specs/`, so that adding one takes no code.

use std::path::Path;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../../specs").canonicalize()?;
    println!("cargo::rerun-if-changed={}", folder.display());
    let mut entries = Vec::new();
    for entry in fs::read_dir(&folder)? {
        let entry = entry?;
        let name = format!("specs/{}", entry.file_name().display());
        if name.ends_with(".toml") {
            entries.push(format!("({name:?}, include_str!({:?})),", entry.path()));
        }
    }
    entries.sort();
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("official.rs"), format!("&[{}]", entries.concat()))?)
}
