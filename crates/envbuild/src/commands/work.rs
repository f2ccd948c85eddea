//! `run`, `shell` and `test`.

use std::path::PathBuf;

use clap::Args;
use envbuild_engine::{Engine, Tested, Workplace};
use envbuild_export::{Allowed, Gateway};
use envbuild_model::Result;
use envbuild_model::record::Depth;

use super::inspect::Env;
use super::verdict;
use crate::flags::Global;
use crate::progress::Stages;
use crate::{files, output, summary};

#[derive(Args)]
pub struct Place {
    #[command(flatten)]
    env: Env,
    /// Mount this checkout at /testbed, so that edits last
    #[arg(long, value_name = "DIR")]
    tree: Option<PathBuf>,
}

#[derive(Args)]
pub struct Session {
    #[command(flatten)]
    place: Place,
    /// Reach this host's ports 80 and 443, or HOST:PORT, through a gateway that logs each connection
    #[arg(long, value_name = "HOST")]
    allow: Vec<Allowed>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  envbuild run 3f9a --tree . -- python -m pytest -x")]
pub struct Run {
    #[command(flatten)]
    session: Session,
    /// The command and its arguments
    #[arg(last = true, required = true, value_name = "CMD")]
    command: Vec<String>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  envbuild test 3f9a tests/test_cli.py --junit report.xml")]
pub struct Test {
    #[command(flatten)]
    place: Place,
    /// Tests, classes, modules or files [default: the whole suite]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Place {
    fn open(&self, global: &Global) -> Result<(Engine, Workplace)> {
        let (record, engine) = self.env.with_its_engine(global)?;
        let environment = engine.environment(&record, &Stages::new())?;
        Ok((engine, Workplace::new(environment, self.tree.as_deref())?))
    }
}

impl Session {
    fn pass_through(&self, global: &Global, mut argv: Vec<String>) -> Result<u8> {
        if !self.allow.is_empty() {
            global.online("--allow")?;
        }
        let (engine, mut place) = self.place.open(global)?;
        let open =
            || Gateway::open(engine.store(), self.allow.clone(), |line| output::say(&format!("gateway: {line}")));
        let gateway = (!self.allow.is_empty()).then(open).transpose()?;
        if let Some(gateway) = &gateway {
            place.mounts.push(gateway.mount());
            argv = gateway.around(argv);
        }
        let exit = engine.run(&place, argv)?;
        exit.limit.iter().for_each(|limit| output::say(&format!("the command was stopped at {limit}")));
        Ok(u8::try_from(exit.code).unwrap_or(u8::MAX))
    }
}

impl Run {
    pub fn run(self, global: &Global) -> Result<u8> {
        self.session.pass_through(global, self.command)
    }
}

pub fn shell(session: &Session, global: &Global) -> Result<u8> {
    session.pass_through(global, vec!["bash".to_owned()])
}

impl Test {
    pub fn run(self, global: &Global) -> Result<u8> {
        let (engine, place) = self.place.open(global)?;
        let tested = engine.test(&place, self.ids, !global.json)?;
        if let Some(path) = &self.junit {
            files::write("--junit", path, envbuild_runner::junit(&tested.run))?;
        }
        output::print(global, &tested, closing)?;
        Ok(verdict(tested.passed()))
    }
}

fn closing(Tested { tests, run }: &Tested) -> String {
    let unknown = run.unknown.iter().map(|id| format!("no test has the id {id}"));
    let unfinished = run.unfinished.iter().map(|why| format!("the run did not finish: {why}"));
    unknown.chain(unfinished).chain([summary::tests(tests, Depth::Suite)]).collect::<Vec<_>>().join("\n")
}
