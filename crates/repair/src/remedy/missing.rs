//! Something is not installed.

use envbuild_model::repair::Edit;
use envbuild_model::{Name, Requirement};
use envbuild_plan::knowledge::{plugin_for_fixture, plugin_for_ini_key, plugin_for_mark, plugin_for_option};

use super::{interpreter, versions};
use crate::Attempt;
use crate::attempt::{is_named_after, top_of};
use crate::declared::is_limited;
use crate::log::{Frame, Place};
use crate::rules::PluginPart;
use crate::tables::MODULES;

const MAX_WORDS: usize = 40;
const MAX_ROOTS: usize = 2;

pub(super) fn module(attempt: &Attempt, reported: &str, place: Place) -> Vec<Edit> {
    // Python 2 reports only the part of a dotted name from the first missing piece on.
    let is_longer = |full: &&str| attempt.python().0 == 2 && full.ends_with(&format!(".{reported}"));
    let module = place.imported().filter(is_longer).unwrap_or(reported).trim_end_matches('.');
    let top = top_of(module);
    if top.is_empty() || attempt.is_own_module(module) && (attempt.is_build() || module != top) {
        return Vec::new();
    }
    let (since, until) = (MODULES.since(module), MODULES.until(module));
    if since.or(until).is_some() {
        if place.was_handled() {
            return Vec::new();
        }
        let python = attempt.python();
        let is_absent = since.is_some_and(|first| python < first) || until.is_some_and(|last| python > last);
        let backport = attempt.curated(module).filter(|_| is_absent).and_then(|name| install(attempt, &name));
        return backport.into_iter().chain(interpreter::with_name(attempt, module)).collect();
    }
    let provider = provider(attempt, module).filter(|_| !attempt.is_own_module(module));
    if attempt.is_build() {
        // Python 3 names a submodule only once it has found the package, so that tool is there in another version.
        let is_there = attempt.python().0 > 2 && module != top && MODULES.carried_by.contains_key(top);
        return Vec::from_iter(provider.filter(|_| !is_there).map(|provider| for_build(attempt, provider)));
    }
    let mut edits = Vec::from_iter(provider.as_ref().and_then(|provider| add(attempt, provider.clone())));
    match attempt.owner(module) {
        Some(owner) if edits.is_empty() && module != top => return versions::shifts(attempt, &owner),
        Some(_) => {}
        None if is_local(attempt, top) => edits.extend(import_roots(attempt, top, place)),
        None if provider.is_none() && module == top && !MODULES.no_namesake.has(&top.to_lowercase()) => {
            // A folder of that name in the checkout is likelier than a stranger's distribution.
            edits.extend(parent_of(attempt, top).map(Edit::ImportRoot));
            edits.push(Edit::AddNamesake { module: top.to_owned() });
            // The evidence leaves examples unread. One that has tests of its own has its code beside them.
            let example = importer(place).and_then(|file| Some(file.rsplit_once("/tests/")?.0.to_owned()));
            edits.extend(example.map(Edit::ImportRoot));
        }
        None => {}
    }
    edits
}

/// What the repository declares for a module, else what the curated table gives.
fn provider(attempt: &Attempt, module: &str) -> Option<Requirement> {
    let curated = attempt.curated(module);
    let exact = curated.as_ref().and_then(|curated| attempt.stated(|name| name == curated));
    // The pieces of a namespace package are distributions of their own.
    let akin = || attempt.stated(|name| is_named_after(name, module));
    exact.or_else(akin).or_else(|| curated.as_ref().map(Requirement::named))
}

/// A `setup.py` that imports one of the project's dependencies has usually imported the project, and so needs all.
fn for_build(attempt: &Attempt, provider: Requirement) -> Edit {
    let own: Vec<_> = attempt.own_requirements().map(Requirement::without_marker).collect();
    let is_again = attempt.edits().any(|edit| matches!(edit, Edit::BuildRequires { of: None, .. }));
    let needs_all = is_again && attempt.project().is_some() && own.contains(&provider);
    attempt.require(if needs_all { own } else { vec![provider] })
}

fn is_local(attempt: &Attempt, top: &str) -> bool {
    let evidence = attempt.evidence;
    let of_packages = evidence.packages.iter().flat_map(|package| &package.modules);
    evidence.code.local_modules.iter().chain(of_packages).any(|local| local == top)
}

/// The folders that a module of the checkout may stand in, surest first.
fn import_roots(attempt: &Attempt, top: &str, place: Place) -> Vec<Edit> {
    let evidence = attempt.evidence;
    let packages = evidence.packages.iter().filter(|package| package.modules.iter().any(|module| module == top));
    let mut roots: Vec<String> = packages.flat_map(|package| package.import_roots.clone()).collect();
    roots.extend(parent_of(attempt, top));
    if roots.is_empty() {
        roots.extend(importer(place).and_then(|file| Some(file.rsplit_once('/')?.0.to_owned())));
        roots.push(String::new());
    }
    roots.retain(|root| is_inside(root));
    roots.into_iter().take(MAX_ROOTS).map(Edit::ImportRoot).collect()
}

/// The file of the checkout whose import failed.
fn importer(place: Place) -> Option<String> {
    let Frame::Checkout(file) = place.frames().next()? else { return None };
    is_inside(&file).then_some(file)
}

/// The log is untrusted, so a path that it names must lie in the checkout.
fn is_inside(path: &str) -> bool {
    path.split('/').all(|piece| piece != "..") && !path.starts_with('/')
}

/// The outermost folder in which the evidence shows a module or a folder of this name.
fn parent_of(attempt: &Attempt, top: &str) -> Option<String> {
    let code = &attempt.evidence.code;
    let paths = code.test_files.iter().chain(code.imports.iter().map(|import| &import.at.file));
    let parents = paths.filter_map(|path| {
        let pieces: Vec<&str> = path.trim_end_matches(".py").split('/').collect();
        Some(pieces[..pieces.iter().position(|piece| *piece == top)?].join("/"))
    });
    parents.min_by_key(String::len)
}

fn add(attempt: &Attempt, requirement: Requirement) -> Option<Edit> {
    let name = requirement.name();
    let is_there = !attempt.is_build() && attempt.locked(name).is_some() && requirement.extras().is_empty();
    (!is_there && !attempt.is_own(name)).then(|| attempt.require(vec![requirement]))
}

pub(super) fn install(attempt: &Attempt, name: &Name) -> Option<Edit> {
    add(attempt, attempt.as_stated(name))
}

pub(super) fn distribution(attempt: &Attempt, text: &str) -> Option<Edit> {
    let requirement = text.parse::<Requirement>().ok().filter(|requirement| requirement.url().is_none())?;
    match is_limited(&requirement) || !requirement.extras().is_empty() {
        true => add(attempt, requirement.without_marker()),
        false => install(attempt, requirement.name()),
    }
}

pub(super) fn mentioned(attempt: &Attempt, word: &str) -> Option<Edit> {
    let word = word.trim_end_matches(['.', '-']);
    let known = provider(attempt, word).or_else(|| provider(attempt, &word.to_lowercase().replace('-', "_")));
    add(attempt, known.filter(|_| !attempt.is_own_module(word) && attempt.owner(word).is_none())?)
}

pub(super) fn declared(attempt: &Attempt, text: &str) -> Vec<Edit> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).filter(|word| word.len() > 2);
    let stated = words.take(MAX_WORDS).filter_map(|word| {
        let (name, curated) = (Name::new(word), attempt.curated(word));
        attempt.stated(|other| *other == name || Some(other) == curated.as_ref())
    });
    stated.filter_map(|requirement| add(attempt, requirement)).collect()
}

pub(super) fn plugins(attempt: &Attempt, part: PluginPart, text: &str) -> Vec<Edit> {
    let plugin = |word: &str| {
        let curated = match part {
            PluginPart::Option => plugin_for_option(word),
            PluginPart::IniKey => plugin_for_ini_key(word),
            PluginPart::Fixture => plugin_for_fixture(word),
            PluginPart::Mark => plugin_for_mark(word),
        };
        // Most plugins are named after what they add.
        let stem = word.trim_start_matches('-').split(['-', '_', '=']).next()?;
        let names = [stem, word].map(|word| Name::new(&format!("pytest-{word}")));
        curated.or_else(|| attempt.stated(|name| names.contains(name)).map(|stated| stated.name().clone()))
    };
    let words = text.split([' ', ',']).filter(|word| !word.is_empty()).take(MAX_WORDS);
    words.filter_map(plugin).filter_map(|plugin| install(attempt, &plugin)).collect()
}
