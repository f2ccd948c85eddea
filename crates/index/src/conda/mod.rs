//! Interpreters and native libraries from conda-forge.

mod bytecode;
mod channel;
mod package;
mod placeholder;
mod repodata;
mod scanner;
mod solve;
mod zones;

use std::path::Path;

use envbuild_model::lock::CondaPackage;
use envbuild_model::{Context, Error, Minor, Result};
use envbuild_store::{Layer, link_tree, parallel};
use url::Url;

use crate::Sources;
use crate::http::redact;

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

    /// One layer a package, in their order.
    fn package_layers(&self, packages: &[CondaPackage]) -> Result<Vec<Layer>> {
        let python: Option<Minor> =
            packages.iter().find(|package| package.name == "python").and_then(|python| python.version.parse().ok());
        let mut queue: Vec<_> = packages.iter().enumerate().collect();
        // The interpreter takes longest, so it starts first.
        queue.sort_by_key(|(_, package)| package.name != "python");
        let layer = |&(place, package): &(usize, &CondaPackage)| Ok((place, self.package_layer(package, python)?));
        let mut done = parallel::map_on::<_, _, Error>(DOWNLOADS_AT_ONCE, &queue, layer)?;
        done.sort_by_key(|(place, _)| *place);
        Ok(done.into_iter().map(|(_, layer)| layer).collect())
    }

    fn package_layer(&self, package: &CondaPackage, python: Option<Minor>) -> Result<Layer> {
        let python = python.filter(|_| package.file.starts_with("noarch/"));
        self.store.layer("conda-package", &(LAYOUT, package, python), |prefix| {
            let (url, scratch) = (channel::address(&package.file)?, self.store.scratch()?);
            let archive = scratch.path().join(package.file.rsplit('/').next().unwrap_or_default());
            self.download_package(&url, &package.hash, &archive)?;
            package::install(&archive, package, python, prefix)
        })
    }

    /// The channel's index is large, so only for a file that is not beside it is it asked where else files are.
    fn download_package(&self, url: &Url, hash: &str, to: &Path) -> Result<()> {
        let download =
            |url: &Url| Ok::<_, Error>(self.http.block_on(self.http.download(url, to, Some(hash)))?.is_some());
        if download(url)? || self.relocated(url)?.map_or(Ok(false), |url| download(&url))? {
            return Ok(());
        }
        let cause = format!("the conda channel has no {}", redact(url));
        Err(Error::infrastructure(cause, "set CONDA_CHANNEL_ALIAS to a full mirror, or lock again"))
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use axum::Router;
    use axum::http::{StatusCode, Uri};
    use envbuild_model::sha256;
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

    #[test]
    fn a_mirror_may_withhold_the_compressed_index_and_keep_its_files_apart() {
        let dir = tempfile::tempdir().unwrap();
        let (sources, to) = (Sources::new(Store::open(dir.path()).unwrap(), Config::default()), dir.path().join("a"));
        let answer = async |uri: Uri| match uri.path() {
            "/noarch/repodata.json.zst" => (StatusCode::FORBIDDEN, ""),
            "/noarch/repodata.json" => (StatusCode::OK, r#"{"info": {"base_url": "../pool"}, "repodata_version": 2}"#),
            "/pool/a-1-0.conda" => (StatusCode::OK, "a"),
            _ => (StatusCode::NOT_FOUND, ""),
        };
        let listener = sources.http.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let channel = format!("http://{}/noarch", listener.local_addr().unwrap());
        sources.http.runtime().spawn(async move { axum::serve(listener, Router::new().fallback(answer)).await });
        let download =
            |file| sources.download_package(&format!("{channel}/{file}").parse().unwrap(), &sha256("a"), &to);
        assert_eq!(download("a-1-0.conda"), Ok(()));
        assert!(download("b-1-0.conda").unwrap_err().cause.ends_with(&format!("has no {channel}/b-1-0.conda")));
    }
}
