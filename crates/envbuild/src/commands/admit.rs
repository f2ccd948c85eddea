//! `admit`.

use std::path::{Path, PathBuf};

use clap::Args;
use envbuild_export::{Admission, Gated};
use envbuild_gate::{Verdict, read_verdicts};
use envbuild_model::Result;
use serde_json::json;

use super::verdict;
use crate::flags::Global;
use crate::{files, output};

#[derive(Args)]
#[command(after_help = "\
Examples:
  envbuild admit gate.jsonl --official registry.example/tasks --out admitted.json
  envbuild admit admitted.json --verify")]
pub struct Admit {
    /// The results of `envbuild gate` or, with --verify, a manifest
    file: PathBuf,
    /// The namespace that the images were pushed to
    #[arg(long, value_name = "NAMESPACE", required_unless_present = "verify", conflicts_with = "verify")]
    official: Option<String>,
    /// Drop the images that their registry no longer serves
    #[arg(long)]
    verify: bool,
    /// Where to write the manifest [default with --verify: in place]
    #[arg(long, value_name = "FILE", required_unless_present = "verify")]
    out: Option<PathBuf>,
}

impl Admit {
    pub fn run(self, global: &Global) -> Result<u8> {
        global.online("admit")?;
        let out = self.out.as_ref().unwrap_or(&self.file);
        let admission = match &self.official {
            Some(namespace) => {
                files::keep_apart(out, &self.file)?;
                Admission::of(&gated(&self.file)?, namespace)?
            }
            None => Admission::from_text(&files::read(&self.file, "check the path")?, &self.file.to_string_lossy())?
                .verified()?,
        };
        files::write_out(out, format!("{:#}\n", json!(admission)))?;
        output::print(global, &admission, |Admission { images, refused, .. }| {
            let lines: String = refused.iter().map(|it| format!("{}: {}\n", it.instance_id, it.reason)).collect();
            format!("{lines}{} admitted, {} left out", images.len(), refused.len())
        })?;
        Ok(verdict(admission.refused.is_empty()))
    }
}

/// A prediction that resolves is no gate: its tests were not seen to fail without it.
fn gated(path: &Path) -> Result<Vec<Gated>> {
    let gated = |line: Verdict| Gated {
        resolved: line.resolved && line.model_name_or_path.is_none(),
        instance_id: line.instance_id,
        environment: line.environment,
    };
    Ok(read_verdicts(path)?.into_values().map(gated).collect())
}
