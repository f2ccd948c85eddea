//! The rules under `data/rules`: a pattern in a log, and the edits that answer it.

use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};

use chrono::NaiveDate;
use envbuild_model::plan::ServiceKind;
use envbuild_model::repair::{Failure, Stage};
use envbuild_model::words::Words;
use envbuild_model::{Minor, Requirement};
use regex::{Captures, Regex};
use serde::Deserialize;

use crate::log::{Place, first_group, pattern};
use crate::tables::{Part, load};

/// In order of precedence, as are the rules within each.
const FILES: [&str; 7] = [
    include_str!("../data/rules/resolve.toml"),
    include_str!("../data/rules/releases.toml"),
    include_str!("../data/rules/missing.toml"),
    include_str!("../data/rules/build.toml"),
    include_str!("../data/rules/run.toml"),
    include_str!("../data/rules/python.toml"),
    include_str!("../data/rules/blame.toml"),
];
/// How many distinct matches of one rule are followed up.
const MAX_HITS: usize = 64;

pub(crate) static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        rule: Vec<Rule>,
    }
    FILES.iter().flat_map(|text| load::<File>(text).rule).collect()
});

#[derive(Deserialize)]
#[cfg_attr(test, serde(deny_unknown_fields))]
pub(crate) struct Rule {
    pub name: String,
    /// The words of [`stage_word`].
    pub stages: Words,
    pattern: String,
    /// Alternatives, best first.
    pub edits: Vec<Action>,
    #[cfg(test)]
    pub example: crate::tests::Example,
    #[serde(skip)]
    regex: OnceLock<Regex>,
}

/// What a rule asks for. "The capture" is the first group of its pattern that took part in the match.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum Action {
    /// Provide the captured module.
    Module,
    /// Install the captured requirement, which a package's metadata names.
    Distribution,
    /// Install the captured word, if the repository declares it or the curated table knows it.
    Mentioned,
    /// Install those of the captured words that the repository declares.
    Declared,
    /// Install the pytest plugins behind the captured words.
    Plugin(PluginPart),
    /// Install the native package that holds the capture.
    Native(Part),
    /// Turn on the project's switch for the library whose archive is captured.
    Unbundle,
    /// Add to the build that failed, or else to the environment.
    Require(Vec<Requirement>),
    Precompile,
    /// Give pytest one more option. It must never select tests or silence warnings.
    PytestOption(String),
    System(Vec<String>),
    Conda(Vec<String>),
    /// Add to the `CFLAGS` of the build that failed.
    Cflags(String),
    /// Set for the build that failed, or else for the environment.
    Variable {
        name: String,
        value: String,
    },
    Service(ServiceKind),
    /// Tell a build the version that it would have asked git for.
    PretendVersion,
    DjangoSettings,
    OtherTests,
    /// Keep a distribution below the release that broke its users.
    Below(Requirement),
    /// Bring a distribution up to a release, which came out on that day.
    AtLeast {
        release: Requirement,
        on: NaiveDate,
    },
    PythonAtLeast(Minor),
    PythonAtMost(Minor),
    /// Move whatever lacks the group `name` in the group `module`.
    MissingName,
    /// Move back the dependency that raised the warning.
    Warning,
    /// Change the dependency or the interpreter that disagree on syntax.
    Syntax,
    /// Move the dependency in which the leading failure arose.
    Blame,
    /// Answer a requirement, the group `name`, whose first release came on the group `day`.
    TooEarly,
    /// Answer a captured distribution that the index lacks.
    Gone,
    /// Answer a captured distribution whose wanted releases the index lacks.
    ReleaseGone,
    /// Answer a captured distribution that has no file for this interpreter.
    NoFile,
    /// Let one of the requirements that exclude each other win.
    Conflict,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum PluginPart {
    Option,
    IniKey,
    Fixture,
    Mark,
}

/// One match of a rule's pattern.
pub(crate) struct Hit<'a> {
    captures: Captures<'a>,
    /// Where the match ends, since a pattern may start at the source line before the exception.
    pub place: Place<'a>,
}

impl<'a> Hit<'a> {
    pub fn capture(&self) -> &'a str {
        first_group(&self.captures).unwrap_or_default()
    }

    pub fn group(&self, name: &str) -> Option<&'a str> {
        self.captures.name(name).map(|group| group.as_str())
    }
}

impl Rule {
    /// Its distinct matches in a failure's log.
    pub fn hits<'a>(&self, failure: &'a Failure) -> Vec<Hit<'a>> {
        if !self.stages.has(stage_word(&failure.stage)) {
            return Vec::new();
        }
        let (log, mut seen) = (failure.log.as_str(), HashSet::new());
        let all = self.regex.get_or_init(|| pattern(&self.pattern)).captures_iter(log);
        let distinct = all.filter(|captures| seen.insert(captures.get_match().as_str())).take(MAX_HITS);
        let hit = |captures: Captures<'a>| {
            let at = log.floor_char_boundary(captures.get_match().end().saturating_sub(1));
            Hit { captures, place: Place { log, at } }
        };
        distinct.map(hit).collect()
    }
}

/// Rules do not tell one build from another, nor one probe of running code from another.
pub(crate) fn stage_word(stage: &Stage) -> &'static str {
    match stage {
        Stage::Interpreter => "interpreter",
        Stage::Resolve(_) => "resolve",
        Stage::Dependency(_) | Stage::Build(_) => "build",
        Stage::Installed => "installed",
        Stage::Import | Stage::Collect | Stage::Run => "test",
    }
}
