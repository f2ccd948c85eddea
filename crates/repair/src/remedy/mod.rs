//! Turns what a rule asks for into edits of this plan. All conditions live here, and none in the rules.

mod conflict;
pub(crate) mod fallback;
mod interpreter;
mod missing;
mod resolve;
mod versions;

use envbuild_model::Name;
use envbuild_model::plan::Runner;
use envbuild_model::repair::{Edit, Stage};

use crate::Attempt;
use crate::rules::{Action, Hit};
use crate::tables::{NATIVE, Part};

const DJANGO_SETTINGS: &str = "DJANGO_SETTINGS_MODULE";

/// The edits that carry out an action, best first.
pub(crate) fn edits(attempt: &Attempt, action: &Action, hit: &Hit) -> Vec<Edit> {
    let capture = hit.capture();
    match action {
        Action::Module => missing::module(attempt, capture, hit.place),
        Action::Distribution => Vec::from_iter(missing::distribution(attempt, capture)),
        Action::Mentioned => Vec::from_iter(missing::mentioned(attempt, capture)),
        Action::Declared => missing::declared(attempt, capture),
        Action::Plugin(part) => missing::plugins(attempt, *part, capture),
        Action::Native(part) => Vec::from_iter(native(*part, capture)),
        Action::Unbundle => unbundle(attempt, capture),
        Action::Require(all) => all.iter().filter_map(|one| missing::distribution(attempt, one.as_str())).collect(),
        Action::PytestOption(option) => Vec::from_iter(pytest_option(attempt, option)),
        Action::Precompile => vec![Edit::Precompile],
        Action::System(packages) => vec![Edit::System(packages.clone())],
        Action::Conda(specs) => vec![Edit::Conda(specs.clone())],
        Action::Cflags(flags) => Vec::from_iter(cflags(attempt, flags)),
        Action::Variable { name, value } => vec![variable(attempt, name, value.clone())],
        Action::Service(kind) => vec![Edit::Service((*kind).into())],
        Action::PretendVersion => Vec::from_iter(pretend_version(attempt)),
        Action::DjangoSettings => django_settings(attempt),
        Action::OtherTests => Vec::from_iter(fallback::other_tests(attempt).filter(|_| hit.place.leads())),
        Action::Below(limit) => Vec::from_iter(versions::below(attempt, limit)),
        Action::AtLeast { release, on } => Vec::from_iter(versions::at_least(attempt, release, *on)),
        Action::PythonAtLeast(oldest) => Vec::from_iter(interpreter::at_least(attempt, *oldest)),
        Action::PythonAtMost(newest) => Vec::from_iter(interpreter::at_most(attempt, *newest)),
        Action::MissingName => versions::missing_name(attempt, hit),
        Action::Warning => versions::warning(attempt, hit.place),
        Action::Syntax => versions::syntax(attempt, hit.place),
        Action::Blame => versions::blame(attempt, hit.place),
        Action::TooEarly => resolve::too_early(attempt, hit),
        Action::Gone => resolve::gone(attempt, &Name::new(capture)),
        Action::ReleaseGone => resolve::release_gone(attempt, &Name::new(capture)),
        Action::NoFile => resolve::no_file(attempt, &Name::new(capture)),
        Action::Conflict => conflict::edits(attempt),
    }
}

fn native(part: Part, name: &str) -> Option<Edit> {
    let file = name.rsplit('/').next()?;
    match part {
        Part::Header => NATIVE.provider(part, name),
        Part::Shared => {
            let stem = file.split(".so").next()?;
            NATIVE.provider(part, stem).or_else(|| NATIVE.provider(Part::Library, stem.strip_prefix("lib")?))
        }
        Part::Library => {
            let bare = name.strip_prefix("lib").unwrap_or(name);
            NATIVE.provider(part, bare).or_else(|| NATIVE.provider(Part::Shared, &format!("lib{bare}")))
        }
        Part::Program | Part::PkgConfig => NATIVE.provider(part, file),
    }
}

/// Only the release that the build wanted will do, since the tests may hold for no other.
fn unbundle(attempt: &Attempt, archive: &str) -> Vec<Edit> {
    let Some(package) = attempt.project().and_then(|project| attempt.evidence.package_in(&project.dir)) else {
        return Vec::new();
    };
    let archive = archive.to_lowercase();
    let edits = package.switches.iter().map(|cited| &cited.value).filter_map(|switch| {
        let rest = archive.strip_prefix(&switch.library)?.trim_start_matches(['-', '_', 'v']);
        let release = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next().filter(|it| !it.is_empty())?;
        let conda = format!("{}={release}", switch.library);
        Some(Edit::Unbundle { dir: package.dir.clone(), switch: switch.clone(), conda })
    });
    edits.collect()
}

fn variable(attempt: &Attempt, name: &str, value: String) -> Edit {
    let name = name.to_owned();
    match attempt.is_build() {
        true => Edit::BuildVariable { of: attempt.building(), name, value },
        false => Edit::Variable { name, value },
    }
}

fn pytest_option(attempt: &Attempt, option: &str) -> Option<Edit> {
    let mut tests = attempt.plan.setup.tests.clone();
    let is_new = tests.runner == Runner::Pytest && tests.options.iter().all(|known| known != option);
    tests.options.push(option.to_owned());
    is_new.then_some(Edit::Tests(tests))
}

fn cflags(attempt: &Attempt, flags: &str) -> Option<Edit> {
    let variables = match attempt.building() {
        Some(name) => attempt.plan.packages.builds.get(&name).map(|help| &help.variables),
        None => attempt.project().and_then(|project| project.build.as_ref()).map(|build| &build.variables),
    };
    let old = variables.and_then(|variables| variables.get("CFLAGS")).map_or("", String::as_str);
    (!old.contains(flags)).then(|| variable(attempt, "CFLAGS", format!("{old} {flags}").trim().to_owned()))
}

fn pretend_version(attempt: &Attempt) -> Option<Edit> {
    let version = match &attempt.failure.stage {
        Stage::Dependency(chain) => chain.first()?.specifiers().pinned()?.to_string(),
        _ => attempt.evidence.tag.as_ref()?.trim_start_matches(|c: char| !c.is_ascii_digit()).to_owned(),
    };
    Some(variable(attempt, "SETUPTOOLS_SCM_PRETEND_VERSION", version))
}

/// Names the settings, then has pytest load them.
fn django_settings(attempt: &Attempt) -> Vec<Edit> {
    let Attempt { evidence, plan, .. } = attempt;
    let is_named = plan.setup.variables.contains_key(DJANGO_SETTINGS);
    let of_jobs = evidence.jobs.iter().find_map(|job| job.variables.get(DJANGO_SETTINGS));
    let settings = evidence.test_config.django_settings.as_ref().or(of_jobs).filter(|_| !is_named);
    let mut edits = Vec::from_iter(settings.map(|settings| variable(attempt, DJANGO_SETTINGS, settings.value.clone())));
    if plan.setup.tests.runner == Runner::Pytest && (is_named || settings.is_some()) {
        edits.extend(missing::install(attempt, &Name::new("pytest-django")));
    }
    edits
}
