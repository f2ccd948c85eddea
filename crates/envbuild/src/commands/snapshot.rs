//! `snapshot`.

use std::path::PathBuf;

use clap::Args;
use envbuild_keys::{Moved, Snapshot};
use envbuild_model::{Error, Result};
use schemars::JsonSchema;
use serde::Serialize;

use super::verdict;
use crate::flags::Global;
use crate::{files, output};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  envbuild snapshot tags.txt --out pins.json\n  envbuild snapshot pins.json --check"
)]
pub struct TakeSnapshot {
    /// A list of tags, one a line; with --check, a snapshot
    file: PathBuf,
    /// Where to write the snapshot; an existing file is refused
    #[arg(long, value_name = "FILE", required_unless_present = "check", conflicts_with = "check")]
    out: Option<PathBuf>,
    /// Report the tags that have moved since
    #[arg(long)]
    check: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Drift {
    snapshot: String,
    moved: Vec<Moved>,
}

impl TakeSnapshot {
    pub fn run(self, global: &Global) -> Result<u8> {
        global.online("snapshot")?;
        let Some(out) = &self.out else {
            let snapshot = Snapshot::read(&self.file)?;
            let moved = snapshot.moved()?;
            let line =
                |Moved { tag, was, now }: &Moved| format!("{tag}: {was} → {}\n", now.as_deref().unwrap_or("gone"));
            let lines: String = moved.iter().map(line).collect();
            let text = format!("{lines}{} of {} tags have moved", moved.len(), snapshot.images.len());
            let code = verdict(moved.is_empty());
            return output::print(global, &Drift { snapshot: snapshot.id(), moved }, |_| text).map(|()| code);
        };
        let hint = "give a file with one tag a line";
        let text = files::read(&self.file, hint)?;
        let tags = text.lines().filter_map(|line| line.split('#').next()).map(str::trim).filter(|tag| !tag.is_empty());
        let tags: Vec<_> = tags.map(str::to_owned).collect();
        if tags.is_empty() {
            return Err(Error::input(format!("{} lists no tag", self.file.display()), hint));
        }
        let snapshot = Snapshot::take(&tags, out)?;
        output::print(global, &snapshot, |it| format!("snapshot {} pins {} tags", it.id(), it.images.len())).map(|()| 0)
    }
}
