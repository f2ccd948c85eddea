//! Choosing versions as of a date.
//!
//! uv only solves. It asks a loopback server, which shows each release that was there on the date and suits the
//! interpreter as one pure wheel with legal metadata. So one path serves every Python, and uv builds nothing.

mod explain;
mod memo;
mod picks;
mod server;
mod shelf;
#[cfg(test)]
mod tests;
mod uv;
mod view;

use std::collections::BTreeMap;
use std::sync::Arc;

use envbuild_model::lock::Artifact;
use envbuild_model::{Date, Error, Minor, Name, Requirement, Result, Version};
use serde::{Deserialize, Serialize};

use crate::{Metadata, Sources};
use memo::Memo;
use server::Server;
use shelf::Shelf;
use uv::Uv;
use view::View;

#[derive(Clone, Debug, Serialize)]
pub struct Query {
    pub python: Minor,
    /// The interpreter's exact version, such as `3.7.12`.
    pub python_version: String,
    pub as_of: Date,
    pub requirements: Vec<Requirement>,
    pub constraints: Vec<Requirement>,
    /// Ranges that replace all others on their distribution.
    pub overrides: Vec<Requirement>,
    /// Exact versions that are preferred, and yield to any requirement that excludes them.
    pub pins: Vec<Requirement>,
    /// Distributions that are seen as of another date.
    pub dates: BTreeMap<Name, Date>,
    /// The checkout's projects and its git and URL dependencies. Each is required, is the only release of its
    /// name, and appears in no [`Pick`]. A requirement on its name asks for its extras.
    pub local: Vec<Metadata>,
    /// The true metadata of source releases that have been built.
    pub built: Vec<Metadata>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pick {
    pub name: Name,
    pub version: Version,
    pub artifact: Artifact,
    pub released: Date,
    /// Those that apply, extras included, without their markers.
    pub requires: Vec<Requirement>,
    /// It is source that is not in [`Query::built`], so `requires` may be wrong.
    pub guessed: bool,
    /// Where it is source that is slow to compile, the interpreters that have a wheel of it.
    pub wheels_for: Vec<Minor>,
    /// The newest release that the date and the interpreter allow, if that is newer.
    pub held_back: Option<Version>,
    /// Why this may not be what was installed on the date: the index has lost part of its past.
    pub doubt: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unsolvable {
    pub message: String,
    /// The distributions involved. Those that have no release to offer come first.
    pub names: Vec<Name>,
}

impl Query {
    /// A query that asks for nothing yet.
    pub fn new(python: Minor, python_version: &str, as_of: Date) -> Self {
        Self {
            python,
            python_version: python_version.to_owned(),
            as_of,
            requirements: Vec::new(),
            constraints: Vec::new(),
            overrides: Vec::new(),
            pins: Vec::new(),
            dates: BTreeMap::new(),
            local: Vec::new(),
            built: Vec::new(),
        }
    }
}

impl Sources {
    /// The distributions to install, by name.
    pub fn resolve(&self, query: &Query) -> Result<Result<Vec<Pick>, Unsolvable>> {
        let index = self.index()?;
        let memo = Memo::new(&self.store, &index, query);
        if let Some(picks) = memo.recall() {
            return Ok(Ok(picks));
        }
        let view = Arc::new(View::new(index, query)?);
        let prefetch = self.http.runtime().spawn(view.clone().prefetch());
        let solved = Uv::new(self).and_then(|uv| self.http.block_on(solve(&uv, &view)));
        prefetch.abort();
        if let Ok(Ok(picks)) = &solved {
            memo.remember(&view, picks)?;
        }
        solved
    }

    /// Whether the newest release of `project` on the date has `module` in it.
    pub fn provides(&self, project: &Name, module: &str, python: Minor, as_of: Date) -> Result<bool> {
        let index = self.index()?;
        let exact = format!("{python}.99").parse().map_err(Error::build)?;
        self.http.block_on(async {
            let shelf = Shelf::new(index.history(project, as_of).await?, python, &exact, as_of, &[]);
            let Some(offer) = shelf.offers.iter().rfind(|offer| offer.shown) else { return Ok(false) };
            index.has_module(&offer.file, module).await
        })
    }
}

async fn solve(uv: &Uv, view: &Arc<View>) -> Result<Result<Vec<Pick>, Unsolvable>> {
    let server = Server::start(view.clone(), uv.secret()).await?;
    loop {
        let answer = uv.compile(view, &server.url).await;
        if let Some(error) = view.seen().error.take() {
            return Err(error);
        }
        let answer = answer?;
        // Every revision shows or hides a release for good, so this ends.
        if !view.revise(answer.as_ref().ok()) {
            return Ok(match answer {
                Ok(versions) => Ok(picks::collect(view, &versions).await?),
                Err(report) => Err(explain::unsolvable(view, &report)),
            });
        }
    }
}
