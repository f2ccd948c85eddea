//! One project as one interpreter saw it on one date. The rules of the time machine are here.

use std::collections::HashMap;

use chrono::TimeDelta;
use envbuild_model::{Date, Minor, Requirement, Specifiers, Version};

use super::memo::Span;
use crate::simple::{File, Listing, Release, filename};

/// How far past the date a release may lie and still be seen by a repository that pins it exactly.
const PIN_GRACE: TimeDelta = TimeDelta::days(31);
/// When a yanked release that nothing replaced is taken to have been yanked.
const YANK_DELAY: TimeDelta = TimeDelta::days(30);
/// 2020-04-23. Nothing could be yanked before.
const FIRST_YANK: Date = Date::from_timestamp(1_587_600_000, 0).expect("a valid date");

/// The size from which a source archive with compiled parts takes minutes to build, not seconds.
const SLOW_TO_COMPILE: u64 = 1 << 20;

pub struct Shelf {
    pub date: Date,
    /// Every release of any date for any interpreter, lowest version first.
    pub releases: Vec<(Version, Date)>,
    /// The releases of any date that the interpreter can install, lowest version first.
    pub offers: Vec<Offer>,
    /// The dates on which this shelf looks the same.
    pub span: Span,
}

pub struct Offer {
    pub version: Version,
    pub released: Date,
    pub file: File,
    pub standing: Standing,
    /// Whether the resolver sees it before any dependency has asked for it.
    pub shown: bool,
    /// Where `file` is a large source archive, the interpreters for which the release has a compiled wheel.
    pub wheels_for: Vec<Minor>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Ordinary,
    Prerelease,
    /// Its version has a tail that PEP 440 cannot place.
    Irregular,
    Yanked,
    Late,
}

impl Shelf {
    /// `direct` is what the repository itself says about this project.
    pub fn new(listing: Listing, python: Minor, exact: &Version, date: Date, direct: &[Requirement]) -> Self {
        let dated = || listing.releases.iter().filter_map(|release| Some((release, release.date?)));
        let mut sound: Vec<Date> = dated().filter(|(release, _)| !is_yanked(release)).map(|(_, at)| at).collect();
        sound.sort();
        let pinned: Vec<Version> = direct.iter().filter_map(|wanted| wanted.specifiers().pinned()).collect();
        let (mut span, mut admitted, mut offers) = (Span::ALWAYS, HashMap::new(), Vec::new());
        span.until = listing.fetched;
        for (release, released) in dated() {
            let is_out = span.has_passed(released, date);
            let mut admits = |text: &String| {
                let judge = || text.parse::<Specifiers>().map_or(true, |range| range.contains(exact));
                *admitted.entry(text.clone()).or_insert_with(judge)
            };
            let usable = release.files.iter().filter(|file| file.requires_python.as_ref().is_none_or(&mut admits));
            let ranked = usable.filter_map(|file| Some((!file.yanked, filename::fit(&file.name, python)?, file)));
            let Some((.., file)) = ranked.max_by_key(|(sound, fit, file)| (*sound, *fit, &file.name)) else { continue };
            let version = release.version.clone();
            let standing = if !is_out {
                Standing::Late
            } else if file.yanked && yank_date(released, &sound).is_some_and(|at| span.has_passed(at, date)) {
                Standing::Yanked
            } else if version.is_prerelease() {
                Standing::Prerelease
            } else if !version.as_str().contains('+') && version.standard().contains('+') {
                Standing::Irregular
            } else {
                Standing::Ordinary
            };
            let is_pinned = pinned.contains(&version) && span.has_passed(released - PIN_GRACE, date);
            let shown = standing == Standing::Ordinary || is_pinned;
            let is_slow = !file.is_wheel() && file.size.is_some_and(|size| size > SLOW_TO_COMPILE);
            let others = release.files.iter().filter(|_| is_slow);
            let wheels_for = others.filter_map(|other| filename::compiled_for(&other.name)).collect();
            offers.push(Offer { version, released, file: file.clone(), standing, shown, wheels_for });
        }
        let releases = dated().map(|(release, released)| (release.version.clone(), released)).collect();
        let mut shelf = Self { date, releases, offers, span };
        for range in direct.iter().map(Requirement::specifiers).chain([&Specifiers::default()]) {
            for index in shelf.unveiled_by(range) {
                shelf.offers[index].shown = true;
            }
        }
        shelf
    }

    pub fn offer(&self, version: &Version) -> Option<&Offer> {
        self.offers.binary_search_by(|offer| offer.version.cmp(version)).ok().map(|index| &self.offers[index])
    }

    pub fn existed(&self) -> bool {
        self.releases.iter().any(|(_, released)| *released <= self.date)
    }

    /// The offers that pip would consider for this range, though it passes them over for others.
    pub fn unveiled_by(&self, range: &Specifiers) -> Vec<usize> {
        let matching = || self.offers.iter().enumerate().filter(|(_, offer)| range.contains(&offer.version));
        let nothing_else = !matching().any(|(_, offer)| offer.standing == Standing::Ordinary);
        let unveiled = matching().filter(|(_, offer)| match offer.standing {
            Standing::Ordinary | Standing::Late => false,
            Standing::Prerelease => nothing_else || range.names_prerelease(),
            Standing::Irregular => nothing_else,
            Standing::Yanked => nothing_else && range.pinned().is_some(),
        });
        unveiled.map(|(index, _)| index).collect()
    }

    /// A release of the date that requires this project proves that it existed. If the index has nothing that
    /// old, then it has lost it, and the earliest release that is left stands in. A release that was moved forward
    /// to `moved` likewise brings along the earliest release that it can work with.
    pub fn stand_in(&self, range: &Specifiers, moved: Option<Date>) -> Option<usize> {
        let matching = self.offers.iter().enumerate().filter(|(_, offer)| range.contains(&offer.version));
        let (index, earliest) = matching.min_by_key(|(_, offer)| (offer.version.is_prerelease(), offer.released))?;
        let is_brought = earliest.standing == Standing::Late && moved.is_some_and(|moved| earliest.released <= moved);
        (is_brought || !self.existed()).then_some(index)
    }
}

fn is_yanked(release: &Release) -> bool {
    !release.files.is_empty() && release.files.iter().all(|file| file.yanked)
}

/// Indexes do not say when a release was yanked. It is taken to be when the next `sound` one came out.
/// A project that is yanked as a whole was retired long after, so that never counts.
fn yank_date(released: Date, sound: &[Date]) -> Option<Date> {
    let next = sound.get(sound.partition_point(|date| *date <= released)).copied();
    (!sound.is_empty()).then(|| next.unwrap_or(released + YANK_DELAY).max(FIRST_YANK))
}
