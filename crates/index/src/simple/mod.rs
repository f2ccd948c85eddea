//! The real package index: its pages, its files and what they declare, each fetched once.

mod address;
mod contents;
mod dates;
mod declared;
pub(crate) mod filename;
mod files;
mod listing;
mod page;
mod ranges;

use envbuild_model::{Context, Result};
use envbuild_store::Store;
use url::Url;

pub(crate) use dates::CORRECTIONS;
pub(crate) use listing::{File, Listing, Release};

use crate::http::{Http, redact};

#[derive(Clone)]
pub(crate) struct Index {
    store: Store,
    http: Http,
    offline: bool,
    /// Ends in `/`, and may hold credentials.
    url: Url,
}

impl Index {
    /// The address without credentials, for messages and for the keys of caches.
    pub fn label(&self) -> String {
        redact(&self.url)
    }
}

/// Runs work that would stall the requests in flight.
async fn aside<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.doing(|| "read what the index sent")?
}
