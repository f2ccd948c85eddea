//! `build` and `lock`.

use std::path::PathBuf;

use clap::Args;
use envbuild_engine::{Engine, Request};
use envbuild_keys::Key;
use envbuild_model::Result;
use envbuild_model::lock::Lock;
use envbuild_model::record::{Record, Status};

use super::verdict;
use crate::flags::{Building, Global, Subject};
use crate::progress::Stages;
use crate::{files, output, summary};

#[derive(Args)]
#[command(after_help = "Examples:\n  envbuild . HEAD~100\n  envbuild pallets/click 7.0 --probe suite --json")]
pub struct Build {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    building: Building,
    /// Replay this lock exactly
    #[arg(long, value_name = "FILE", conflicts_with_all = ["as_of", "python"])]
    lock: Option<PathBuf>,
    /// Install exactly what this answer key lists; such a record is never scored
    #[arg(long, value_name = "FILE", conflicts_with = "lock")]
    from_key: Option<PathBuf>,
}

#[derive(Args)]
#[command(after_help = "Example:\n  envbuild lock . --out envbuild.lock && envbuild . --lock envbuild.lock")]
pub struct WriteLock {
    #[command(flatten)]
    subject: Subject,
    #[command(flatten)]
    building: Building,
    /// Where to write it
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Build {
    pub fn run(self, global: &Global) -> Result<u8> {
        let lock = self.lock.map(|path| {
            Lock::from_text(&files::read(&path, "give `--lock` a lock file")?, &path.display().to_string())
        });
        let mut request =
            Request { lock: lock.transpose()?, ..self.building.request(&self.subject.repo, &self.subject.commit) };
        let engine = global.engine()?;
        if let Some(path) = &self.from_key {
            request.choices.from_key = Some(engine.look_up(&Key::read(path)?, &path.display().to_string())?);
        }
        close(global, &build(&engine, &request)?)
    }
}

impl WriteLock {
    pub fn run(self, global: &Global) -> Result<u8> {
        let engine = global.engine()?;
        let record = build(&engine, &self.building.request(&self.subject.repo, &self.subject.commit))?;
        if record.lock.is_some() {
            files::write_out(&self.out, engine.records().lock_text(&record)?)?;
            output::say(&format!("wrote {}", self.out.display()));
        }
        close(global, &record)
    }
}

fn build(engine: &Engine, request: &Request) -> Result<Record> {
    engine.build(request, &Stages::new())
}

fn close(global: &Global, record: &Record) -> Result<u8> {
    output::print(global, record, summary::short)?;
    Ok(verdict(record.status == Status::Ready))
}
