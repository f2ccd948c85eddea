//! The time zones of a date. Governments change their rules, and tests hold the offsets of their own day.

use envbuild_model::lock::CondaPackage;
use envbuild_model::{Date, Result};
use rattler_conda_types::RepoDataRecord;

use super::solve::locked;
use crate::Sources;

/// Each release with the second of its first upload, oldest first.
type Releases = Vec<(i64, CondaPackage)>;

impl Sources {
    /// The last release by the date, or else the first of all. A channel that gives no dates has none.
    pub fn time_zones(&self, as_of: Date) -> Result<Option<CondaPackage>> {
        let known = self.store.recall::<(Date, Releases)>("time-zones", &());
        let releases = match known.filter(|(listed, _)| as_of <= *listed || self.config.offline) {
            Some((_, releases)) => releases,
            None => {
                let releases = releases(self.repodata("noarch")?.records(CondaPackage::TIME_ZONES, |_| true)?);
                self.store.remember("time-zones", &(), &(chrono::Utc::now(), &releases))?;
                releases
            }
        };
        let by_then = releases.iter().rfind(|(uploaded, _)| *uploaded <= as_of.timestamp());
        Ok(by_then.or(releases.first()).map(|(_, package)| package.clone()))
    }
}

fn releases(records: Vec<RepoDataRecord>) -> Releases {
    let dated = |record: &RepoDataRecord| Some((record.package_record.timestamp.as_ref()?.timestamp(), locked(record)));
    let mut releases: Releases = records.iter().filter_map(dated).collect();
    releases.sort_by_key(|(uploaded, package)| (package.version.clone(), *uploaded));
    releases.dedup_by_key(|(_, package)| package.version.clone());
    releases
}
