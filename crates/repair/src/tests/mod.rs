//! A small project whose attempts fail in whatever way a test says.

mod choices;
mod data;

use envbuild_model::evidence::{Evidence, Package, Switch};
use envbuild_model::lock::{self, Artifact, Lock};
use envbuild_model::plan::{Build, Packages, Plan, Project, Python, Runner, Setup, TestCommand, Want};
use envbuild_model::repair::{Failure, Repair, Stage};
use envbuild_model::{Minor, Name, Origin, Requirement, Source};
use serde::Deserialize;

use crate::{Attempt, apply, propose};

/// A rule's example.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Example {
    log: String,
    /// The first edit that is proposed.
    gives: String,
    /// How the case differs from the usual one: see [`Case::given`].
    #[serde(default)]
    given: String,
}

struct Case {
    evidence: Evidence,
    plan: Plan,
    lock: Lock,
    failure: Failure,
    done: Vec<Repair>,
}

fn requirement(text: &str) -> Requirement {
    text.parse().unwrap()
}

fn want(text: &str, optional: bool) -> Want {
    Want { requirement: requirement(text), origin: Origin::File(Source::new("tox.ini", 1)), optional }
}

fn dependency(chain: &[&str]) -> Stage {
    Stage::Dependency(chain.iter().copied().map(requirement).collect())
}

fn evidence() -> Evidence {
    let at = Source::new("setup.py", 1);
    let cited = |texts: &[&str]| texts.iter().map(|text| at.cite(requirement(text))).collect::<Vec<_>>();
    let package = Package {
        name: Some(at.cite(Name::new("demo"))),
        requires: cited(&["six>=1.10"]),
        extras: [(Name::new("fast"), cited(&["msgpack", "ujson"]))].into(),
        groups: [(Name::new("dev"), cited(&["pyyaml>=5", "python-widgets<2"]))].into(),
        modules: vec!["demo".into()],
        switches: Vec::from(["zlib", "png"].map(|library| {
            let (file, option) = ("build.cfg".into(), format!("system_{library}"));
            at.cite(Switch { library: library.into(), file, section: "libs".into(), option })
        })),
        ..Package::default()
    };
    let mut evidence = Evidence { packages: vec![package], ..Evidence::default() };
    evidence.test_config.django_settings = Some(at.cite("tests.settings".into()));
    evidence
}

fn plan() -> Plan {
    let project = Project {
        name: Some(Name::new("demo")),
        build: Some(Build::default()),
        modules: vec!["demo".into()],
        ..Project::default()
    };
    let nose = TestCommand { runner: Runner::Nose, ..TestCommand::default() };
    Plan {
        commit: String::new(),
        as_of: "2019-06-15T00:00:00Z".parse().unwrap(),
        python: Python {
            allowed: ">=2.7".into(),
            bracket: vec![Minor(2, 7), Minor(3, 6), Minor(3, 7)],
            chosen: Minor(3, 7),
            why: String::new(),
            alternatives: vec![Minor(3, 6), Minor(2, 7), Minor(3, 8)],
            version: None,
        },
        spec: None,
        evidence: Vec::new(),
        conflicts: Vec::new(),
        gaps: Vec::new(),
        warnings: Vec::new(),
        packages: Packages { wants: vec![want("pytest", false), want("linter", true)], ..Packages::default() },
        setup: Setup { projects: vec![project], ..Setup::default() },
        other_tests: vec![Origin::Default("a guess".into()).decides(nose)],
        test_files: 1,
    }
}

impl Case {
    fn new(stage: Stage, log: &str) -> Self {
        let plan = plan();
        let lock = Lock {
            format: Lock::FORMAT,
            commit: String::new(),
            as_of: plan.as_of,
            python: plan.python.chosen,
            overridden: Vec::new(),
            system: lock::System::default(),
            conda: Vec::new(),
            packages: Vec::new(),
            build_tools: Default::default(),
            setup: plan.setup.clone(),
        };
        let summary = format!("1 file did not collect: {}", log.lines().last().unwrap_or_default());
        let failure = Failure { stage, summary, log: log.into() };
        Self { evidence: evidence(), plan, lock, failure, done: Vec::new() }.given("pytest==4.6.3 six==1.12.0")
    }

    /// Takes `python=X.Y`, `date=DAY`, `building=PIN`, `project=failing`, `involving=NAME` for a resolution, and
    /// `NAME==VERSION` for the lock.
    fn given(mut self, words: &str) -> Self {
        for word in words.split_whitespace() {
            match (word.split_once('=').unwrap(), &mut self.failure.stage) {
                (("python", python), _) => self.plan.python.chosen = python.parse().unwrap(),
                (("date", day), _) => self.plan.as_of = format!("{day}T00:00:00Z").parse().unwrap(),
                (("building", pin), stage) => *stage = dependency(&[pin]),
                (("project", _), stage) => *stage = Stage::Build(String::new()),
                (("involving", name), Stage::Resolve(names)) => names.push(Name::new(name)),
                ((name, version), _) => self.install(name, &version[1..]),
            }
        }
        self
    }

    fn install(&mut self, name: &str, version: &str) {
        let package = lock::Package {
            name: Name::new(name),
            version: version.parse().unwrap(),
            artifact: Artifact::File { file: String::new(), sha256: String::new() },
            requires: Vec::new(),
            wanted: Vec::new(),
            limited_by: Vec::new(),
            build: None,
        };
        self.lock.packages.insert(0, package);
    }

    fn attempt(&self) -> Attempt<'_> {
        let Self { evidence, plan, lock, failure, done } = self;
        Attempt { evidence, plan, lock: Some(lock), failure, done }
    }

    fn proposed(&self) -> Vec<String> {
        propose(&self.attempt()).iter().map(|repair| repair.edit.to_string()).collect()
    }

    /// Makes the best repair, if there is one, and says what it was.
    fn repair(&mut self) -> Option<String> {
        let repair = propose(&self.attempt()).into_iter().next()?;
        apply(&mut self.plan, &repair, &self.evidence);
        self.done.push(repair);
        self.done.last().map(|repair| repair.edit.to_string())
    }

    fn wants(&self) -> Vec<&str> {
        self.plan.packages.wants.iter().map(|want| want.requirement.as_str()).collect()
    }
}
