//! Installing a wheel without running anything.

pub(crate) mod scripts;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use envbuild_model::text::decode;
use envbuild_model::{Minor, Result};

use crate::Metadata;
use crate::archive::{Times, Unpacker, Zip, confined, damaged, open_zip, small_member, zip_names};

struct Wheel<'a> {
    path: &'a Path,
    zip: Zip,
    names: Vec<String>,
    dist_info: String,
}

impl<'a> Wheel<'a> {
    fn open(path: &'a Path) -> Result<Self> {
        let zip = open_zip(path)?;
        let names = zip_names(&zip);
        let project = |name: &str| name.split('-').next().unwrap_or_default().to_lowercase().replace('.', "_");
        let own = project(&path.file_name().unwrap_or_default().to_string_lossy());
        let folders = names.iter().filter_map(|name| name.strip_suffix("/METADATA"));
        let found = folders.filter(|folder| folder.ends_with(".dist-info") && !folder.contains('/'));
        let dist_info = found.min_by_key(|folder| project(folder) != own).map(str::to_owned);
        Ok(Self { path, zip, dist_info: dist_info.ok_or_else(|| damaged(path, "it has no METADATA"))?, names })
    }

    /// A file of the `.dist-info` folder; empty if there is none.
    fn text(&mut self, file: &str) -> Result<String> {
        let wanted = format!("{}/{file}", self.dist_info);
        let Some(index) = self.names.iter().position(|name| *name == wanted) else { return Ok(String::new()) };
        let member = self.zip.by_index(index).map_err(|error| damaged(self.path, error))?;
        Ok(decode(&small_member(self.path, member)?))
    }
}

pub fn wheel_metadata(wheel: &Path) -> Result<Metadata> {
    Metadata::parse(&Wheel::open(wheel)?.text("METADATA")?)
}

/// Lays a wheel's files out in `prefix_dir` as they stand in the environment's prefix.
pub fn install_wheel(path: &Path, python: Minor, prefix_dir: &Path) -> Result<()> {
    let mut wheel = Wheel::open(path)?;
    let (old_record, entry_points) = (wheel.text("RECORD")?, wheel.text("entry_points.txt")?);
    let hashes: HashMap<&str, &str> =
        old_record.lines().filter_map(|line| line.rsplit_once(',')?.0.rsplit_once(',')).collect();
    let mut unpacker = Unpacker::new(path, prefix_dir, Times::ByContent)?;
    let mut record = BTreeMap::new();
    for (index, name) in wheel.names.iter().enumerate().filter(|(_, name)| !name.ends_with('/')) {
        let member = confined(name.as_bytes()).ok_or_else(|| damaged(path, format!("`{name}` lies outside it")))?;
        let target = destination(&member, &wheel.dist_info, python);
        let content = wheel.zip.by_index(index).map_err(|error| damaged(path, error))?;
        let (hash, size) = if target.starts_with("bin") {
            ("", unpacker.file(&target, true, with_shebang(path, content)?)?)
        } else {
            let executable = content.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
            (hashes.get(name.as_str()).copied().unwrap_or_default(), unpacker.file(&target, executable, content)?)
        };
        record.insert(target, format!("{hash},{size}"));
    }
    let site = PathBuf::from(python.site_packages());
    let dist_info = site.join(&wheel.dist_info);
    let scripts = scripts::declared(&entry_points, python);
    let scripts = scripts.iter().map(|(name, text)| (Path::new("bin").join(name), text.as_str()));
    for (target, text) in scripts.chain([(dist_info.join("INSTALLER"), "envbuild\n")]) {
        let size = unpacker.file(&target, target.starts_with("bin"), text.as_bytes())?;
        record.insert(target, format!(",{size}"));
    }
    record.insert(dist_info.join("RECORD"), ",".to_owned());
    let record: String = record.iter().map(|(file, rest)| format!("{},{rest}\n", record_path(file, &site))).collect();
    unpacker.file(&dist_info.join("RECORD"), false, record.as_bytes())?;
    unpacker.finish()
}

/// Where a member goes, relative to the prefix. Old wheels spell `.data` and `.dist-info` differently.
fn destination(member: &Path, dist_info: &str, python: Minor) -> PathBuf {
    let (site, mut parts) = (PathBuf::from(python.site_packages()), member.iter());
    let in_data = parts.next().and_then(|top| top.to_str()).is_some_and(|top| top.ends_with(".data"));
    let folder = match parts.next().filter(|_| in_data && member.iter().count() > 2).and_then(|kind| kind.to_str()) {
        Some("purelib" | "platlib") => site,
        Some("scripts") => "bin".into(),
        Some("data") => PathBuf::new(),
        Some("headers") => {
            let flags = if (Minor(3, 2)..Minor(3, 8)).contains(&python) { "m" } else { "" };
            let project = dist_info.split('-').next().and_then(|name| confined(name.as_bytes()));
            Path::new(&format!("include/python{python}{flags}")).join(project.unwrap_or_default())
        }
        _ => return site.join(member),
    };
    folder.join(parts.as_path())
}

/// A script whose `#!python` line names the environment's interpreter.
fn with_shebang(wheel: &Path, script: impl Read) -> Result<impl Read> {
    let (mut rest, mut first) = (BufReader::new(script), Vec::new());
    rest.by_ref().take(4096).read_until(b'\n', &mut first).map_err(|error| damaged(wheel, error))?;
    if first.starts_with(b"#!python") {
        first = format!("{}\n", scripts::shebang()).into_bytes();
    }
    Ok(std::io::Cursor::new(first).chain(rest))
}

/// A file's field in `RECORD`: relative to site-packages, and quoted as in CSV.
fn record_path(file: &Path, site: &Path) -> String {
    let path = file.strip_prefix(site).map_or_else(|_| Path::new("../../..").join(file), Path::to_owned);
    let path = path.to_string_lossy();
    if path.contains([',', '"', '\n', '\r']) { format!("\"{}\"", path.replace('"', "\"\"")) } else { path.into_owned() }
}
