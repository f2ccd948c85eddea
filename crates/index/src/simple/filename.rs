//! What the name of a file says: its version, and which interpreters can install it.

use envbuild_model::{Minor, Name, Version};

/// Source archives, the least wanted first.
const SOURCES: [&str; 7] = [".tar.xz", ".tar", ".tbz", ".tgz", ".tar.bz2", ".zip", ".tar.gz"];
/// Nothing installs these, but they date their release.
const OTHERS: [&str; 4] = [".egg", ".exe", ".msi", ".rpm"];
/// Marks of binaries and manuals that were uploaded as if they were source.
const NOT_SOURCE: [&str; 9] =
    [".linux", ".macosx", ".darwin", ".win", ".cygwin", ".freebsd", ".solaris", "-py", "-doc"];
/// The minor version of the base's glibc 2.
const GLIBC: u32 = 36;

/// How well a file suits an interpreter; the greatest is what pip would take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Source(usize),
    Wheel { native: bool, interpreter: u32, glibc: u32, build: u32 },
}

/// Whether `file` can stand in a folder under this name.
pub fn is_plain(file: &str) -> bool {
    (1..=255).contains(&file.len()) && !file.starts_with('.') && !file.contains(|c: char| c == '/' || c.is_control())
}

pub fn version(project: &Name, file: &str) -> Option<Version> {
    let stem = [".whl"].iter().chain(&SOURCES).chain(&OTHERS).find_map(|suffix| file.strip_suffix(suffix))?;
    let mut splits = stem.match_indices(['-', '_']).map(|(at, _)| (&stem[..at], &stem[at + 1..]));
    let (_, rest) = splits.find(|(name, _)| Name::new(name) == *project)?;
    let end = if file.ends_with(".whl") { rest.find('-') } else { binary_mark(rest) };
    rest[..end.unwrap_or(rest.len())].parse().ok()
}

fn binary_mark(text: &str) -> Option<usize> {
    let text = text.to_ascii_lowercase();
    let after_version = text.find(|c: char| c.is_ascii_digit())?;
    NOT_SOURCE.iter().filter_map(|mark| Some(after_version + text[after_version..].find(mark)?)).min()
}

/// Whether any CPython on x86-64 Linux might install it.
pub fn is_relevant(project: &Name, file: &str) -> bool {
    match file.strip_suffix(".whl").and_then(|stem| stem.rsplit_once('-')) {
        Some((_, platforms)) => platforms.split('.').any(|platform| glibc(platform).is_some()),
        None => {
            let after_name = file.get(project.as_str().len()..).unwrap_or(file);
            SOURCES.iter().any(|suffix| file.ends_with(suffix)) && binary_mark(after_name).is_none()
        }
    }
}

pub fn fit(file: &str, python: Minor) -> Option<Fit> {
    let Some(stem) = file.strip_suffix(".whl") else {
        return SOURCES.iter().position(|suffix| file.ends_with(suffix)).map(Fit::Source);
    };
    let parts: Vec<&str> = stem.split('-').collect();
    let [_, _, build @ .., interpreters, abis, platforms] = &parts[..] else { return None };
    let pairs = interpreters.split('.').flat_map(|tag| abis.split('.').map(move |abi| (tag, abi)));
    let interpreter = pairs.filter_map(|(tag, abi)| closeness(tag, abi, python)).max()?;
    let glibc = platforms.split('.').filter_map(glibc).max()?;
    let build = build.first().and_then(|tag| tag.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
    Some(Fit::Wheel { native: glibc > 0, interpreter, glibc, build: build.unwrap_or(0) })
}

/// The interpreter that a compiled wheel was made for.
pub fn compiled_for(file: &str) -> Option<Minor> {
    let digits = file.rsplit('-').nth(2)?.strip_prefix("cp")?;
    let python = Minor(digits.get(..1)?.parse().ok()?, digits.get(1..)?.parse().ok()?);
    matches!(fit(file, python), Some(Fit::Wheel { native: true, .. })).then_some(python)
}

fn closeness(tag: &str, abi: &str, python: Minor) -> Option<u32> {
    let Minor(major, minor) = python;
    let (family, digits) = tag.split_at_checked(2)?;
    let wanted = match digits.strip_prefix(char::from_digit(major.into(), 10)?)? {
        "" => None,
        wanted => Some(wanted.parse::<u8>().ok().filter(|wanted| *wanted <= minor)?),
    };
    let flags = match python {
        Minor(2, _) => "mu",
        Minor(3, ..8) => "m",
        _ => "",
    };
    match (family, abi, wanted) {
        ("cp", _, Some(wanted)) if wanted == minor && abi.strip_prefix(tag) == Some(flags) => Some(3000),
        ("cp", "abi3", Some(wanted)) if major == 3 => Some(2000 + u32::from(wanted)),
        ("cp", "none", Some(wanted)) if wanted == minor => Some(1000),
        ("py", "none", Some(wanted)) if wanted < minor => Some(wanted.into()),
        ("py", "none", _) => Some(500 + u32::from(wanted.is_some())),
        _ => None,
    }
}

/// The glibc that a platform tag wants, if the base has it; 0 for `any`.
fn glibc(platform: &str) -> Option<u32> {
    match platform.strip_suffix("_x86_64") {
        None => (platform == "any").then_some(0),
        Some("linux") => Some(1),
        Some("manylinux1") => Some(5),
        Some("manylinux2010") => Some(12),
        Some("manylinux2014") => Some(17),
        Some(other) => other.strip_prefix("manylinux_2_")?.parse().ok().filter(|minor| *minor <= GLIBC),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_read_from_names_of_every_age() {
        for (project, file, expected, relevant) in [
            ("zope-interface", "zope.interface-4.0.5.zip", Some("4.0.5"), true),
            ("twisted", "Twisted-17.1.0.tar.bz2", Some("17.1.0"), true),
            ("pytz", "pytz-2013d.tar.gz", Some("2013d"), true),
            ("s3-pyio", "s3-pyio-1.0-1.tar.gz", Some("1.0-1"), true),
            ("a-b", "a_b-1.0-2-py3-none-any.whl", Some("1.0"), true),
            ("a", "a-1.0-cp37-cp37m-win_amd64.whl", Some("1.0"), false),
            ("a", "a-1.0.linux-x86_64.tar.gz", Some("1.0"), false),
            ("a", "a-1.0-py2.7.egg", Some("1.0"), false),
            ("a", "a-docs-1.0.zip", None, true),
        ] {
            let project = Name::new(project);
            assert_eq!(version(&project, file).as_ref().map(Version::as_str), expected, "{file}");
            assert_eq!(is_relevant(&project, file), relevant, "{file}");
        }
    }

    #[test]
    fn tags_admit_the_right_interpreters() {
        let pythons = [Minor(2, 7), Minor(3, 4), Minor(3, 7), Minor(3, 8), Minor(3, 14)];
        for (tags, expected) in [
            ("py2.py3-none-any", "2.7 3.4 3.7 3.8 3.14"),
            ("py36-none-any", "3.7 3.8 3.14"),
            ("cp27-cp27mu-manylinux1_x86_64", "2.7"),
            ("cp27-cp27m-manylinux1_x86_64", ""),
            ("cp37-cp37m-manylinux_2_17_x86_64.manylinux2014_x86_64", "3.7"),
            ("cp38-abi3-manylinux_2_34_x86_64", "3.8 3.14"),
            ("cp314-cp314-manylinux_2_39_x86_64", ""),
            ("cp314-cp314t-manylinux_2_28_x86_64", ""),
            ("cp38-cp38-musllinux_1_1_x86_64", ""),
        ] {
            let fitting = pythons.iter().filter(|python| fit(&format!("a-1-{tags}.whl"), **python).is_some());
            assert_eq!(fitting.map(Minor::to_string).collect::<Vec<_>>().join(" "), expected, "{tags}");
        }
    }

    #[test]
    fn a_native_wheel_beats_a_pure_one_which_beats_source() {
        let files = ["a-1.zip", "a-1.tar.gz", "a-1-py3-none-any.whl", "a-1-cp38-cp38-manylinux1_x86_64.whl"];
        assert!(files.map(|file| fit(file, Minor(3, 8)).unwrap()).is_sorted_by(|a, b| a < b));
    }
}
