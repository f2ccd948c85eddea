//! Dealing rows to workers. Each works out the same deal by itself, from the same files.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::path::Path;
use std::str::FromStr;

use envbuild_model::Result;

use super::results;
use crate::rows::Row;

pub const MOST_SHARDS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    /// From 1.
    number: usize,
    of: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, of: 1 };
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/').and_then(|(number, of)| Some((number.parse().ok()?, of.parse().ok()?)));
        let shard = parts.filter(|&(number, of)| (1..=of).contains(&number) && of <= MOST_SHARDS);
        shard.map(|(number, of)| Self { number, of }).ok_or_else(|| {
            format!("`{text}` is not a shard such as 2/8: they count from 1, and there are at most {MOST_SHARDS}")
        })
    }
}

/// The milliseconds that each row of an earlier output took, by [`Row::key`].
pub type Measured = HashMap<String, u64>;

pub fn measured(path: &Path) -> Result<Measured> {
    let (_, found) = results::read(path, "give `--seconds` the output of an earlier batch")?;
    let lines = found.into_iter().map(|found| found.line).filter(|line| line.is_final());
    Ok(lines.filter_map(|line| Some((line.batch.row, u64::from((line.seconds? * 1000.0) as u32).max(1)))).collect())
}

/// The rows of one shard, the longest group first. Each group goes to the shard that has least so far.
pub fn take(rows: Vec<Row>, shard: Shard, measured: &Measured) -> Vec<Row> {
    let costs = costs(&rows, measured);
    let cost = |group: &[usize]| group.iter().map(|&row| costs[row]).sum::<u64>();
    let mut groups = groups(&rows, &costs, shard.of);
    groups.sort_by_cached_key(|group| Reverse(cost(group)));

    let mut loads: BinaryHeap<_> = (1..=shard.of).map(|number| Reverse((0, number))).collect();
    groups.retain(|group| {
        let Reverse((load, number)) = &mut *loads.peek_mut().expect("there is a shard");
        *load += cost(group);
        *number == shard.number
    });
    let mut rows: Vec<Option<Row>> = rows.into_iter().map(Some).collect();
    groups.into_iter().flatten().filter_map(|row| rows[row].take()).collect()
}

/// A row that was not measured costs the mean of its repository, or else of all.
fn costs(rows: &[Row], measured: &Measured) -> Vec<u64> {
    let mut sums: HashMap<Option<&str>, (u64, u64)> = HashMap::new();
    for (row, cost) in rows.iter().filter_map(|row| Some((row, measured.get(&row.key)?))) {
        for scope in [Some(row.repo.as_str()), None] {
            let (sum, count) = sums.entry(scope).or_default();
            (*sum, *count) = (*sum + cost, *count + 1);
        }
    }
    let mean = |scope| sums.get(&scope).map(|(sum, count)| sum / count);
    let cost = |row: &'_ Row| measured.get(&row.key).copied();
    rows.iter().map(|row| cost(row).or_else(|| mean(Some(&row.repo))).or_else(|| mean(None)).unwrap_or(1)).collect()
}

/// The places of the rows that share an environment: those of one repository and version.
///
/// Without versions that would leave a whole history to one worker. So a repository with over one and a half shares
/// of the work is cut into runs of neighbouring rows, which are the likeliest to share a lock.
fn groups(rows: &[Row], costs: &[u64], shards: usize) -> Vec<Vec<usize>> {
    let mut alike: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (place, row) in rows.iter().enumerate() {
        alike.entry((&row.repo, &row.version)).or_default().push(place);
    }
    let share = costs.iter().sum::<u64>().div_ceil(shards as u64);
    let cut = |((_, version), group): ((_, &Option<String>), Vec<usize>)| {
        if version.is_some() || group.iter().map(|&row| costs[row]).sum::<u64>() * 2 <= share * 3 {
            return vec![group];
        }
        let (mut runs, mut run_of, mut before) = (BTreeMap::<u64, Vec<usize>>::new(), HashMap::new(), 0);
        for row in group {
            runs.entry(*run_of.entry(&rows[row].base_commit).or_insert(before / share)).or_default().push(row);
            before += costs[row];
        }
        runs.into_values().collect()
    };
    alike.into_iter().flat_map(cut).collect()
}
