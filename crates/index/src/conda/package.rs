//! Laying one conda package out as it stands in the prefix. Its link scripts are never run.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use envbuild_model::lock::CondaPackage;
use envbuild_model::text::decode;
use envbuild_model::{Context, Minor, Result};
use envbuild_store::remove_tree;
use serde_json::{Map, Value, json};
use walkdir::WalkDir;

use super::{bytecode, channel, placeholder};
use crate::archive::{Format, Times, Unpacker, confined, damaged, zip_names};
use crate::wheel::scripts::launcher;

/// What a line of `info/has_prefix` means when it gives only a path.
const OLD_PLACEHOLDER: &str = "/opt/anaconda1anaconda2anaconda3";
/// Installers that old interpreters bundle. The lock brings those of the date.
const BUNDLED: [&str; 5] = ["pip", "setuptools", "easy_install", "pkg_resources", "_markerlib"];

pub fn install(archive: &Path, package: &CondaPackage, python: Option<Minor>, prefix: &Path) -> Result<()> {
    let doing = || format!("install {}", package.file);
    extract(archive, prefix)?;
    let info = |name: &str| fs::read(prefix.join("info").join(name)).map(|bytes| decode(&bytes)).unwrap_or_default();
    let [index, paths, link]: [Value; 3] =
        ["index.json", "paths.json", "link.json"].map(|name| serde_json::from_str(&info(name)).unwrap_or_default());
    let Value::Object(record) = index else { return Err(damaged(archive, "it has no info/index.json")) };
    let edited = replace_placeholders(archive, prefix, &placeholders(&paths, &info("has_prefix")))?;
    remove_tree(&prefix.join("info")).doing(doing)?;
    for file in files(prefix).filter(|file| file.file_type().is_file()).map(walkdir::DirEntry::into_path) {
        if file.extension().is_some_and(|extension| extension == "pyc" || extension == "pyo") {
            bytecode::refresh(&file, &edited).doing(doing)?;
        }
    }
    let mut unpacker = Unpacker::new(archive, prefix, Times::ByContent)?;
    if let Some(python) = python.filter(|_| record.get("noarch").is_some_and(|kind| kind == "python")) {
        for (from, to) in [("site-packages", python.site_packages()), ("python-scripts", "bin".to_owned())] {
            if prefix.join(from).symlink_metadata().is_ok_and(|found| found.is_dir()) {
                unpacker.folder(Path::new(&to))?;
                envbuild_store::link_tree(&prefix.join(from), &prefix.join(to))?;
                remove_tree(&prefix.join(from)).doing(doing)?;
            }
        }
        let entry_points = link["noarch"]["entry_points"].as_array().into_iter().flatten();
        for (name, text) in entry_points.filter_map(|entry_point| launcher(entry_point.as_str()?)) {
            unpacker.file(&Path::new("bin").join(name), true, text.as_bytes())?;
        }
    }
    if let ("python", Ok(minor)) = (package.name.as_str(), package.version.parse()) {
        trim_interpreter(prefix, minor).doing(doing)?;
    }
    let (name, record) = conda_meta(record, package, prefix);
    unpacker.file(&Path::new("conda-meta").join(name), false, record.as_bytes())?;
    unpacker.finish()
}

fn extract(archive: &Path, prefix: &Path) -> Result<()> {
    let mut unpacker = Unpacker::new(archive, prefix, Times::ByContent)?;
    match Format::of(archive)? {
        Format::Zip(mut zip) => {
            for (index, _) in zip_names(&zip).iter().enumerate().filter(|(_, name)| name.ends_with(".tar.zst")) {
                let member = zip.by_index(index).map_err(|error| damaged(archive, error))?;
                unpacker.tar(zstd::Decoder::new(member).map_err(|error| damaged(archive, error))?)?;
            }
        }
        Format::Tar(stream) => unpacker.tar(stream)?,
    }
    unpacker.finish()
}

struct Placeholder {
    file: String,
    text: String,
    binary: bool,
}

fn placeholders(paths: &Value, has_prefix: &str) -> Vec<Placeholder> {
    let found = |file: &str, text: &str, binary| Placeholder { file: file.to_owned(), text: text.to_owned(), binary };
    if let Some(paths) = paths["paths"].as_array() {
        let read = |path: &Value| {
            Some(found(path["_path"].as_str()?, path["prefix_placeholder"].as_str()?, path["file_mode"] == "binary"))
        };
        return paths.iter().filter_map(read).collect();
    }
    let read = |line: &str| match line.splitn(3, ' ').map(|field| field.trim_matches('"')).collect::<Vec<_>>()[..] {
        [text, mode @ ("text" | "binary"), file] => found(file, text, mode == "binary"),
        _ => found(line, OLD_PLACEHOLDER, false),
    };
    has_prefix.lines().map(read).collect()
}

/// Returns the files that were edited.
fn replace_placeholders(archive: &Path, prefix: &Path, placeholders: &[Placeholder]) -> Result<HashSet<PathBuf>> {
    let (mut unpacker, mut edited) = (Unpacker::new(archive, prefix, Times::ByContent)?, HashSet::new());
    for Placeholder { file, text, binary } in placeholders.iter().filter(|found| !found.text.is_empty()) {
        let Some(relative) = confined(file.as_bytes()) else { continue };
        let path = prefix.join(&relative);
        let Some(found) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) else { continue };
        let content = fs::read(&path).doing(|| format!("read {}", path.display()))?;
        let content =
            if *binary { placeholder::in_binary(content, text) } else { Some(placeholder::in_text(&content, text)) };
        let content = content.ok_or_else(|| damaged(archive, format!("{file} has no room for the prefix")))?;
        unpacker.file(&relative, found.permissions().mode() & 0o111 != 0, &content[..])?;
        edited.insert(path);
    }
    Ok(edited)
}

fn trim_interpreter(prefix: &Path, python: Minor) -> io::Result<()> {
    // An old linker cannot read today's C library. Without this one, gcc takes the system's.
    let mut unwanted = ["compiler_compat/ld", "share/python_compiler_compat/ld"].map(|ld| prefix.join(ld)).to_vec();
    for folder in ["bin".to_owned(), python.site_packages()] {
        let entries = prefix.join(folder).read_dir().into_iter().flatten().flatten();
        let is_bundled = |name: &str| BUNDLED.iter().any(|bundled| name.replace('-', "_").starts_with(bundled));
        unwanted.extend(entries.filter(|entry| is_bundled(&entry.file_name().to_string_lossy())).map(|e| e.path()));
    }
    unwanted.iter().filter(|path| path.symlink_metadata().is_ok()).try_for_each(|path| remove_tree(path))
}

/// The name and the text of the record by which conda's own tools know that the package is installed.
fn conda_meta(mut record: Map<String, Value>, package: &CondaPackage, prefix: &Path) -> (String, String) {
    let (subdir, file) = package.file.split_once('/').unwrap_or_default();
    let (algorithm, digits) = package.hash.split_once(':').unwrap_or(("sha256", &package.hash));
    let relative = |file: walkdir::DirEntry| Some(file.path().strip_prefix(prefix).ok()?.to_str()?.to_owned());
    let installed: Vec<String> = files(prefix).filter_map(relative).collect();
    let ours = [
        ("channel", json!(channel::NAME)),
        ("subdir", json!(subdir)),
        ("fn", json!(file)),
        (algorithm, json!(digits)),
        ("files", json!(installed)),
    ];
    record.extend(ours.map(|(key, value)| (key.to_owned(), value)));
    let stem = file.trim_end_matches(".conda").trim_end_matches(".tar.bz2");
    (format!("{stem}.json"), Value::Object(record).to_string())
}

fn files(prefix: &Path) -> impl Iterator<Item = walkdir::DirEntry> {
    WalkDir::new(prefix).sort_by_file_name().into_iter().flatten().filter(|entry| !entry.file_type().is_dir())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use envbuild_model::PREFIX;

    use super::*;
    use crate::archive::testing::{bzip, tar};

    fn installed(name: &str, members: &[(&str, &str)]) -> tempfile::TempDir {
        let (downloads, prefix) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let (archive, file) = (downloads.path().join("a.tar.bz2"), format!("noarch/{name}-3.5.1-0.tar.bz2"));
        fs::write(&archive, bzip(&tar(members))).unwrap();
        let package = CondaPackage { name: name.into(), version: "3.5.1".into(), file, hash: "md5:0".into() };
        install(&archive, &package, Some(Minor(3, 5)), prefix.path()).unwrap();
        prefix
    }

    #[test]
    fn an_old_interpreter_is_moved_and_trimmed_and_keeps_its_bytecode() {
        let bytecode = "\x16\r\r\ntime\x01\0\0\0code";
        let prefix = installed(
            "python",
            &[
                ("info/index.json", "{}"),
                ("info/has_prefix", "/build text lib/config.py\nbin/2to3\n"),
                ("bin/2to3", "#!/opt/anaconda1anaconda2anaconda3/bin/python"),
                ("bin/pip3", ""),
                ("compiler_compat/ld", "->../bin/old-ld"),
                ("lib/python3.5/site-packages/pip-9.dist-info/METADATA", ""),
                ("lib/config.py", "/build/lib"),
                ("lib/os.py", "1"),
                ("lib/__pycache__/config.cpython-35.pyc", bytecode),
                ("lib/__pycache__/os.cpython-35.pyc", bytecode),
            ],
        );
        let read = |path: &str| fs::read(prefix.path().join(path)).unwrap();
        assert_eq!(read("bin/2to3"), format!("#!{PREFIX}/bin/python").into_bytes());
        assert_eq!(read("lib/config.py"), format!("{PREFIX}/lib").into_bytes());
        let time = prefix.path().join("lib/os.py").metadata().unwrap().mtime() as u32;
        assert_eq!(read("lib/__pycache__/os.cpython-35.pyc")[4..8], time.to_le_bytes());
        let record: Value = serde_json::from_slice(&read("conda-meta/python-3.5.1-0.json")).unwrap();
        let files = json!(["bin/2to3", "lib/__pycache__/os.cpython-35.pyc", "lib/config.py", "lib/os.py"]);
        assert_eq!(record["files"], files);
    }

    #[test]
    fn a_package_for_any_python_goes_to_this_one() {
        let prefix = installed(
            "demo",
            &[
                ("info/index.json", r#"{"noarch": "python"}"#),
                ("info/link.json", r#"{"noarch": {"entry_points": ["demo = demo:main"]}}"#),
                ("site-packages/demo.py", ""),
                ("python-scripts/tool", ""),
            ],
        );
        let found: Vec<_> = files(prefix.path()).map(|file| file.into_path()).collect();
        let wanted = ["bin/demo", "bin/tool", "conda-meta/demo-3.5.1-0.json", "lib/python3.5/site-packages/demo.py"];
        assert_eq!(found, wanted.map(|path| prefix.path().join(path)));
    }
}
