//! `compare`.

use std::path::PathBuf;

use clap::Args;
use envbuild_gate::{Comparison, compare, read_verdicts};
use envbuild_model::Result;

use super::verdict;
use crate::flags::Global;
use crate::output::{self, brief};

/// How many tests are shown for each instance. `--json` has them all.
const SHOWN: usize = 20;

#[derive(Args)]
#[command(after_help = "Example:\n  envbuild compare gold.jsonl home.jsonl")]
pub struct Compare {
    /// A file that `envbuild gate` wrote
    left: PathBuf,
    /// Another, for the same rows
    right: PathBuf,
}

impl Compare {
    pub fn run(self, global: &Global) -> Result<u8> {
        let comparison = compare(&read_verdicts(&self.left)?, &read_verdicts(&self.right)?);
        output::print(global, &comparison, render)?;
        Ok(verdict(comparison.agrees()))
    }
}

fn render(comparison: &Comparison) -> String {
    let mut lines = vec![format!("{} alike, {} different", comparison.same.len(), comparison.different.len())];
    for difference in &comparison.different {
        lines.push(difference.instance_id.clone());
        for (side, reason) in ["left", "right"].iter().zip(&difference.reason) {
            lines.push(format!("  {side:<5}  {}", brief(reason.as_deref().unwrap_or("resolved"), 160)));
        }
        for (id, sides) in difference.tests.iter().take(SHOWN) {
            let [left, right] = sides.map(|seen| format!("{} → {}", seen.before, seen.after));
            lines.push(format!("  {left:<18} | {right:<18}  {}", brief(id, 160)));
        }
        if difference.tests.len() > SHOWN {
            lines.push(format!("  and {} more tests", difference.tests.len() - SHOWN));
        }
    }
    for (side, ids) in [("left", &comparison.only_left), ("right", &comparison.only_right)] {
        lines.extend(ids.iter().map(|id| format!("{id} is only on the {side}")));
    }
    lines.join("\n")
}
