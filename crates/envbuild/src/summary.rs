//! A record as a person reads it.

use envbuild_model::record::{Counts, Depth, Record, Status};

use crate::output::brief;

/// How many failures, skips and notes the short form shows.
const FEW: usize = 3;
const WIDTH: usize = 160;

/// What closes a build: read in five seconds.
pub fn short(record: &Record) -> String {
    render(record, FEW)
}

/// Everything that a record says, but its evidence.
pub fn long(record: &Record) -> String {
    let packages = record.packages.iter().map(|(name, version)| format!("  {name} {version}\n"));
    format!("{}\n\n{}", render(record, usize::MAX), packages.collect::<String>())
}

fn render(record: &Record, most: usize) -> String {
    let Record { id, python, status, .. } = record;
    let mut lines = Vec::from_iter(record.spec.as_deref().map(|spec| recipe(spec, record)));
    let commit = &record.commit[..record.commit.len().min(10)];
    lines.push(format!("{status}: {} at {commit}, in {:.1} s on {}", record.repo, record.seconds, record.backend));
    let mut field = |name: &str, values: Vec<String>| {
        let left_out = values.len().saturating_sub(most);
        let shown = values.into_iter().take(most).chain((left_out > 0).then(|| format!("and {left_out} more")));
        let names = [name].into_iter().chain(std::iter::repeat(""));
        lines.extend(names.zip(shown).map(|(name, value)| format!("  {name:<9} {}", brief(&value, WIDTH))));
    };
    field("why", record.reason.iter().cloned().collect());
    let version = python.version.clone().unwrap_or_else(|| python.chosen.to_string());
    field("python", vec![format!("{version}: {}", python.why)]);
    if !record.packages.is_empty() {
        field("packages", vec![format!("{}, as of {}", record.packages.len(), record.as_of.date_naive())]);
        field("tests", vec![tests(&record.tests, record.probe)]);
    }
    field("failed", record.failures.iter().map(|(test, why)| format!("{test}: {why}")).collect());
    if most > FEW {
        field("skipped", record.skips.iter().map(|(why, count)| format!("{count}: {why}")).collect());
    }
    field("repaired", record.repairs.iter().map(|repair| format!("{} ({})", repair.edit, repair.line)).collect());
    field("inherited", record.inherited.clone());
    field("key", record.from_key.iter().map(|key| format!("replays {key}, so it is never scored")).collect());
    field("note", record.notes.clone());
    field("next", vec![format!("envbuild {} {id}", if *status == Status::Ready { "test" } else { "logs" })]);
    lines.join("\n")
}

/// A spec's environment is of another day than its commit, which a reader must know before anything else.
fn recipe(spec: &str, record: &Record) -> String {
    let whose = if envbuild_spec::is_official(spec) { "the official recipe" } else { "the spec" };
    let (spec, day) = (brief(spec, WIDTH), record.as_of.date_naive());
    format!("This is {whose} {spec}, as of {day}; `--no-spec` gives the commit's own era.")
}

pub fn tests(counts: &Counts, depth: Depth) -> String {
    let Counts { collected, errors, passed, failed, skipped, network } = *counts;
    let listed = |parts: &[(usize, &str)]| {
        let present = parts.iter().enumerate().filter(|(place, (count, _))| *place == 0 || *count > 0);
        present.map(|(_, (count, what))| format!("{count} {what}")).collect::<Vec<_>>().join(", ")
    };
    let found = listed(&[(collected, "collected"), (errors, "not collectable")]);
    let ran = listed(&[(passed, "passed"), (failed, "failed"), (skipped, "skipped"), (network, "need the internet")]);
    match depth {
        Depth::Collect => found,
        Depth::Smoke if passed + failed + skipped + network < collected => format!("{found}; of a sample, {ran}"),
        _ => format!("{found}; {ran}"),
    }
}
