//! `gc`.

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use envbuild_engine::collect_garbage;
use envbuild_model::Result;
use envbuild_store::Store;
use envbuild_store::gc::Collected;
use indicatif::HumanBytes;

use crate::batch::budget::size;
use crate::flags::Global;
use crate::output;

#[derive(Args)]
#[command(after_help = "Examples:\n  envbuild gc\n  envbuild gc --budget 20G --dry-run")]
pub struct Collect {
    /// Evict what was used longest ago until the store is no larger [default: evict nothing]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    budget: Option<u64>,
    /// Say what would go, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

impl Collect {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (Self { budget, dry_run }, root) = (self, global.access()?.store);
        let collected = match Store::is_at(&root) {
            true => collect_garbage(&Store::open(&root)?, budget, dry_run)?,
            false => {
                output::say(&format!("there is no store at {}", root.display()));
                Collected { dry_run, budget, ..Collected::default() }
            }
        };
        output::print(global, &collected, render).map(|()| 0)
    }
}

fn render(collected: &Collected) -> String {
    let Collected { before, after, swept, in_use, .. } = *collected;
    let verb = if collected.dry_run { "would free" } else { "freed" };
    let [freed, before, left] = [before.saturating_sub(after), before, after].map(HumanBytes);
    let mut lines = vec![format!("{verb} {freed} of {before}, leaving {left}")];
    let mut kinds: BTreeMap<&Path, (usize, u64)> = BTreeMap::new();
    for evicted in &collected.evicted {
        let kind = evicted.path.parent().filter(|kind| !kind.as_os_str().is_empty());
        let (count, bytes) = kinds.entry(kind.unwrap_or(&evicted.path)).or_default();
        (*count, *bytes) = (*count + 1, *bytes + evicted.bytes);
    }
    let line = |(kind, (count, bytes)): (&Path, (usize, u64))| {
        format!("{:>12}  {count:>6} of {}", HumanBytes(bytes).to_string(), kind.display())
    };
    lines.extend(kinds.into_iter().map(line));
    lines.extend((swept > 0).then(|| format!("scratch folders of killed processes: {swept}")));
    lines.extend(match collected.budget {
        None => Some("Pass `--budget SIZE` to evict layers. They are rebuilt from their locks on demand.".to_owned()),
        Some(budget) => (after > budget).then(|| {
            format!("That is over the budget. The rest is in use ({in_use} layers and caches), or is never evicted.")
        }),
    });
    lines.join("\n")
}
