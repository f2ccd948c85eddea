//! Every request that this crate makes: retries, limits, hashes and `--offline`.
//!
//! `Ok(None)` always means that the server answered and has no such thing.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use bytes::Bytes;
use envbuild_model::{Context, Error, Result, VERSION};
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_RANGE, CONTENT_TYPE, HeaderName, RANGE, RETRY_AFTER};
use reqwest::{Client, Response, StatusCode};
use tokio::runtime::Runtime;
use url::Url;

use crate::hash::Check;

const ATTEMPTS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const MOST_IN_MEMORY: u64 = 128 << 20;
const MOST_ON_DISK: u64 = 16 << 30;

/// The way to the network. The runtime and the connections are the process's, and start on first use.
#[derive(Clone, Debug)]
pub struct Http {
    offline: bool,
}

#[derive(Debug)]
pub struct Page {
    /// The address after redirects, with the credentials of the request if the origin is the same.
    pub url: Url,
    pub content_type: String,
    pub body: Bytes,
}

/// Some bytes of a file.
#[derive(Debug)]
pub struct Part {
    pub bytes: Bytes,
    /// Where they start in the file.
    pub start: u64,
    /// The length of the whole file.
    pub total: u64,
}

/// Why one attempt failed.
enum Setback {
    Passing { why: String, pause: Option<Duration> },
    Final(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<reqwest::Error> for Setback {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
        Self::Passing { why: causes.last().map(ToString::to_string).unwrap_or_default(), pause: None }
    }
}

impl Http {
    pub fn new(offline: bool) -> Self {
        Self { offline }
    }

    pub fn runtime(&self) -> &'static Runtime {
        static RUNTIME: OnceLock<Runtime> = OnceLock::new();
        RUNTIME.get_or_init(|| {
            let mut builder = tokio::runtime::Builder::new_multi_thread();
            builder.worker_threads(2).enable_all().build().expect("the system lets a process start two threads")
        })
    }

    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime().block_on(work)
    }

    /// Reads a page into memory.
    pub async fn get(&self, url: &Url, accept: &str) -> Result<Option<Page>> {
        self.request(url, &[(ACCEPT, accept)], |response| async move {
            let mut landed = response.url().clone();
            if landed.origin() == url.origin() {
                let _ = (landed.set_username(url.username()), landed.set_password(url.password()));
            }
            let content_type = header(&response, &CONTENT_TYPE).unwrap_or_default().to_owned();
            Ok(Page { url: landed, content_type, body: body(url, response).await? })
        })
        .await
    }

    /// Reads part of a file; `span` is `10-19`, or `-100` for the last 100 bytes.
    ///
    /// `Ok(None)` also stands for a server that serves no ranges: download the file instead.
    pub async fn range(&self, url: &Url, span: &str) -> Result<Option<Part>> {
        let span = format!("bytes={span}");
        let read = |response: Response| async move {
            let bounds = header(&response, &CONTENT_RANGE).and_then(|range| {
                let (span, total) = range.strip_prefix("bytes ")?.split_once('/')?;
                Some((span.split_once('-')?.0.parse().ok()?, total.parse().ok()?))
            });
            let Some((start, total)) = bounds else { return Ok(None) };
            Ok(Some(Part { bytes: body(url, response).await?, start, total }))
        };
        Ok(self.request(url, &[(RANGE, span.as_str()), (ACCEPT_ENCODING, "identity")], read).await?.flatten())
    }

    /// Streams a file to `to`, where it appears whole or not at all, and returns its SHA-256.
    ///
    /// `expected` is as for [`Check::new`].
    pub async fn download(&self, url: &Url, to: &Path, expected: Option<&str>) -> Result<Option<String>> {
        let doing = || format!("write {}", to.display());
        self.request(url, &[(ACCEPT_ENCODING, "identity")], |mut response| async move {
            let folder = to.parent().unwrap_or(Path::new("."));
            let readable = Permissions::from_mode(0o644);
            let mut draft = tempfile::Builder::new().permissions(readable).tempfile_in(folder).doing(doing)?;
            let (mut check, mut size) = (Check::new(expected), 0);
            while let Some(chunk) = response.chunk().await? {
                size += chunk.len() as u64;
                within(url, size, MOST_ON_DISK)?;
                check.update(&chunk);
                draft.write_all(&chunk).doing(doing)?;
            }
            let sha256 = check.finish().map_err(|why| Setback::Passing { why, pause: Some(Duration::ZERO) })?;
            draft.persist(to).doing(doing)?;
            Ok(sha256)
        })
        .await
    }

    async fn request<T, Reading: Future<Output = Result<T, Setback>>>(
        &self,
        url: &Url,
        headers: &[(HeaderName, &str)],
        read: impl Fn(Response) -> Reading,
    ) -> Result<Option<T>> {
        if self.offline {
            let cause = format!("the store lacks {}", redact(url));
            return Err(Error::infrastructure(cause, "run the same command once without `--offline`"));
        }
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Error::input(format!("cannot fetch {}", redact(url)), "give an http or https address"));
        }
        let mut attempt = 0;
        loop {
            let outcome = match send(url, headers).await {
                Ok(Some(response)) => read(response).await.map(Some),
                Ok(None) => Ok(None),
                Err(setback) => Err(setback),
            };
            attempt += 1;
            match outcome {
                Ok(found) => return Ok(found),
                Err(Setback::Final(error)) => return Err(error),
                Err(Setback::Passing { why, .. }) if attempt == ATTEMPTS => {
                    let cause = format!("cannot fetch {} in {ATTEMPTS} attempts: {why}", redact(url));
                    return Err(Error::infrastructure(cause, "check the network and the mirror, then try again"));
                }
                Err(Setback::Passing { pause, .. }) => {
                    tokio::time::sleep(pause.unwrap_or(FIRST_PAUSE * (1 << (attempt - 1))).min(LONGEST_PAUSE)).await;
                }
            }
        }
    }
}

async fn send(url: &Url, headers: &[(HeaderName, &str)]) -> Result<Option<Response>, Setback> {
    let request =
        headers.iter().fold(client()?.get(url.clone()), |request, (name, value)| request.header(name, *value));
    let response = request.send().await?;
    let status = response.status();
    let ranged = headers.iter().any(|(name, _)| name == RANGE);
    match status.as_u16() {
        200..300 if !ranged || status == StatusCode::PARTIAL_CONTENT => Ok(Some(response)),
        200..300 | 400 | 405 | 416 | 501 if ranged => Ok(None),
        404 | 410 => Ok(None),
        408 | 429 | 500.. => {
            let pause = header(&response, &RETRY_AFTER).and_then(|text| text.parse().ok()).map(Duration::from_secs);
            Err(Setback::Passing { why: format!("the server answered {status}"), pause })
        }
        _ => {
            let cause = format!("cannot fetch {}: the server answered {status}", redact(url));
            Err(Error::infrastructure(cause, "check the mirror's address and your credentials for it").into())
        }
    }
}

/// The client takes its CA bundle and its proxies from the host.
fn client() -> Result<&'static Client> {
    static CLIENT: OnceLock<Result<Client>> = OnceLock::new();
    let make = || {
        Client::builder()
            .user_agent(format!("envbuild/{VERSION}"))
            .referer(false)
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(60))
            .build()
            .doing(|| "set up HTTPS")
    };
    CLIENT.get_or_init(make).as_ref().map_err(Clone::clone)
}

fn header<'a>(response: &'a Response, name: &HeaderName) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

async fn body(url: &Url, mut response: Response) -> Result<Bytes, Setback> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        body.extend_from_slice(&chunk);
        within(url, body.len() as u64, MOST_IN_MEMORY)?;
    }
    Ok(body.into())
}

fn within(url: &Url, size: u64, limit: u64) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(Error::infrastructure(format!("{} is larger than {} MiB", redact(url), limit >> 20), "check the address"))
}

/// A server that withholds one file, as mirrors do with 403, has no such file as far as a build goes.
pub fn unless_refused<T>(answer: Result<Option<T>>) -> Result<Option<T>> {
    answer.or_else(|error| if error.cause.ends_with("answered 403 Forbidden") { Ok(None) } else { Err(error) })
}

/// An address that is fit to show: no user, password, query or conda token.
pub fn redact(url: &Url) -> String {
    let mut url = url.clone();
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    // A token starts the path, or follows the folder in which a server keeps its channels.
    if let Some((before, after)) = url.path().split_once("/t/")
        && let Some((_token, rest)) = after.split_once('/')
        && (before.is_empty() || rest.starts_with("conda-forge/"))
    {
        let path = format!("{before}/{rest}");
        url.set_path(&path);
    }
    url.into()
}

#[cfg(test)]
mod tests;
