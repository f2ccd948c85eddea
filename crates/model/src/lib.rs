//! The types that envbuild's stages share. Nothing here does I/O.

mod cited;
mod digest;
mod error;
pub mod evidence;
mod format;
pub mod lock;
mod minor;
pub mod outcome;
mod paths;
pub mod pep;
pub mod plan;
pub mod record;
pub mod repair;
pub mod text;
pub mod words;

pub use cited::{Cited, Origin, Reasoned, Source};
pub use digest::{key_of, sha256};
pub use error::{Context, Error, Fault, Result};
pub use format::{check_format, parse_stored};
pub use minor::Minor;
pub use paths::{in_testbed, is_plain_path};
pub use pep::{Name, Requirement, Specifiers, Version};

/// A moment. Every date in envbuild is UTC.
pub type Date = chrono::DateTime<chrono::Utc>;

/// Where the checkout stands in every environment.
pub const TESTBED: &str = "/testbed";
/// Where the interpreter and its packages stand in every environment.
pub const PREFIX: &str = "/opt/miniconda3/envs/testbed";
/// The distributions that every environment has, whatever its project asks for.
pub const INSTALLERS: [&str; 3] = ["pip", "setuptools", "wheel"];
/// This release of envbuild.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
