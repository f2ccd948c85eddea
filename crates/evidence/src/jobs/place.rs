//! The working directory of a job, and which of its paths lie in the checkout.

use envbuild_model::TESTBED;

use super::text::{UNKNOWN, is_resolved};

#[derive(Clone)]
pub struct Place {
    /// Absolute, unless it is unknown.
    pub cwd: String,
    /// Absolute paths that hold parts of the checkout, and which parts. The last that fits counts.
    mounts: Vec<(String, String)>,
}

impl Default for Place {
    fn default() -> Self {
        Self { cwd: TESTBED.into(), mounts: vec![(TESTBED.into(), String::new())] }
    }
}

impl Place {
    pub fn absolute(&self, path: &str) -> String {
        let start = if path.starts_with(['/', '~']) { "" } else { &self.cwd };
        let mut parts = Vec::new();
        for part in start.split('/').chain(path.split('/')) {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()),
                _ => parts.push(part),
            }
        }
        super::text::bounded(format!("/{}", parts.join("/")))
    }

    /// How many folders lead to the working directory.
    pub fn depth(&self) -> usize {
        self.cwd.split('/').filter(|part| !part.is_empty()).count()
    }

    pub fn enter(&mut self, dir: &str) {
        self.cwd = if is_resolved(dir) { self.absolute(dir) } else { UNKNOWN.into() };
    }

    /// Notes that `path` holds what the checkout has at `original`.
    pub fn mount(&mut self, path: &str, original: &str) {
        self.mounts.push((self.absolute(path).trim_end_matches('/').into(), original.into()));
    }

    /// The path relative to the root of the checkout, if it lies within.
    pub fn locate(&self, path: &str) -> Option<String> {
        let path = Some(self.absolute(path)).filter(|path| is_resolved(path))?;
        self.mounts.iter().rev().find_map(|(mount, original)| {
            let rest = path.strip_prefix(mount).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some(format!("{original}{rest}").trim_matches('/').to_owned())
        })
    }
}
