//! What an archive tells without being unpacked.

use std::io::Read;
use std::path::Path;

use chrono::{NaiveDate, NaiveTime};
use envbuild_model::text::decode;
use envbuild_model::{Date, Result};

use crate::archive::{Format, Zip, damaged, small_member, zip_names};

/// A tar archive is read no further than this.
const MOST_UNPACKED: u64 = 4 << 30;

/// The members whose path `wanted` accepts, as paths and text, the shallowest first.
pub fn texts(archive: &Path, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
    const MOST_MEMBERS: usize = 32;
    let mut found = Vec::new();
    walk(archive, |path, _, content| {
        if found.len() < MOST_MEMBERS && wanted(path) {
            found.push((path.to_owned(), decode(&small_member(archive, content)?)));
        }
        Ok(())
    })?;
    found.sort_by_key(|(path, _)| path.matches('/').count());
    Ok(found)
}

/// When the archive was made, unless its builder gave every file a fixed time, which is always a midnight.
pub fn made(archive: &Path) -> Option<Date> {
    let mut newest = None;
    let note = |_: &str, time: Option<Date>, _: &mut dyn Read| {
        newest = newest.max(time);
        Ok(())
    };
    walk(archive, note).ok()?;
    newest.filter(|time| time.time() != NaiveTime::MIN && time.timestamp() > 1_000_000_000)
}

/// Whether installing the wheel or source archive would make `module` importable.
pub fn has_module(archive: &Path, module: &str) -> Result<bool> {
    let (wanted, is_wheel) = (module.replace('.', "/"), archive.extension().is_some_and(|suffix| suffix == "whl"));
    let is_module = |path: &str| {
        let code = [".py", ".so", ".pyx"].iter().any(|suffix| path.ends_with(suffix));
        code && path.strip_prefix(&wanted).is_some_and(|rest| rest.starts_with(['/', '.']))
    };
    let (mut found, mut listed) = (false, None);
    walk(archive, |path, _, content| {
        let below_top = path.split_once('/').map_or("", |(_, rest)| rest);
        if is_wheel {
            found |= is_module(path);
        } else if path.ends_with(".egg-info/top_level.txt") && path.matches('/').count() <= 3 {
            let names = decode(&small_member(archive, content)?);
            *listed.get_or_insert(false) |= names.lines().any(|name| Some(name.trim()) == module.split('.').next());
        } else {
            found |= ["", "src/", "lib/"].iter().filter_map(|root| below_top.strip_prefix(root)).any(is_module);
        }
        Ok(())
    })?;
    // The list knows extension modules and leaves out `tests`, but says nothing of submodules.
    Ok(listed.map_or(found, |listed| listed && (found || !module.contains('.'))))
}

fn walk(archive: &Path, mut visit: impl FnMut(&str, Option<Date>, &mut dyn Read) -> Result<()>) -> Result<()> {
    let stream = match Format::of(archive)? {
        Format::Zip(zip) => return walk_zip(archive, zip, visit),
        Format::Tar(stream) => stream,
    };
    for entry in tar::Archive::new(stream.take(MOST_UNPACKED)).entries().map_err(|error| damaged(archive, error))? {
        let mut entry = entry.map_err(|error| damaged(archive, error))?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        let time = entry.header().mtime().ok().and_then(|seconds| Date::from_timestamp(seconds.try_into().ok()?, 0));
        visit(path.trim_start_matches("./"), time, &mut entry)?;
    }
    Ok(())
}

fn walk_zip(
    archive: &Path,
    mut zip: Zip,
    mut visit: impl FnMut(&str, Option<Date>, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    for (index, path) in zip_names(&zip).iter().enumerate() {
        let mut member = zip.by_index(index).map_err(|error| damaged(archive, error))?;
        let time = member.last_modified().and_then(|at| {
            let day = NaiveDate::from_ymd_opt(at.year().into(), at.month().into(), at.day().into())?;
            Some(day.and_hms_opt(at.hour().into(), at.minute().into(), at.second().into())?.and_utc())
        });
        visit(path, time, &mut member)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::archive::testing::xz;

    #[test]
    fn xz_is_read_like_any_other_source() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, xz()).unwrap();
        assert_eq!(texts(file.path(), |path| path.ends_with(".py")), Ok(vec![("a/setup.py".into(), "ok".into())]));
    }
}
