//! The time machine: package indexes as they stood on a date.

mod archive;
mod conda;
mod hash;
mod http;
mod metadata;
mod resolve;
mod simple;
mod source;
mod tools;
mod wheel;

use std::sync::{Arc, OnceLock};

use envbuild_store::Store;
use url::Url;

use http::Http;
pub use metadata::Metadata;
pub use resolve::{Pick, Query, Unsolvable};
pub use source::unpack_source;
pub use tools::Tool;
pub use wheel::{install_wheel, wheel_metadata};

#[derive(Clone, Default)]
pub struct Config {
    /// The package index. Without one, it is the index that the user's uv would take.
    pub index_url: Option<String>,
    pub offline: bool,
}

/// Where interpreters, packages and tools come from. Making one costs nothing, and threads can share it.
#[derive(Clone)]
pub struct Sources {
    store: Store,
    config: Config,
    http: Http,
    index_url: Arc<OnceLock<Url>>,
}

impl Sources {
    pub fn new(store: Store, config: Config) -> Self {
        Self { store, http: Http::new(config.offline), config, index_url: Arc::default() }
    }
}
