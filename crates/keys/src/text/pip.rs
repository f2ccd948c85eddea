//! `pip freeze` and `pip list`.

use envbuild_model::{Name, Requirement};

use super::Line;
use crate::knowledge::TABLE;
use crate::{Installer, Key};

pub(super) fn read(text: &str, lines: &[Line]) -> Result<Key, String> {
    let mut key = Key::empty();
    let is_header = |line: &Line| line.text.to_lowercase().split_whitespace().take(2).eq(["package", "version"]);
    let mut is_freeze = false;
    for line in lines.iter().filter(|line| !is_header(line)) {
        let is_requirement = line.text.starts_with('-') || line.text.contains(['=', '<', '>', '@', ':']);
        match columns(line.text) {
            Some((name, version, place)) => listed(&mut key, name, version, place),
            None if is_requirement => {
                is_freeze = true;
                frozen(&mut key, line.text)
            }
            None => Err(format!("`{}` is not a name with a version", line.text)),
        }
        .map_err(|why| line.blame(why))?;
    }
    // pip names an editable install that has no remote in a comment: `# Editable install with … (name==1.0)`.
    let comments = text.lines().filter(|line| line.trim_start().starts_with("# Editable"));
    key.projects.extend(comments.filter_map(|line| line.rsplit_once('(')?.1.split_once("==")?.0.parse::<Name>().ok()));
    if is_freeze {
        let hidden = TABLE.unfrozen.iter().map(|name| Name::new(name));
        key.unlisted = hidden.filter(|name| !key.distributions.contains_key(name)).collect();
    }
    Ok(key)
}

/// `name 1.0 /place`, or `name (1.0, /place)` as pip wrote it before version 10.
fn columns(line: &str) -> Option<(&str, &str, &str)> {
    let (name, rest) = line.split_once(char::is_whitespace).filter(|(name, _)| name.parse::<Name>().is_ok())?;
    let rest = rest.trim_start().trim_start_matches('(').trim_end_matches(')');
    let (version, place) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    version.starts_with(|c: char| c.is_ascii_digit()).then(|| (name, version.trim_end_matches(','), place))
}

/// A row of `pip list`. A place that is no folder of packages is that of an editable install.
pub(super) fn listed(key: &mut Key, name: &str, version: &str, place: &str) -> Result<(), String> {
    if place.split_whitespace().any(|word| word.contains(['/', '\\']) && !word.ends_with("-packages")) {
        key.projects.insert(name.parse()?);
        return Ok(());
    }
    key.add(name, Some(version), Installer::Pip)
}

/// A line of `pip freeze`, or of a requirements file in which everything is pinned.
pub(super) fn frozen(key: &mut Key, line: &str) -> Result<(), String> {
    if line.starts_with("-e") || line.starts_with("--editable") {
        let egg = line.split_once("egg=").and_then(|(_, egg)| egg.split(['&', '[', '-']).next());
        key.projects.extend(egg.and_then(|name| name.parse::<Name>().ok()));
        return Ok(());
    }
    if line.starts_with("-r") || line.starts_with("--requirement") {
        return Err("a key cannot include another file".to_owned());
    }
    if line.starts_with('-') {
        return Ok(());
    }
    let line = line.split(" --").next().unwrap_or(line).trim_end_matches('\\');
    // An address may hold credentials, so no message repeats one.
    if let Some((name, address)) = line.split_once('@').filter(|(name, _)| !name.contains(':')) {
        let file = address.split(['#', '?', ';']).next().and_then(|path| path.trim().rsplit('/').next());
        let version = file.filter(|file| file.ends_with(".whl")).and_then(|wheel| wheel.split('-').nth(1));
        let version = version.map(|version| version.replace("%2B", "+"));
        return key.add(name.split('[').next().unwrap_or(name), version.as_deref(), Installer::Pip);
    }
    if line.contains("://") {
        return Err("an address has no name before it".to_owned());
    }
    let requirement: Requirement = line.parse()?;
    let version = requirement.specifiers().pinned().ok_or_else(|| format!("`{line}` is not pinned with `==`"))?;
    key.add(requirement.name().as_str(), Some(version.as_str()), Installer::Pip)
}
