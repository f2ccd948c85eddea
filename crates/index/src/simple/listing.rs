//! A project's releases, reduced to what Linux can use and kept in the store.

use std::collections::{BTreeMap, HashMap};

use chrono::{TimeDelta, Utc};
use envbuild_model::{Context, Date, Error, Name, Result, Version};
use serde::{Deserialize, Serialize};
use url::{Position, Url};

use super::page::{self, Link};
use super::{Index, aside, filename};
use crate::http::Page;

/// How long a page answers for dates that have not come yet.
const FUTURE_PATIENCE: TimeDelta = TimeDelta::minutes(10);
/// How long it is believed that the index lacks a project, since mirrors say so in error.
const ABSENCE_PATIENCE: TimeDelta = TimeDelta::days(1);

#[derive(Debug, Serialize, Deserialize)]
pub struct Listing {
    /// The page is complete up to this moment.
    pub fetched: Date,
    /// Lowest version first. Empty for a project that the index lacks.
    pub releases: Vec<Release>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Release {
    pub version: Version,
    /// When its first file of any kind was uploaded.
    pub date: Option<Date>,
    pub files: Vec<File>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    #[serde(rename = "n")]
    pub name: String,
    /// Only the path where the index itself serves it, so that it takes the index's credentials.
    #[serde(rename = "u")]
    pub url: String,
    /// `kind:digits`.
    #[serde(rename = "h")]
    pub hash: Option<String>,
    #[serde(rename = "p")]
    pub requires_python: Option<String>,
    #[serde(rename = "s")]
    pub size: Option<u64>,
    #[serde(rename = "y", default, skip_serializing_if = "std::ops::Not::not")]
    pub yanked: bool,
    #[serde(rename = "m", default, skip_serializing_if = "std::ops::Not::not")]
    pub has_metadata: bool,
    #[serde(rename = "mh", default, skip_serializing_if = "Option::is_none")]
    pub metadata_hash: Option<String>,
}

impl File {
    pub fn is_wheel(&self) -> bool {
        self.name.ends_with(".whl")
    }
}

impl Listing {
    pub fn file(&self, name: &str) -> Option<&File> {
        self.releases.iter().flat_map(|release| &release.files).find(|file| file.name == name)
    }

    pub fn undated(&self) -> Option<&Release> {
        self.releases.iter().find(|release| release.date.is_none() && !release.files.is_empty())
    }

    fn answers_for(&self, date: Date) -> bool {
        let now = Utc::now();
        let complete = self.fetched >= if date > now { now - FUTURE_PATIENCE } else { date };
        complete && self.undated().is_none() && (!self.releases.is_empty() || now - self.fetched < ABSENCE_PATIENCE)
    }
}

impl Index {
    /// The project's releases as uploaded, complete up to `date`. Offline, the stored page has to do.
    pub async fn listing(&self, project: &Name, date: Date) -> Result<Listing> {
        match self.stored_listing(project).await? {
            Some(listing) if self.offline || listing.answers_for(date) => Ok(listing),
            _ => self.fresh_listing(project).await,
        }
    }

    pub(super) async fn stored_listing(&self, project: &Name) -> Result<Option<Listing>> {
        let (store, key) = (self.store.clone(), (self.label(), project.clone()));
        aside(move || Ok(store.recall("page", &key))).await
    }

    pub(super) async fn fresh_listing(&self, project: &Name) -> Result<Listing> {
        let fetched = Utc::now();
        if project.as_str().parse::<Name>().is_err() {
            return Ok(Listing { fetched, releases: Vec::new() });
        }
        let (mut links, mut base) = (Vec::new(), self.join(&format!("{project}/"))?);
        if let Some(Page { url, content_type, body }) = self.http.get(&base, page::ACCEPT).await? {
            let cause = format!("{} sent a page for {project} that cannot be read", self.label());
            let unreadable = move |why| Error::infrastructure(format!("{cause}: {why}"), "check `--index-url`");
            let page = aside(move || page::links(&content_type, &body).map_err(unreadable)).await?;
            links = page.files;
            base = page.base.and_then(|base| url.join(&base).ok()).unwrap_or(url);
        }
        let mut times = HashMap::new();
        if links.iter().any(|link| link.uploaded().is_none()) {
            let older_api = self.http.get(&self.join(&format!("../pypi/{project}/json"))?, "application/json").await;
            times = older_api.ok().flatten().map(|page| page::upload_times(&page.body)).unwrap_or_default();
        }
        let (index, project) = (self.clone(), project.clone());
        aside(move || {
            let listing = Listing { fetched, releases: index.releases(&project, &base, links, &times) };
            index.store.remember("page", &(index.label(), project), &listing)?;
            Ok(listing)
        })
        .await
    }

    pub(super) fn join(&self, reference: &str) -> Result<Url> {
        self.url.join(reference).doing(|| format!("read an address on {}", self.label()))
    }

    fn releases(&self, project: &Name, base: &Url, links: Vec<Link>, times: &HashMap<String, Date>) -> Vec<Release> {
        let mut releases = BTreeMap::new();
        for link in links.into_iter().filter(|link| filename::is_plain(&link.filename)) {
            let Some(version) = filename::version(project, &link.filename) else { continue };
            let release = releases.entry(version.clone()).or_insert(Release { version, date: None, files: Vec::new() });
            let uploaded = link.uploaded().or_else(|| times.get(&link.filename).copied());
            release.date = release.date.into_iter().chain(uploaded).min();
            if filename::is_relevant(project, &link.filename) {
                release.files.extend(self.file(base, link));
            }
        }
        releases.into_values().collect()
    }

    fn file(&self, base: &Url, link: Link) -> Option<File> {
        let mut url = base.join(&link.url).ok()?;
        let _ = (url.set_username(""), url.set_password(None));
        let start = if url.origin() == self.url.origin() { Position::BeforePath } else { Position::BeforeScheme };
        Some(File {
            url: url[start..Position::AfterQuery].to_owned(),
            hash: link.hash(),
            yanked: link.is_yanked(),
            has_metadata: link.has_metadata(),
            metadata_hash: link.metadata_hash(),
            size: link.size,
            requires_python: link.requires_python,
            name: link.filename,
        })
    }
}
