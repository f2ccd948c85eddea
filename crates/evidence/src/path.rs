//! Paths inside a commit: relative to its root, with `/`, and empty for the root itself.

/// `relative` as seen from `dir`, normalised. `None` where it is absolute or leaves the root.
pub fn join(dir: &str, relative: &str) -> Option<String> {
    if relative.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The path of `name` in `dir`, for a name that needs no normalising.
pub fn child(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The folders that lead to a file, outermost first.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    parent(path).split('/').filter(|part| !part.is_empty())
}

/// The rest of `path`, where it lies in `dir`.
pub fn within<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    if dir.is_empty() { Some(path) } else { path.strip_prefix(dir)?.strip_prefix('/') }
}
