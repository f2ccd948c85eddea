//! `plan`.

use clap::Args;
use envbuild_checkout::{Access, Repo};
use envbuild_model::Result;

use crate::flags::{Global, Planning, Subject};
use crate::output;

#[derive(Args)]
#[command(after_help = "Example:\n  envbuild plan . v1.0 --no-spec")]
pub struct Plan {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    planning: Planning,
}

impl Plan {
    pub fn run(self, global: &Global) -> Result<u8> {
        let repo = Repo::open(&self.subject.repo, &Access { offline: true, ..global.access()? })?;
        let plan = envbuild_engine::plan(&repo, repo.resolve(&self.subject.commit)?, &self.planning.choices())?;
        output::print(global, &plan, envbuild_plan::render).map(|()| 0)
    }
}
