//! Questions about the ranges of requirements that need no index.

use envbuild_model::{Requirement, Version};

/// The versions that a requirement's specifiers mention, after an operator that passes the test.
fn mentioned(requirement: &Requirement, operator: fn(&str) -> bool) -> Vec<String> {
    let version = |clause: &str| {
        let version = clause.trim_start_matches(['<', '>', '=', '!', '~', ' ']);
        operator(clause.trim_start()).then(|| version.trim_end_matches(".*").trim().to_owned())
    };
    requirement.specifiers().standard().split(',').filter_map(version).filter(|text| !text.is_empty()).collect()
}

/// The version that a requirement holds its distribution to, or below.
pub(crate) fn cap(requirement: &Requirement) -> Option<Version> {
    let caps = mentioned(requirement, |clause| clause.starts_with(['<', '=', '~']));
    caps.iter().filter_map(|text| text.parse().ok()).min()
}

/// The lowest version that a requirement names and accepts.
pub(crate) fn floor(requirement: &Requirement) -> Option<Version> {
    let floors = mentioned(requirement, |clause| [">=", "==", "~="].iter().any(|sign| clause.starts_with(sign)));
    floors.iter().filter_map(|text| text.parse().ok()).max()
}

/// Whether some release could satisfy both.
pub(super) fn compatible(one: &Requirement, other: &Requirement) -> bool {
    if one.url().is_some() || other.url().is_some() {
        return one.url().is_none() || other.url().is_none() || one.url() == other.url();
    }
    one.specifiers().meets(other.specifiers())
}

/// Takes a label such as `+cu118` off a pin: such builds live on an index of their own.
pub(super) fn public(requirement: &Requirement) -> Requirement {
    let pinned = requirement.specifiers().pinned().map(|version| version.to_string());
    let specifiers = pinned.and_then(|version| format!("=={}", version.split_once('+')?.0).parse().ok());
    match specifiers {
        Some(specifiers) => Requirement::new(requirement.name(), requirement.extras(), &specifiers),
        None => requirement.without_marker(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn requirement(text: &str) -> Requirement {
        text.parse().unwrap()
    }

    #[test]
    fn a_local_label_is_dropped() {
        assert_eq!(public(&requirement("torch==2.1.0+cu118")), requirement("torch==2.1.0"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn ranges_are_compatible_when_they_overlap(a in 0..6u8, b in 1..4u8, c in 0..6u8, d in 1..4u8) {
            let one = requirement(&format!("x>=1.{a},<1.{}", a + b));
            let other = requirement(&format!("x>1.{c},<1.{}", c + d));
            prop_assert_eq!(compatible(&one, &other), a < c + d && c < a + b);
        }
    }
}
