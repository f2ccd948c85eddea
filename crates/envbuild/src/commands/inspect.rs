//! `show`, `logs`, `why` and `list`.

use clap::Args;
use envbuild_engine::{Engine, Settings};
use envbuild_model::Result;
use envbuild_model::record::Record;
use schemars::JsonSchema;
use serde::Serialize;

use crate::flags::Global;
use crate::{output, summary};

#[derive(Args)]
pub struct Env {
    /// The id of a record, or a unique prefix of it
    env: String,
}

#[derive(Args)]
#[command(after_help = "Example:\n  envbuild why 3f9a pluggy")]
pub struct Why {
    #[command(flatten)]
    env: Env,
    /// The name of a distribution
    package: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Log {
    id: String,
    log: String,
}

impl Env {
    pub fn record(&self, engine: &Engine) -> Result<Record> {
        engine.records().find(&self.env)
    }

    /// An environment runs on the executor that proved it, unless the user names the other.
    pub fn with_its_engine(&self, global: &Global) -> Result<(Record, Engine)> {
        let record = self.record(&global.engine()?)?;
        let backend = global.backend.or(Some(record.backend));
        Ok((record, Engine::open(Settings { backend, ..global.settings()? })?))
    }
}

pub fn show(env: &Env, global: &Global) -> Result<u8> {
    output::print(global, &env.record(&global.engine()?)?, summary::long).map(|()| 0)
}

pub fn logs(env: &Env, global: &Global) -> Result<u8> {
    let engine = global.engine()?;
    let record = env.record(&engine)?;
    let log = engine.records().log(&record)?;
    output::print(global, &Log { id: record.id, log }, |it| it.log.clone()).map(|()| 0)
}

pub fn list(global: &Global) -> Result<u8> {
    let records = global.engine()?.records().all()?;
    let row = |cells: [&str; 7]| {
        let [id, status, python, as_of, backend, commit, repo] = cells;
        format!("{id:<12}  {status:<8}  {python:<6}  {as_of:<10}  {backend:<7}  {commit:<10.10}  {repo}\n")
    };
    let line = |record: &Record| {
        let (status, python) = (record.status.to_string(), record.python.chosen.to_string());
        let (as_of, backend) = (record.as_of.date_naive().to_string(), record.backend.to_string());
        row([&record.id, &status, &python, &as_of, &backend, &record.commit, &record.repo])
    };
    let head = row(["id", "status", "python", "as of", "backend", "commit", "repository"]);
    output::print(global, &records, |records| head + &records.iter().map(line).collect::<String>()).map(|()| 0)
}

impl Why {
    pub fn run(self, global: &Global) -> Result<u8> {
        let engine = global.engine()?;
        let lock = engine.records().lock(&self.env.record(&engine)?)?;
        output::print(global, &envbuild_engine::why(&lock, &self.package)?, explain).map(|()| 0)
    }
}

fn explain(why: &envbuild_engine::Why) -> String {
    let mut lines = vec![format!("{} {}", why.package, why.version)];
    for chain in &why.chains {
        let rest: String = chain.through.iter().skip(1).map(|name| format!(" → {name}")).collect();
        lines.push(format!("  wanted by  {}{rest}", chain.wanted));
    }
    let newest =
        why.limited_by.is_empty().then(|| format!("the date: it was the newest on {}", why.as_of.date_naive()));
    lines.extend(why.limited_by.iter().chain(&newest).map(|limit| format!("  fixed by   {limit}")));
    lines.join("\n")
}
