//! A seeded mutation fuzzer, from the readers to the rendered plan.
//!
//! Its seeds are the inline fixtures of this crate's tests and of the readers'. For a longer run, set `FUZZ_ROUNDS`,
//! and `FUZZ_SEEDS` to a folder of fixtures, one a file.

use std::path::Path;
use std::{env, fs, panic};

use envbuild_plan::{Options, render};

const ROUNDS: usize = 2000;
const SEED_FOLDERS: [&str; 3] = ["tests/plan", "../evidence/src/tests", "../evidence/src/jobs/tests"];
const PIECES: [&str; 32] = [
    "'",
    "\"",
    "\\",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    "${{",
    "$(",
    "${",
    "$",
    ":",
    "=",
    ",",
    ";",
    "#",
    "%",
    "*",
    "&",
    "-",
    "..",
    "/",
    " ",
    "\t",
    "\n",
    "\0",
    "é",
    "\u{2003}",
    "-1",
    "99999999999999999999",
];

/// Marsaglia's xorshift.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 % limit.max(1) as u64) as usize
    }

    fn span(&mut self, length: usize, most: usize) -> std::ops::Range<usize> {
        let start = self.below(length);
        start..length.min(start + self.below(most))
    }
}

fn files_in(folder: &Path) -> Vec<String> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

/// The string literals of Rust source that hold a fixture.
fn fixtures_in(source: &str) -> Vec<String> {
    let literal = |(at, _): (usize, &str)| {
        let before = source[..at].trim_end().strip_suffix('"')?;
        let rest = &source[before.len() + 1..];
        if before.ends_with("r#") {
            return Some(rest.split("\"#").next()?.to_owned());
        }
        let end = rest.match_indices('"').find(|(end, _)| !rest[..*end].ends_with('\\'))?.0;
        Some(rest[..end].replace("\\n", "\n").replace("\\t", "\t").replace("\\\"", "\""))
    };
    source.match_indices("//- ").filter_map(literal).collect()
}

fn mutate(seeds: &[Vec<char>], dice: &mut Dice) -> String {
    let mut text = seeds[dice.below(seeds.len())].clone();
    for _ in 0..=dice.below(4 + text.len() / 200) {
        let other = &seeds[dice.below(seeds.len())];
        let new: Vec<char> = match dice.below(5) {
            0 => Vec::new(),
            1 => text[dice.span(text.len(), 40)].to_vec(),
            2 => other[dice.span(other.len(), 40)].to_vec(),
            _ => PIECES[dice.below(PIECES.len())].chars().collect(),
        };
        text.splice(dice.span(text.len(), 4), new);
    }
    String::from_iter(text)
}

#[test]
fn no_mutant_panics_and_each_plans_the_same_way_twice() {
    let seeds: Vec<String> = match env::var_os("FUZZ_SEEDS") {
        Some(folder) => files_in(folder.as_ref()),
        None => {
            let sources = SEED_FOLDERS.map(|folder| files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)));
            sources.concat().iter().flat_map(|source| fixtures_in(source)).collect()
        }
    };
    assert!(seeds.len() >= 50, "only {} seeds", seeds.len());
    let seeds: Vec<Vec<char>> = seeds.iter().map(|seed| seed.chars().collect()).collect();
    let mut dice = Dice(0x9e37_79b9_7f4a_7c15);
    for round in 0..env::var("FUZZ_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap()) {
        let mutant = mutate(&seeds, &mut dice);
        let planned = || {
            let plan = envbuild_plan::plan(&crate::evidence("2024-01-01", &mutant), &Options::default());
            plan.ok().map(|plan| (render(&plan), plan))
        };
        let first = panic::catch_unwind(planned).unwrap_or_else(|_| panic!("round {round} panics on\n{mutant}"));
        assert!(first == planned(), "round {round} plans in two ways:\n{mutant}");
    }
}
