//! Interpreters and native libraries from conda-forge.

mod bytecode;
mod channel;
mod package;
mod placeholder;
mod repodata;
mod scanner;
mod solve;

use std::sync::Mutex;

use envbuild_model::lock::CondaPackage;
use envbuild_model::{Context, Error, Minor, Result};
use envbuild_store::{Layer, link_tree};

use crate::Sources;

pub(crate) use channel::platform;

/// Raised whenever the same package would be laid out differently.
const LAYOUT: u32 = 1;
const DOWNLOADS_AT_ONCE: usize = 8;

impl Sources {
    /// The contents of the prefix with these packages in it.
    pub fn conda_layer(&self, packages: &[CondaPackage]) -> Result<Layer> {
        self.store.layer("conda", &(LAYOUT, packages), |prefix| {
            for layer in self.package_layers(packages)? {
                link_tree(layer.path(), prefix)?;
            }
            let history = prefix.join("conda-meta/history");
            std::fs::create_dir_all(prefix.join("conda-meta"))
                .and_then(|()| std::fs::File::create_new(history))
                .map(drop)
                .doing(|| "write conda-meta")
        })
    }

    /// One layer a package, in their order. Plain threads do it, since each may wait for another process.
    fn package_layers(&self, packages: &[CondaPackage]) -> Result<Vec<Layer>> {
        let python: Option<Minor> =
            packages.iter().find(|package| package.name == "python").and_then(|python| python.version.parse().ok());
        let mut queue: Vec<_> = packages.iter().enumerate().collect();
        // The interpreter takes longest, so it starts first.
        queue.sort_by_key(|(_, package)| package.name == "python");
        let (queue, done) = (Mutex::new(queue), Mutex::new(Vec::new()));
        let next = || queue.lock().ok()?.pop();
        std::thread::scope(|scope| {
            for _ in 0..DOWNLOADS_AT_ONCE.min(packages.len()) {
                scope.spawn(|| {
                    while let Some((place, package)) = next() {
                        let layer = self.package_layer(package, python);
                        let failed = layer.is_err();
                        done.lock().expect("pushing does not panic").push((place, layer));
                        if failed {
                            queue.lock().expect("popping does not panic").clear();
                        }
                    }
                });
            }
        });
        let mut done = done.into_inner().expect("pushing does not panic");
        done.sort_by_key(|(place, _)| *place);
        done.into_iter().map(|(_, layer)| layer).collect()
    }

    fn package_layer(&self, package: &CondaPackage, python: Option<Minor>) -> Result<Layer> {
        let python = python.filter(|_| package.file.starts_with("noarch/"));
        self.store.layer("conda-package", &(LAYOUT, package, python), |prefix| {
            let (url, scratch) = (channel::address(&package.file)?, self.store.scratch()?);
            let archive = scratch.path().join(package.file.rsplit('/').next().unwrap_or_default());
            if self.http.block_on(self.http.download(&url, &archive, Some(&package.hash)))?.is_none() {
                let cause = format!("the conda channel has no {}", crate::http::redact(&url));
                return Err(Error::infrastructure(cause, "set CONDA_CHANNEL_ALIAS to a full mirror, or lock again"));
            }
            package::install(&archive, package, python, prefix)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use envbuild_store::Store;

    use crate::{Config, Sources};

    #[test]
    fn the_oldest_interpreters_run_without_an_installer() {
        let dir = tempfile::tempdir().unwrap();
        let sources = |offline| Sources::new(Store::open(dir.path()).unwrap(), Config { index_url: None, offline });
        let check =
            "import pkgutil, sqlite3, ssl, sys, zlib; print('%s %s' % (sys.version[:3], pkgutil.find_loader('pip')))";
        for python in ["2.7", "3.4", "3.5"] {
            let packages = sources(false).conda_solve(python, &[]).unwrap();
            assert_eq!(sources(true).conda_solve(python, &[]).unwrap(), packages);
            let layer = sources(false).conda_layer(&packages).unwrap();
            let ran = Command::new(layer.path().join("bin/python")).args(["-BEsc", check]).output().unwrap();
            assert_eq!(ran.stdout, format!("{python} None\n").as_bytes(), "{ran:?}");
        }
    }
}
