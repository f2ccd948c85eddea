//! A range of versions, such as `>=1.2,!=1.3.*`.

use std::str::FromStr;

use pep440_rs::{Operator, VersionSpecifier, VersionSpecifiers};

use super::{Version, has_huge_number, legacy};
use crate::Minor;

/// No CPython has had more patch releases than this.
const LAST_PATCH: u64 = 40;

#[derive(Clone, Default)]
pub struct Specifiers {
    text: String,
    standard: VersionSpecifiers,
}

stored_as_text!(Specifiers, str::parse);
compared_by!(Specifiers, text);

impl Specifiers {
    pub fn is_empty(&self) -> bool {
        self.standard.is_empty()
    }

    /// Pre-releases count like any other version.
    pub fn contains(&self, version: &Version) -> bool {
        self.standard.contains(&version.standard)
    }

    /// Whether some version satisfies both. Two ranges that meet do so at, or just above, a version that one names.
    pub fn meets(&self, other: &Self) -> bool {
        let around = |edge: &pep440_rs::Version| {
            let above =
                |tail: &[u64]| pep440_rs::Version::new(edge.release().iter().chain(tail)).with_epoch(edge.epoch());
            [edge.clone(), above(&[]), above(&[0, 0, 0, 1]), above(&[9999])]
        };
        let edges = self.standard.iter().chain(other.standard.iter()).flat_map(|clause| around(clause.version()));
        // `!=1.2.*` ends where 1.3 starts.
        let ends = self.standard.iter().chain(other.standard.iter()).filter_map(|clause| {
            let (last, first) = clause.version().release().split_last()?;
            Some(pep440_rs::Version::new(first.iter().copied().chain([last.saturating_add(1)])))
        });
        let mut samples = edges.chain(ends).chain([pep440_rs::Version::new([0])]);
        samples.any(|version| self.standard.contains(&version) && other.standard.contains(&version))
    }

    /// Whether some patch release of this Python satisfies the specifiers.
    pub fn admits(&self, python: Minor) -> bool {
        let release = |patch| pep440_rs::Version::new([python.0.into(), python.1.into(), patch]);
        (0..=LAST_PATCH).any(|patch| self.standard.contains(&release(patch)))
    }

    /// The version of a lone `==` without a wildcard.
    pub fn pinned(&self) -> Option<Version> {
        match &*self.standard {
            [only] if *only.operator() == Operator::Equal => {
                self.text.trim_start_matches('=').parse().or_else(|_| only.version().to_string().parse()).ok()
            }
            _ => None,
        }
    }

    /// Whether they ask for a pre-release by naming one, as `>=2.0b1` does and `<2.0b1` does not.
    pub fn names_prerelease(&self) -> bool {
        let excludes = [Operator::NotEqual, Operator::NotEqualStar, Operator::LessThan];
        self.standard.iter().any(|clause| clause.any_prerelease() && !excludes.contains(clause.operator()))
    }

    /// The same range in legal PEP 440.
    pub fn standard(&self) -> String {
        self.standard.to_string()
    }
}

impl FromStr for Specifiers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let plausible = text.len() <= 4096 && text.is_ascii() && !has_huge_number(text);
        let standard = plausible.then(|| clauses(text).or_else(|| clauses(&legacy::mend_specifiers(text)))).flatten();
        let standard = standard.ok_or_else(|| format!("`{text}` is not a range of versions"))?;
        Ok(Self { text: text.to_owned(), standard })
    }
}

fn clauses(text: &str) -> Option<VersionSpecifiers> {
    text.split(',').map(str::trim).filter(|text| !text.is_empty()).map(clause).collect()
}

fn clause(text: &str) -> Option<VersionSpecifier> {
    let (operator, version) = text.split_at(text.find(|c| !"<>=!~".contains(c))?);
    if version.ends_with(".*") && operator != "===" {
        return text.parse().ok();
    }
    if version.ends_with(['.', '+']) || version.to_ascii_lowercase().ends_with(".x") {
        return None;
    }
    let operator = if operator == "===" { Operator::Equal } else { operator.parse().ok()? };
    let version = version.parse::<Version>().ok()?.standard;
    let exact = matches!(operator, Operator::Equal | Operator::NotEqual);
    VersionSpecifier::from_version(operator, if exact { version } else { version.without_local() }).ok()
}
