//! An image as the root of a job. Its links lead into the host when read from here, so none is followed.

use std::fs;
use std::io;
use std::path::Path;

use envbuild_keys::{Image, Installation};
use envbuild_model::{Context, Error, Result};
use envbuild_runtime::{HOME, USER};
use envbuild_store::{Owner, remove_tree};

use super::layout::Site;
use crate::{Part, Task};

/// A job sees each of these as a link to its namesake in `/usr`.
const MERGED: [&str; 4] = ["bin", "lib", "lib64", "sbin"];
/// The folders that the executor provides, from the root or empty.
const PROVIDED: [&str; 9] = ["dev", "envbuild", "etc", "proc", "run", "sys", "testbed", "tmp", "var"];
/// Every job is started through these.
const LAUNCHERS: [&str; 3] = ["env", "prlimit", "sh"];

impl Task<'_> {
    pub(super) fn unpack_image(&self, reference: &str, prefix: Option<&str>) -> Result<Site> {
        let store = &self.engine.store;
        let scratch = store.scratch()?;
        let image = Image::open(reference, scratch.path(), self.engine.settings.access.offline)?;
        let unpack = |draft: &Path| {
            image.unpack(draft)?;
            make_habitable(draft).doing(|| format!("prepare the root of {reference}"))
        };
        let layer = || store.layer("image", &image.provenance().digest, unpack);
        let root = self.journal.stage("system", &format!("unpacking {reference}"), layer)?;
        let installation = Installation::unpacked(root.path(), &image, prefix)?;
        let lacks = |program: &&&str| root.path().join("usr/bin").join(program).symlink_metadata().is_err();
        if let Some(program) = LAUNCHERS.iter().find(lacks) {
            let hint = "add coreutils and util-linux to the image, or compare it with `envbuild audit --image`";
            return Err(Error::input(format!("{reference} has no `{program}`, through which tests are started"), hint));
        }

        let tops = fs::read_dir(root.path()).doing(|| format!("read the root of {reference}"))?.flatten();
        let tops = tops.filter(|top| is_folder(&top.path())).filter_map(|top| top.file_name().into_string().ok());
        let mut folders: Vec<_> = tops.filter(|top| top != "usr" && !PROVIDED.contains(&top.as_str())).collect();
        let own = installation.prefix.trim_start_matches('/');
        if PROVIDED.iter().any(|top| own.strip_prefix(top).is_some_and(|rest| rest.starts_with('/'))) {
            folders.push(own.to_owned());
        }
        let places = folders.iter().map(|folder| (format!("/{folder}"), Part::of(&root, folder))).collect();
        let variables = image.variables().filter(|(name, _)| !["HOME", "USER", ""].contains(name));
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(Site { installation, root, places, variables, is_image: true })
    }
}

/// Gives a root what the executors count on: a merged `/usr`, mount points, the job's account and a `localhost`.
fn make_habitable(root: &Path) -> io::Result<()> {
    for folder in ["etc", "usr", "usr/bin", "var", "var/tmp", "opt", "opt/envbuild"] {
        make_folder(&root.join(folder))?;
    }
    for name in MERGED.iter().filter(|name| is_folder(&root.join(name))) {
        merge(&root.join(name), &root.join("usr").join(name))?;
        remove_tree(&root.join(name))?;
    }
    let Owner { uid, gid } = Owner::current();
    let lines = [
        ("passwd", format!("{USER}:x:{uid}:{gid}::{HOME}:/bin/sh\n")),
        ("group", format!("{USER}:x:{gid}:\n")),
        ("hosts", "127.0.0.1 localhost envbuild\n::1 localhost\n".to_owned()),
        ("hostname", String::new()),
        ("resolv.conf", String::new()),
    ];
    lines.iter().try_for_each(|(name, line)| {
        let path = root.join("etc").join(name);
        let before = if path.symlink_metadata().is_ok_and(|it| it.is_file()) { fs::read(&path)? } else { Vec::new() };
        clear(&path).and_then(|()| fs::write(&path, [line.as_bytes(), &before].concat()))
    })
}

/// Moves the entries of `from` into `to`. Of a link and a file with one name, the link only led to the file.
fn merge(from: &Path, to: &Path) -> io::Result<()> {
    make_folder(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if is_folder(&source) && is_folder(&target) {
            merge(&source, &target)?;
        } else if target.is_symlink() || target.symlink_metadata().is_err() {
            clear(&target).and_then(|()| fs::rename(source, target))?;
        }
    }
    Ok(())
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|there| there.is_dir())
}

fn make_folder(path: &Path) -> io::Result<()> {
    if is_folder(path) { Ok(()) } else { clear(path).and_then(|()| fs::create_dir(path)) }
}

fn clear(path: &Path) -> io::Result<()> {
    path.symlink_metadata().map_or(Ok(()), |_| remove_tree(path))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn an_old_root_is_merged_and_none_of_its_links_is_followed() {
        let (root, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let place = |path: &str| root.path().join(path);
        for folder in ["bin", "usr/bin"] {
            fs::create_dir_all(place(folder)).unwrap();
        }
        fs::write(place("bin/touch"), "program").unwrap();
        symlink("/bin/touch", place("usr/bin/touch")).unwrap();
        symlink(outside.path(), place("etc")).unwrap();
        make_habitable(root.path()).unwrap();
        assert_eq!(fs::read_to_string(place("usr/bin/touch")).unwrap(), "program");
        assert!(is_folder(&place("etc")) && place("etc/passwd").is_file() && !place("bin").exists());
        assert_eq!(fs::read_dir(outside).unwrap().count(), 0);
    }
}
