//! When releases really came out, where their upload times say otherwise.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use chrono::{TimeDelta, Utc};
use envbuild_model::{Date, Error, Name, Result, Version};
use futures_util::future::try_join_all;

use super::{Index, Listing, Release, aside, contents};
use crate::Sources;

pub const CORRECTIONS: &str = include_str!("../../data/dates.toml");

/// A history that starts with this many releases within [`BURST_LENGTH`] may have been uploaded again.
const BURST_SIZE: usize = 3;
const BURST_LENGTH: TimeDelta = TimeDelta::days(2);
/// Bounds on what is downloaded to find out.
const MOST_RELEASES: usize = 60;
const MOST_BYTES: u64 = 8 << 20;
/// An archive must be this much older than its upload to be dated by its contents.
const CLEARLY_OLDER: TimeDelta = TimeDelta::days(30);

impl Sources {
    /// Every release of a project with its date, lowest version first; none if the index lacks the project.
    pub fn releases(&self, project: &Name) -> Result<Vec<(Version, Date)>> {
        let index = self.index()?;
        let listing = self.http.block_on(index.history(project, Utc::now() - TimeDelta::days(1)))?;
        Ok(listing.releases.into_iter().filter_map(|release| Some((release.version, release.date?))).collect())
    }
}

impl Index {
    /// The project's releases with their true dates, complete up to `date`.
    pub async fn history(&self, project: &Name, date: Date) -> Result<Listing> {
        static TABLE: LazyLock<BTreeMap<Name, BTreeMap<Version, Date>>> =
            LazyLock::new(|| toml::from_str(CORRECTIONS).expect("a test reads this file"));
        let mut listing = self.listing(project, date).await?;
        if let Some(release) = listing.undated() {
            return Err(Error::input(
                format!(
                    "{} gives no upload time for {project} {}, so its past is unknown",
                    self.label(),
                    release.version
                ),
                "give `--index-url` an index that serves upload times (PEP 700) or the `/pypi/<project>/json` API",
            ));
        }
        match TABLE.get(project) {
            Some(corrections) => listing.releases.iter_mut().for_each(|release| {
                release.date = corrections.get(&release.version).copied().or(release.date);
            }),
            None => self.redate_first_burst(&mut listing, date).await?,
        }
        Ok(listing)
    }

    /// A project that seems not to exist on `date` may have been deleted and restored. Its archives remember.
    async fn redate_first_burst(&self, listing: &mut Listing, date: Date) -> Result<()> {
        let first = listing.releases.iter().filter_map(|release| release.date).min();
        let Some(first) = first.filter(|first| *first > date) else { return Ok(()) };
        let in_burst = |release: &&mut Release| release.date.is_some_and(|date| date - first <= BURST_LENGTH);
        let burst: Vec<&mut Release> = listing.releases.iter_mut().filter(in_burst).collect();
        if (BURST_SIZE..=MOST_RELEASES).contains(&burst.len()) {
            try_join_all(burst.into_iter().map(|release| self.redate(release))).await?;
        }
        Ok(())
    }

    async fn redate(&self, release: &mut Release) -> Result<()> {
        let small = release.files.iter().filter(|file| file.size.is_none_or(|size| size <= MOST_BYTES));
        let Some(file) = small.min_by_key(|file| file.is_wheel()) else { return Ok(()) };
        let Some(path) = self.download(file).await? else { return Ok(()) };
        let made = aside(move || Ok(contents::made(&path))).await?;
        let clearly_older = |made: &Date| release.date.is_some_and(|uploaded| uploaded - *made > CLEARLY_OLDER);
        release.date = made.filter(clearly_older).or(release.date);
        Ok(())
    }
}
