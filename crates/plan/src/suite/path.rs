//! Paths inside the checkout, as text. The root is the empty path.

use envbuild_model::TESTBED;
use envbuild_model::words::matches;

/// `path` as seen from `dir`, with `.` and `..` worked out. One that would leave the checkout stops at its root.
pub(crate) fn join(dir: &str, path: &str) -> String {
    let (dir, path) = path.strip_prefix(TESTBED).map_or((dir, path), |inside| ("", inside));
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// What is left of `path` below `dir`, if it is `dir` or lies in it.
pub(crate) fn relative<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    match path.strip_prefix(dir)? {
        rest if dir.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// The root, each folder on the way to a path, and the path itself.
pub(super) fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    [""].into_iter().chain(path.match_indices('/').map(|(end, _)| &path[..end])).chain([path])
}

/// Whether a path, which may hold `*`, is a file or one of the folders around it.
pub(super) fn holds(path: &str, file: &str) -> bool {
    relative(file, path).is_some() || path.contains('*') && ancestors(file).any(|outer| matches(path, outer))
}

/// The folder and the name.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_stay_inside_the_checkout() {
        assert_eq!(join("a/b", "../c/"), "a/c");
        assert_eq!(join("a", "../../../etc"), "etc");
        assert_eq!(join("a", "/testbed/tests"), "tests");
        assert_eq!([relative("a/b", "a"), relative("ab", "a"), relative("a", "")], [Some("b"), None, Some("a")]);
    }
}
