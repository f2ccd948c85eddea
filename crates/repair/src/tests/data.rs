//! Replays the example of every rule and verdict.

use std::collections::BTreeSet;

use envbuild_model::words::Words;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::rules::{RULES, Rule, stage_word};
use crate::verdict::ROWS;
use crate::{signature, verdict};

fn stages() -> [Stage; 4] {
    [Stage::Resolve(Vec::new()), Stage::Installed, Stage::Collect, dependency(&["native==1.4"])]
}

fn first_of(words: &Words) -> Stage {
    stages().into_iter().find(|stage| words.has(stage_word(stage))).expect("a known stage")
}

fn replay(rule: &Rule) -> Case {
    Case::new(first_of(&rule.stages), &rule.example.log).given(&rule.example.given)
}

#[test]
fn every_rule_answers_its_own_example_first() {
    let wrong = RULES.iter().filter_map(|rule| {
        let first = propose(&replay(rule).attempt()).into_iter().next().map(|it| (it.rule, it.edit.to_string()));
        (first != Some((rule.name.clone(), rule.example.gives.clone()))).then(|| format!("{}: {first:?}", rule.name))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
    assert_eq!(RULES.iter().map(|rule| &rule.name).collect::<BTreeSet<_>>().len(), RULES.len());
}

#[test]
fn a_failure_that_never_changes_runs_out_of_repairs() {
    for rule in RULES.iter() {
        let mut case = replay(rule);
        let made: Vec<String> = std::iter::from_fn(|| case.repair()).take(12).collect();
        assert!(made.len() < 12, "{}: {made:?}", rule.name);
        assert_eq!(made.iter().collect::<BTreeSet<_>>().len(), made.len(), "{}: {made:?}", rule.name);
    }
}

#[test]
fn every_verdict_is_given_for_its_example() {
    for row in ROWS.iter() {
        let (cause, sentence) = verdict(&Case::new(first_of(&row.stages), &row.example).attempt());
        assert_eq!((cause, sentence), (row.cause, format!("{}: {}", row.cause, row.example)));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_log_gives_only_repairs_that_apply_once(
        rule in 0..RULES.len(), cut in 0..200usize, noise in "[é‘\n .:'/0-9a-z]{0,6}", stage in 0..4usize,
    ) {
        let mut log = RULES[rule].example.log.clone();
        log.insert_str(log.floor_char_boundary(cut), &noise);
        let case = Case::new(stages()[stage].clone(), &log);
        prop_assert!(!verdict(&case.attempt()).1.contains('\n') && !signature(&case.failure).contains('\n'));
        for repair in propose(&case.attempt()) {
            let mut plan = case.plan.clone();
            apply(&mut plan, &repair, &case.evidence);
            let once = plan.clone();
            apply(&mut plan, &repair, &case.evidence);
            prop_assert_eq!(plan, once);
        }
    }
}
