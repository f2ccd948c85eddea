//! Turning source into wheels, and wheels into layers.

mod crates;
mod dependency;
mod driver;
mod products;
mod project;
mod reuse;
mod wheel;

use std::fs;
use std::path::Path;

use envbuild_index::{Metadata, install_wheel, wheel_metadata};
use envbuild_model::repair::Stage;
use envbuild_model::{Context, Minor, Result};
use envbuild_store::Layer;

pub(crate) use self::dependency::declared_build;
pub(crate) use self::project::Tree;
use crate::Part;

/// The folders and files of a wheel's layer.
const INSTALLED: &str = "prefix";
const METADATA: &str = "metadata.json";
const PRODUCTS: &str = "testbed";

/// A distribution, installed in a layer of its own.
#[derive(Clone)]
pub(crate) struct Installed {
    layer: Layer,
}

/// What a build may ask for while it runs.
#[derive(Clone, Copy)]
pub(crate) enum Asking<'a> {
    /// Anything but these, which it has asked for already.
    Beyond(&'a [String]),
    /// Nothing: its tools are locked.
    Settled,
}

/// Why a build gave no wheel.
pub(crate) enum Unbuilt {
    /// It asks for these tools too, and had by then opened these files of the checkout, if that is known.
    Needs(Vec<String>, Option<Vec<String>>),
    Halt(crate::Halt),
}

impl<E: Into<crate::Halt>> From<E> for Unbuilt {
    fn from(halt: E) -> Self {
        Self::Halt(halt.into())
    }
}

impl Unbuilt {
    fn at(self, stage: Stage) -> Self {
        match self {
            Self::Halt(halt) => Self::Halt(halt.at(stage)),
            needs => needs,
        }
    }

    /// For a build that was [`Asking::Settled`].
    pub fn into_halt(self) -> crate::Halt {
        match self {
            Self::Halt(halt) => halt,
            Self::Needs(needs, _) => envbuild_model::Error::build(format!("a build needs {}", needs.join(", "))).into(),
        }
    }
}

impl Installed {
    /// Its files, as they stand in the prefix.
    pub fn files(&self) -> Part {
        Part::of(&self.layer, INSTALLED)
    }

    /// What the build of a project added to the checkout.
    pub fn products(&self) -> Part {
        Part::of(&self.layer, PRODUCTS)
    }

    pub fn metadata(&self) -> Result<Metadata> {
        let path = self.layer.path().join(METADATA);
        let doing = || format!("read {}", path.display());
        serde_json::from_slice(&fs::read(&path).doing(doing)?).doing(doing)
    }
}

/// Fills the draft of an [`Installed`] layer.
fn install(wheel: &Path, python: Minor, draft: &Path) -> Result<()> {
    let doing = || format!("install {}", wheel.display());
    let metadata = serde_json::to_vec(&wheel_metadata(wheel)?).doing(doing)?;
    fs::write(draft.join(METADATA), metadata).doing(doing)?;
    fs::create_dir(draft.join(INSTALLED)).doing(doing)?;
    install_wheel(wheel, python, &draft.join(INSTALLED))
}
