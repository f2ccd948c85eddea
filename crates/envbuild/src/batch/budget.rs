//! Keeping the store within a size while a batch fills it.

use std::sync::{Mutex, PoisonError};
use std::time::Instant;

use envbuild_engine::collect_garbage;
use envbuild_runtime::room;
use envbuild_store::Store;
use indicatif::HumanBytes;

use crate::output::say;

/// Measuring a store means walking it, so the pause after each walk is this many times as long.
const REST: u32 = 9;
/// Between rows, one part in this many of the budget is left free for the next ones.
const SLACK: u64 = 5;

pub struct Budget<'a> {
    store: &'a Store,
    bytes: u64,
    last: Mutex<Option<Walk>>,
}

/// What an eviction left, and when the next one is due in any case.
struct Walk {
    size: u64,
    room: u64,
    due: Instant,
}

impl Walk {
    /// What the disk has lost since is taken to be in the store. Where eviction could not get below the budget,
    /// the store must have grown by the slack before it is worth another try.
    fn is_outgrown(&self, budget: u64, room: u64) -> bool {
        let growth = self.room.saturating_sub(room);
        self.size + growth > budget && growth > budget / SLACK
    }
}

impl<'a> Budget<'a> {
    pub fn new(store: &'a Store, bytes: u64) -> Self {
        Self { store, bytes, last: Mutex::default() }
    }

    /// Evicts if the store may have outgrown its budget. No row starts meanwhile, since rows fill a disk faster than
    /// eviction empties it.
    pub fn tend(&self) {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let (start, free) = (Instant::now(), || room(self.store.root()));
        if last.as_ref().is_none_or(|last| last.due <= start || last.is_outgrown(self.bytes, free())) {
            let size = self.evict(self.bytes - self.bytes / SLACK).unwrap_or_default();
            *last = Some(Walk { size, room: free(), due: Instant::now() + start.elapsed() * REST });
        }
    }

    pub fn close(self) {
        if let Some(left) = self.evict(self.bytes).filter(|left| *left > self.bytes) {
            say(&format!("the store is over its budget: {} is in use or never evicted", HumanBytes(left)));
        }
    }

    /// The size that is left. Trouble here is no row's fault, and stops none.
    fn evict(&self, bytes: u64) -> Option<u64> {
        let collected = collect_garbage(self.store, Some(bytes), false);
        collected.inspect_err(|error| say(&format!("warning: {error}"))).ok().map(|collected| collected.after)
    }
}

/// A number of bytes. `K`, `M`, `G` and `T` are powers of 1024, with or without `iB`; with `B`, of 1000.
pub fn size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(lower.len()));
    let factor = match unit.trim_start().as_bytes() {
        // A bare 20 is more likely a slip than a wish to evict everything.
        [] => (number == "0" || number.len() > 4).then_some(1.0),
        b"b" => Some(1.0),
        [letter, rest @ ..] => {
            let base = [(&b""[..], 1024_f64), (b"i", 1024.0), (b"ib", 1024.0), (b"b", 1000.0)];
            let base = base.into_iter().find(|(ending, _)| *ending == rest);
            base.zip(b"kmgt".iter().position(|known| known == letter)).map(|((_, base), at)| base.powi(at as i32 + 1))
        }
    };
    let bytes = number.parse::<f64>().ok().zip(factor).map(|(number, factor)| (number * factor) as u64);
    bytes.ok_or_else(|| format!("`{text}` is not a size with a unit, such as 500M or 20G"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn growth_past_the_budget_does_not_wait_for_the_pause() {
        let outgrown = |size, room| Walk { size, room: 1000, due: Instant::now() }.is_outgrown(100, room);
        assert_eq!(
            [outgrown(80, 985), outgrown(80, 975), outgrown(10, 950), outgrown(80, 2000)],
            [false, true, false, false]
        );
        assert_eq!([outgrown(150, 990), outgrown(150, 970)], [false, true]);
    }

    #[test]
    fn sizes_have_units() {
        let read = ["0", "1b", "1.5K", "2 MiB", "20g", "3GB", "1000000"].map(|text| size(text).unwrap());
        assert_eq!(read, [0, 1, 1536, 2 << 20, 20 << 30, 3_000_000_000, 1_000_000]);
        assert!(["", "20", "G", "-1G", "1,5G", "2X", "1é"].iter().all(|text| size(text).is_err()));
    }
}
