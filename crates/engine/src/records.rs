//! Records, with their locks and logs. A new attempt is added beside the old ones, and replaces none.

use std::fs;
use std::path::{Path, PathBuf};

use envbuild_model::lock::Lock;
use envbuild_model::record::Record;
use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result, parse_stored};
use envbuild_store::{Store, parallel, sorted_names, write_atomically};

const LOCK: &str = "lock.toml";

pub struct Records<'a> {
    store: &'a Store,
}

impl<'a> Records<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store }
    }

    /// Keeps a record, and gives its number among those of its id.
    pub(crate) fn add(&self, record: &Record, lock: Option<&str>, log: &str) -> Result<usize> {
        let folder = self.store.area(&format!("records/{}", record.id))?;
        let _alone = self.store.hold("records")?;
        let number = self.newest(&record.id).map_or(1, |newest| newest + 1);
        lock.map(|lock| write_atomically(&folder.join(LOCK), lock)).transpose()?;
        write_atomically(&folder.join(format!("{number}.log")), log)?;
        // The record comes last, so one that exists has its lock and its log.
        let json = serde_json::to_vec(record).doing(|| "write a record")?;
        write_atomically(&folder.join(format!("{number}.json")), json).map(|()| number)
    }

    /// The newest record whose id starts with `prefix`.
    pub fn find(&self, prefix: &str) -> Result<Record> {
        let prefix = prefix.to_ascii_lowercase();
        let is_hex = !prefix.is_empty() && prefix.bytes().all(|byte| byte.is_ascii_hexdigit());
        let mut ids = if is_hex && self.folder(&prefix).is_dir() { vec![prefix.clone()] } else { self.ids() };
        ids.retain(|id| is_hex && id.starts_with(&prefix));
        let found: Vec<_> = ids.iter().filter_map(|id| Some((id, self.newest(id)?))).collect();
        match found[..] {
            [(id, number)] => self.numbered(id, number),
            [] => Err(Error::input(
                format!("the store {} has no environment `{prefix}`", self.store.root().display()),
                "`envbuild list` shows those that it has",
            )),
            _ => Err(Error::input(format!("{} ids start with `{prefix}`", found.len()), "give more of the id")),
        }
    }

    /// The newest record of each id, oldest first.
    pub fn all(&self) -> Result<Vec<Record>> {
        let read = |id: &String| self.newest(id).map(|number| self.numbered(id, number)).transpose();
        let mut records: Vec<Record> = parallel::map(&self.ids(), read)?.into_iter().flatten().collect();
        records.sort_by_key(|record| record.built_at);
        Ok(records)
    }

    pub(crate) fn numbered(&self, id: &str, number: usize) -> Result<Record> {
        let path = self.folder(id).join(format!("{number}.json"));
        let doing = || format!("read the record {}", path.display());
        let json = fs::read(&path).doing(doing)?;
        parse_stored(&format!("the record {id}"), &json, Record::FORMAT)?.doing(doing)
    }

    pub fn lock_text(&self, record: &Record) -> Result<String> {
        if record.lock.is_none() {
            let cause = format!("{} failed before it had a lock", record.id);
            return Err(Error { hint: Some(format!("see `envbuild logs {}`", record.id)), ..Error::build(cause) });
        }
        text(&self.folder(&record.id).join(LOCK))
    }

    pub fn lock(&self, record: &Record) -> Result<Lock> {
        Lock::from_text(&self.lock_text(record)?, &format!("of {}", record.id))
    }

    /// The log of the newest attempt at this record's id.
    pub fn log(&self, record: &Record) -> Result<String> {
        text(&self.folder(&record.id).join(format!("{}.log", self.newest(&record.id).unwrap_or(1))))
    }

    fn ids(&self) -> Vec<String> {
        sorted_names(&self.store.root().join("records"))
    }

    fn folder(&self, id: &str) -> PathBuf {
        self.store.root().join("records").join(id)
    }

    fn newest(&self, id: &str) -> Option<usize> {
        sorted_names(&self.folder(id)).iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok()).max()
    }
}

fn text(path: &Path) -> Result<String> {
    fs::read(path).map(|bytes| decode(&bytes)).doing(|| format!("read {}", path.display()))
}
