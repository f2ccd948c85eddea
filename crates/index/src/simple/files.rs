//! Wheels and source archives, kept in the store under their SHA-256.

use std::fs;
use std::path::{Path, PathBuf};

use envbuild_model::lock::Artifact;
use envbuild_model::{Context, Error, Name, Result};
use envbuild_store::{Store, is_sha256};
use url::Url;

use super::{File, Index, filename, page};
use crate::Sources;
use crate::http::{Http, redact, unless_refused};

impl Sources {
    /// The path of a locked file, downloaded and checked if the store lacks it.
    pub fn fetch(&self, project: &Name, artifact: &Artifact) -> Result<PathBuf> {
        match artifact {
            Artifact::File { file, sha256 } => match place(&self.store, sha256, file)? {
                path if path.exists() => Ok(path),
                _ => self.http.block_on(self.index()?.locked_file(project, file, sha256)),
            },
            Artifact::Url { url, sha256 } => self.fetch_address(url, Some(sha256)),
            Artifact::Git { .. } => Err(Error::build(format!("{project} comes from git, not from a file"))),
        }
    }

    /// The path and the SHA-256 of the file at an address, as it was when first fetched.
    pub fn fetch_url(&self, url: &str) -> Result<(PathBuf, String)> {
        let known: Option<String> = self.store.recall("sha256", &url);
        let path = self.fetch_address(url, known.as_deref())?;
        let sha256 = sha256_of(&path);
        self.store.remember("sha256", &url, &sha256)?;
        Ok((path, sha256))
    }

    fn fetch_address(&self, url: &str, sha256: Option<&str>) -> Result<PathBuf> {
        let url = Url::parse(url).map_err(|why| Error::build(format!("a dependency's address is malformed: {why}")))?;
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::build(format!("a dependency's address starts with `{}:`, not http", url.scheme())));
        }
        let name = Some(page::last_segment(url.path())).filter(|name| filename::is_plain(name));
        let name = name.unwrap_or_else(|| "archive".to_owned());
        let kept = match self.http.block_on(keep(&self.store, &self.http, &url, &name, sha256, sha256)) {
            // A name server that does not answer gives another error, which is worth a retry.
            Err(error) if error.cause.ends_with("Name or service not known") => {
                return Err(Error::build(format!("{} is gone: no such host is known", redact(&url))));
            }
            kept => kept?,
        };
        kept.ok_or_else(|| Error::build(format!("{} is gone", redact(&url))))
    }
}

impl Index {
    /// The file in the store, or nothing if the index no longer hands it out.
    pub async fn download(&self, file: &File) -> Result<Option<PathBuf>> {
        let known = self.known_sha256(file);
        let url = self.join(&file.url)?;
        let path = keep(&self.store, &self.http, &url, &file.name, known.as_deref(), file.hash.as_deref()).await?;
        if let (None, Some(path)) = (known, &path) {
            self.store.remember("sha256", &(self.label(), &file.name), &sha256_of(path))?;
        }
        Ok(path)
    }

    /// Downloads the file only where the index gives no SHA-256.
    pub async fn sha256(&self, file: &File) -> Result<String> {
        match self.known_sha256(file) {
            Some(sha256) => Ok(sha256),
            None => Ok(sha256_of(&self.download(file).await?.ok_or_else(|| self.gone(&file.name))?)),
        }
    }

    pub(super) fn is_stored(&self, file: &File) -> bool {
        self.known_sha256(file).is_some_and(|hash| place(&self.store, &hash, &file.name).is_ok_and(|at| at.exists()))
    }

    pub(super) fn gone(&self, file: &str) -> Error {
        Error::build(format!("{file} is gone from the index {}", self.label()))
    }

    fn known_sha256(&self, file: &File) -> Option<String> {
        let given = file.hash.as_ref().and_then(|hash| hash.strip_prefix("sha256:")).map(str::to_owned);
        given.or_else(|| self.store.recall("sha256", &(self.label(), &file.name)))
    }

    async fn locked_file(&self, project: &Name, name: &str, sha256: &str) -> Result<PathBuf> {
        let locked = |file: &File| File { hash: Some(format!("sha256:{sha256}")), ..file.clone() };
        let stored = self.stored_listing(project).await?.and_then(|listing| listing.file(name).map(locked));
        if let Some(file) = stored
            && let Some(path) = self.download(&file).await?
        {
            return Ok(path);
        }
        // The stored page may be older than the file, or its addresses may have expired.
        let file = self.fresh_listing(project).await?.file(name).map(locked).ok_or_else(|| self.gone(name))?;
        self.download(&file).await?.ok_or_else(|| self.gone(name))
    }
}

/// Finds the file under `sha256`, or downloads it and checks it against `expected`.
async fn keep(
    store: &Store,
    http: &Http,
    url: &Url,
    name: &str,
    sha256: Option<&str>,
    expected: Option<&str>,
) -> Result<Option<PathBuf>> {
    if let Some(path) = sha256.map(|sha256| place(store, sha256, name)).transpose()?.filter(|path| path.exists()) {
        return Ok(Some(path));
    }
    let scratch = store.scratch()?;
    let draft = scratch.path().join("download");
    let Some(sha256) = unless_refused(http.download(url, &draft, expected).await)? else { return Ok(None) };
    let path = store.area(&format!("files/{sha256}"))?.join(name);
    fs::rename(&draft, &path).doing(|| format!("keep {}", path.display()))?;
    Ok(Some(path))
}

fn place(store: &Store, sha256: &str, name: &str) -> Result<PathBuf> {
    if !is_sha256(sha256) || !filename::is_plain(name) {
        let cause = format!("{name:?} with the hash {sha256:?} is not a file's name with a SHA-256");
        return Err(Error::input(cause, "write the lock again with `envbuild lock`, or check the index"));
    }
    Ok(store.root().join("files").join(sha256.to_ascii_lowercase()).join(name))
}

fn sha256_of(kept: &Path) -> String {
    kept.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned()
}
