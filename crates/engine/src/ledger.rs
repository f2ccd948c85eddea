//! The repairs that worked, remembered for other commits of the same repository.

use std::collections::BTreeMap;
use std::fs;

use envbuild_model::repair::Repair;
use envbuild_model::{Context, Result, VERSION, key_of, parse_stored};
use envbuild_store::{Store, sorted_names, write_atomically};
use serde::{Deserialize, Serialize};

use crate::Task;

/// How many entries are tried for one commit.
const MOST_SUGGESTIONS: usize = 2;

#[derive(Serialize, Deserialize)]
struct Entry {
    format: u32,
    envbuild: String,
    commit: String,
    /// How the plain plan failed.
    signature: String,
    repairs: Vec<Repair>,
}

/// The ledger as it stood at one moment. What is written later does not change it.
#[derive(Default, Serialize, Deserialize)]
pub struct Ledger {
    #[serde(default)]
    format: u32,
    /// By repository, then in the order of their commits' hashes.
    entries: BTreeMap<String, Vec<Entry>>,
}

impl Ledger {
    /// Of an entry, and of a snapshot.
    pub const FORMAT: u32 = 1;

    /// Every repository's entries, for a batch.
    pub fn freeze(store: &Store) -> Result<Self> {
        let names = sorted_names(&store.area("ledger")?);
        let read = |identity: String| Ok((identity.clone(), entries(store, &identity)?));
        Ok(Self { format: Self::FORMAT, entries: names.into_iter().map(read).collect::<Result<_>>()? })
    }

    pub(crate) fn of(task: &Task) -> Result<Self> {
        let entries = [(task.identity.to_owned(), entries(&task.engine.store, task.identity)?)].into();
        Ok(Self { format: Self::FORMAT, entries })
    }

    /// A name for what this commit can see of the ledger, unless that is nothing.
    pub(crate) fn snapshot(&self, task: &Task) -> Option<String> {
        let visible = self.visible(task);
        (!visible.is_empty()).then(|| key_of(&visible)[..12].to_owned())
    }

    /// The repairs of other commits whose plain plan failed in the same way.
    pub(crate) fn suggestions(&self, task: &Task, signature: &str) -> Vec<Vec<Repair>> {
        let mut alike = self.visible(task);
        alike.retain(|entry| entry.signature == signature);
        alike.sort_by_key(|entry| entry.repairs.len());
        let credited = |entry: &Entry| {
            let credit = |repair: &Repair| Repair { ledger: Some(entry.commit.clone()), ..repair.clone() };
            entry.repairs.iter().map(credit).collect()
        };
        alike.into_iter().take(MOST_SUGGESTIONS).map(credited).collect()
    }

    pub(crate) fn write(task: &Task, signature: String, repairs: &[Repair]) -> Result<()> {
        let commit = task.commit.to_string();
        let path = task.engine.store.area(&format!("ledger/{}", task.identity))?.join(format!("{commit}.json"));
        let entry =
            Entry { format: Self::FORMAT, envbuild: VERSION.to_owned(), commit, signature, repairs: repairs.to_vec() };
        write_atomically(&path, serde_json::to_vec_pretty(&entry).doing(|| "write the ledger")?)
    }

    /// A commit's own entry is always withheld.
    fn visible(&self, task: &Task) -> Vec<&Entry> {
        let own = task.commit.to_string();
        self.entries.get(task.identity).into_iter().flatten().filter(|entry| entry.commit != own).collect()
    }
}

fn entries(store: &Store, identity: &str) -> Result<Vec<Entry>> {
    let folder = store.root().join("ledger").join(identity);
    let read = |name: &String| {
        let path = folder.join(name);
        let (doing, hint) = (|| format!("read {}", path.display()), "remove that file, or pass `--no-ledger`");
        parse_stored(&path.display().to_string(), &fs::read(&path).doing(doing)?, Ledger::FORMAT)?.given(doing, hint)
    };
    sorted_names(&folder).iter().map(read).collect()
}
