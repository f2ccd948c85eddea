mod faults;
mod mock;
mod real;
mod rules;

use std::path::PathBuf;
use std::sync::LazyLock;

use envbuild_model::{Date, Requirement};
use envbuild_store::Store;
use tempfile::TempDir;

use crate::{Config, Pick, Query, Sources};

/// A store with nothing in it but the tools, which all tests share.
struct Home(TempDir);

impl Home {
    fn new() -> Self {
        static SHARED: LazyLock<PathBuf> = LazyLock::new(|| {
            let root = std::env::current_exe().unwrap().with_file_name("resolver-tools");
            Sources::new(Store::open(&root).unwrap(), Config::default()).resolver().unwrap();
            root
        });
        let dir = tempfile::tempdir_in(&*SHARED).unwrap();
        std::os::unix::fs::symlink(SHARED.join("layers"), dir.path().join("layers")).unwrap();
        Self(dir)
    }

    fn sources(&self, index_url: Option<&str>, offline: bool) -> Sources {
        Sources::new(Store::open(self.0.path()).unwrap(), Config { index_url: index_url.map(Into::into), offline })
    }
}

fn day(text: &str) -> Date {
    format!("{text}T12:00:00Z").parse().unwrap()
}

fn requirements(lines: &[&str]) -> Vec<Requirement> {
    lines.iter().map(|line| line.parse().unwrap()).collect()
}

fn query(python: &str, date: &str, wanted: &[&str]) -> Query {
    Query { requirements: requirements(wanted), ..Query::new(python.parse().unwrap(), python, day(date)) }
}

fn picks(sources: &Sources, query: &Query) -> Vec<Pick> {
    sources.resolve(query).unwrap().unwrap()
}

/// The picks as `a 1.0, b 2.0`, or the reason that there are none.
fn solved(sources: &Sources, query: &Query) -> String {
    match sources.resolve(query).unwrap() {
        Ok(picks) => picks.iter().map(|it| format!("{} {}", it.name, it.version)).collect::<Vec<_>>().join(", "),
        Err(unsolvable) => unsolvable.message,
    }
}
