//! Specs: recipes that come before the evidence. Nothing here does I/O.

mod file;
mod format;
mod inherited;
mod planning;
mod select;
mod stages;

use envbuild_model::repair::Edit;

pub use crate::file::{MOST_BYTES, SpecFile};
use crate::format::Recipe;
pub use crate::format::schema;
pub use crate::inherited::Blame;
pub use crate::planning::plan_with_spec;
pub use crate::select::{History, Subject, official_files, select};
use crate::stages::Entry;
pub use crate::stages::yield_to;

/// The file in which a repository keeps its own spec.
pub const OWN_FILE: &str = "envbuild.toml";
/// How the name of every built-in spec starts.
const OFFICIAL: &str = "SWE-bench ";

/// The recipe for one version of one repository.
#[derive(Clone, Debug)]
pub struct Spec {
    name: String,
    official: bool,
    recipe: Recipe,
    /// With the named lists filled in. Without any, the evidence decides what to install.
    stages: Option<Vec<Vec<Entry>>>,
}

/// Whether the `spec` of a plan or a record names a benchmark's official recipe.
pub fn is_official(name: &str) -> bool {
    name.starts_with(OFFICIAL)
}

impl Spec {
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether a repair leaves alone the spec's interpreter, date, runner and variables. Its versions are guarded by
    /// their origin in the plan.
    pub fn permits(&self, edit: &Edit) -> bool {
        match edit {
            Edit::Python(_) => self.recipe.python.is_none(),
            Edit::MoveDate(_) => self.recipe.date.is_none(),
            Edit::Tests(tests) => self.recipe.tests.as_ref().is_none_or(|own| own.runner == tests.runner),
            Edit::Variable { name, .. } => self.recipe.variables.as_ref().is_none_or(|own| !own.contains_key(name)),
            _ => true,
        }
    }
}
