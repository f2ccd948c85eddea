//! Solutions that outlive their commit: one holds for as long as no project that it looked at had a release.

use envbuild_model::{Date, Name, Specifiers, VERSION, Version, key_of};
use envbuild_store::Store;
use serde::{Deserialize, Serialize};

use super::view::View;
use super::{Pick, Query};
use crate::simple::{CORRECTIONS, Index};

const MOST_ENTRIES: usize = 512;

/// The dates from `from` up to but not including `until`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Span {
    pub from: Date,
    pub until: Date,
}

impl Span {
    pub const ALWAYS: Self = Self { from: Date::UNIX_EPOCH, until: Date::MAX_UTC };

    /// Whether `event` has happened by `date`. The span narrows to the dates that get the same answer.
    pub fn has_passed(&mut self, event: Date, date: Date) -> bool {
        if event <= date {
            self.from = self.from.max(event);
        } else {
            self.until = self.until.min(event);
        }
        event <= date
    }

    fn contains(self, date: Date) -> bool {
        (self.from..self.until).contains(&date)
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    span: Span,
    /// The ranges that were put to local projects, and whether each held. Their versions often change with every
    /// commit, and matter only through these.
    tests: Vec<(Name, Specifiers, bool)>,
    /// The key of the picks.
    solution: String,
}

pub struct Memo<'a> {
    store: &'a Store,
    query: &'a Query,
    key: String,
}

impl<'a> Memo<'a> {
    pub fn new(store: &'a Store, index: &Index, query: &'a Query) -> Self {
        let local: Vec<_> = query.local.iter().map(|project| (&project.name, &project.requires)).collect();
        let timeless = Query { as_of: Date::UNIX_EPOCH, local: Vec::new(), ..query.clone() };
        Self { store, query, key: key_of(&(VERSION, CORRECTIONS, index.label(), timeless, local)) }
    }

    pub fn recall(&self) -> Option<Vec<Pick>> {
        let agrees = |(name, range, held): &(Name, Specifiers, bool)| {
            self.local_version(name).is_some_and(|version| range.contains(version) == *held)
        };
        let holds = |entry: &Entry| entry.span.contains(self.query.as_of) && entry.tests.iter().all(agrees);
        self.store.recall("solution", &self.entries().into_iter().rfind(holds)?.solution)
    }

    pub fn remember(&self, view: &View, picks: &[Pick]) -> envbuild_model::Result<()> {
        let (seen, mut span) = (view.seen(), Span::ALWAYS);
        for (name, shelf) in &seen.shelves {
            if !shelf.span.contains(shelf.date) {
                // Its page is older than the date, so the answer may yet change.
                return Ok(());
            }
            if !self.query.dates.contains_key(name) {
                span = Span { from: span.from.max(shelf.span.from), until: span.until.min(shelf.span.until) };
            }
        }
        let of_local = self.query.local.iter().flat_map(|project| &project.requires);
        let asked = seen.releases.values().flat_map(|needs| &needs.requires).chain(of_local);
        let tests = asked.chain(&self.query.requirements).filter_map(|wanted| {
            let range = view.range(wanted);
            Some((wanted.name().clone(), range.clone(), range.contains(self.local_version(wanted.name())?)))
        });
        let mut tests: Vec<_> = tests.collect();
        tests.sort();
        tests.dedup();
        let solution = key_of(&picks);
        self.store.remember("solution", &solution, &picks)?;
        let mut entries = self.entries();
        entries.push(Entry { span, tests, solution });
        self.store.remember("resolution", &self.key, &&entries[entries.len().saturating_sub(MOST_ENTRIES)..])
    }

    fn entries(&self) -> Vec<Entry> {
        self.store.recall("resolution", &self.key).unwrap_or_default()
    }

    fn local_version(&self, name: &Name) -> Option<&Version> {
        self.query.local.iter().find(|project| project.name == *name).map(|project| &project.version)
    }
}
