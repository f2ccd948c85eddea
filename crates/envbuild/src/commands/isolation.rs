//! `isolation`.

use envbuild_engine::Workplace;
use envbuild_export::isolation;
use envbuild_model::Result;

use super::inspect::Env;
use super::verdict;
use crate::flags::Global;
use crate::progress::Stages;

pub fn run(env: &Env, global: &Global) -> Result<u8> {
    let (record, engine) = env.with_its_engine(global)?;
    let environment = engine.environment(&record, &Stages::new())?;
    let probe = isolation::command(&record.commit, &environment.setup);
    Ok(verdict(engine.run(&Workplace::new(environment, None)?, probe)?.success()))
}
