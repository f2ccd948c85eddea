//! The flags that several commands share.

use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, NaiveDate, NaiveDateTime};
use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use envbuild_checkout::Access;
use envbuild_engine::{Choices, Engine, Ledger, Request, Settings, SpecFolder};
use envbuild_model::record::{Backend, Depth};
use envbuild_model::{Date, Error, Minor, Result};
use envbuild_runtime::Limits;
use envbuild_store::Store;

use crate::rows::Row;

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Print one JSON document on standard output
    #[arg(long, global = true)]
    pub json: bool,
    /// Where containers run [default: Docker where an engine answers, else the sandbox]
    #[arg(long, global = true, env = "ENVBUILD_BACKEND", value_parser = one_of::<Backend>(Backend::WORDS))]
    pub backend: Option<Backend>,
    /// The folder for layers, locks and records [default: envbuild in the XDG data folder]
    #[arg(long, global = true, env = "ENVBUILD_STORE", value_name = "DIR")]
    pub store: Option<PathBuf>,
    /// Where owner/name lives, such as 'mirrors/{owner}+{name}/repo' [default: GitHub]
    #[arg(long, global = true, env = "ENVBUILD_MIRROR", hide_env_values = true, value_name = "TEMPLATE")]
    pub mirror: Option<String>,
    /// The package index [default: the one that uv would take]
    #[arg(long, global = true, value_name = "URL")]
    pub index_url: Option<String>,
    /// Use only what the store holds
    #[arg(long, global = true)]
    pub offline: bool,
    /// How many rows are worked on at once [default: one a core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub jobs: Option<u16>,
    /// The most that one build or test run may take
    #[arg(long, global = true, value_name = "SECONDS", default_value_t = Limits::default().seconds.unwrap_or_default())]
    pub timeout: u64,
    /// The most memory that one container may use
    #[arg(long, global = true, value_name = "MIB", default_value_t = Limits::default().memory >> 20)]
    pub memory: u64,
}

impl Global {
    pub fn access(&self) -> Result<Access> {
        let store = self.store.clone().map_or_else(Store::default_root, Ok)?;
        Ok(Access { store, mirror: self.mirror.clone(), offline: self.offline, expected: Default::default() })
    }

    pub fn settings(&self) -> Result<Settings> {
        let memory = self.memory.saturating_mul(1 << 20);
        let limits = Limits { seconds: Some(self.timeout), memory, ..Limits::default() };
        Ok(Settings { access: self.access()?, index_url: self.index_url.clone(), backend: self.backend, limits })
    }

    pub fn engine(&self) -> Result<Engine> {
        Engine::open(self.settings()?)
    }

    /// An engine that knows which commits are to come.
    pub fn engine_for(&self, rows: &[Row]) -> Result<Engine> {
        let mut settings = self.settings()?;
        settings.access.expected = Arc::new(rows.iter().filter_map(|row| row.base_commit.parse().ok()).collect());
        Engine::open(settings)
    }

    /// Refuses `what` under `--offline`. clap's own conflicts miss a global flag that stands before the command.
    pub fn online(&self, what: &str) -> Result<()> {
        match self.offline {
            true => {
                Err(Error::input(format!("`{what}` needs the network, and `--offline` uses none"), "drop `--offline`"))
            }
            false => Ok(()),
        }
    }
}

#[derive(Args, Clone)]
pub struct Subject {
    /// A path (working tree or bare), a git URL or owner/name
    pub repo: String,
    /// Any revision
    #[arg(default_value = "HEAD")]
    pub commit: String,
}

/// What the user decides in place of the evidence.
#[derive(Args, Clone)]
pub struct Planning {
    /// Decide from the repository's evidence alone
    #[arg(long)]
    pub no_spec: bool,
    /// A folder of your own specs, which come before the built-in ones
    #[arg(long, value_name = "DIR", conflicts_with = "no_spec", value_parser = |dir: &str| SpecFolder::read(dir.as_ref()))]
    pub specs: Option<SpecFolder>,
    /// Take the spec with this label, as a row's `version` does [default: the one whose range holds the commit]
    #[arg(long, value_name = "LABEL", conflicts_with = "no_spec")]
    pub spec_version: Option<String>,
    /// See the package index as of this date, in UTC [default: the spec's, else the committer date]
    #[arg(long, value_name = "DATE", value_parser = date)]
    pub as_of: Option<Date>,
    /// Take this interpreter
    #[arg(long, value_name = "X.Y")]
    pub python: Option<Minor>,
}

impl Planning {
    pub fn choices(&self) -> Choices {
        let (specs, version) = (self.specs.clone().unwrap_or_default(), self.spec_version.clone());
        Choices { as_of: self.as_of, python: self.python, no_spec: self.no_spec, specs, version, from_key: None }
    }
}

/// How an environment is built and proved.
#[derive(Args, Clone)]
pub struct Building {
    #[command(flatten)]
    pub planning: Planning,
    /// How far to prove it: collection, then a sample of up to 100 tests, or all of them
    #[arg(long, default_value = "smoke", value_parser = one_of::<Depth>(Depth::WORDS))]
    pub probe: Depth,
    /// Neither read nor write the repairs that worked for other commits
    #[arg(long)]
    pub no_ledger: bool,
    /// Plan and probe again even if the store has the answer
    #[arg(long)]
    pub fresh: bool,
}

impl Building {
    pub fn request<'a>(&self, repo: &'a str, revision: &'a str) -> Request<'a> {
        let (choices, no_ledger, fresh) = (self.planning.choices(), self.no_ledger, self.fresh);
        Request { choices, depth: self.probe, no_ledger, fresh, ..Request::new(repo, revision) }
    }

    /// The request for a row's environment. `--as-of` and `--spec-version` override the row's own.
    pub fn for_row<'a>(&self, row: &'a Row, ledger: Option<&'a Ledger>) -> Request<'a> {
        let mut request = self.request(&row.repo, &row.base_commit);
        request.choices.as_of = request.choices.as_of.or(row.as_of);
        request.choices.version = request.choices.version.take().or_else(|| row.version.clone());
        Request { instance_id: row.instance_id.as_deref(), ledger, ..request }
    }
}

#[derive(Args, Clone)]
pub struct RowTimeout {
    /// The most that one row may take, with all its repairs and test runs
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    row_timeout: Option<u64>,
}

impl RowTimeout {
    /// The engine for a row that starts now.
    pub fn start(&self, engine: &Engine) -> Engine {
        engine.within(self.row_timeout)
    }
}

pub fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: std::str::FromStr<Err = String> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse::<T>())
}

/// A moment in UTC. A day stands for its last second, so that what was released on it counts.
pub fn date(text: &str) -> Result<Date, String> {
    let text = text.trim().replacen(' ', "T", 1);
    let zoned = DateTime::parse_from_rfc3339(&text).ok().map(|moment| moment.to_utc());
    let day = || text.parse::<NaiveDate>().ok()?.and_hms_opt(23, 59, 59);
    let plain = || text.parse::<NaiveDateTime>().ok().or_else(day).map(|moment| moment.and_utc());
    zoned.or_else(plain).ok_or_else(|| format!("`{text}` is not a date such as 2019-06-15 or 2019-06-15T12:00:00Z"))
}

#[cfg(test)]
mod tests {
    use super::date;

    #[test]
    fn dates_are_utc() {
        let shown = |text| date(text).unwrap().to_rfc3339();
        assert_eq!(shown("2019-06-15"), "2019-06-15T23:59:59+00:00");
        assert_eq!(shown("2019-06-15 12:00:00"), "2019-06-15T12:00:00+00:00");
        assert_eq!(shown("2019-06-15T12:00:00+02:00"), "2019-06-15T10:00:00+00:00");
        assert!(date("06/07/2019").is_err());
    }
}
