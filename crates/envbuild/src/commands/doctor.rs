//! `doctor`.

use std::process::Command;

use envbuild_model::{Context, Name, Result};
use envbuild_runtime::{Check, diagnose};
use schemars::JsonSchema;
use serde::Serialize;

use super::verdict;
use crate::flags::Global;
use crate::output;

#[derive(Serialize, JsonSchema)]
pub struct Diagnosis {
    /// Whether every required check holds.
    ok: bool,
    checks: Vec<Check>,
}

pub fn run(global: &Global) -> Result<u8> {
    let mut checks = diagnose();
    checks.push(Check::of("git", true, git()));
    let engine = global.engine();
    let place = engine.as_ref().map(|engine| engine.store().root().display().to_string());
    checks.push(Check::of("store", true, place.map_err(Clone::clone)));
    if let (Ok(engine), false) = (&engine, global.offline) {
        checks.push(Check::of("index", true, engine.sources().releases(&Name::new("pip")).map(|_| "answers".into())));
    }
    let ok = checks.iter().all(|check| check.ok || !check.required);
    output::print(global, &Diagnosis { ok, checks }, |found| found.checks.iter().map(line).collect())?;
    Ok(verdict(ok))
}

fn git() -> Result<String> {
    let version =
        Command::new("git").arg("--version").output().given(|| "run git", "run `sudo apt-get install git`")?;
    Ok(String::from_utf8_lossy(&version.stdout).trim().to_owned())
}

fn line(check: &Check) -> String {
    let state = match (check.ok, check.required) {
        (true, _) => "ok",
        (false, true) => "missing",
        (false, false) => "absent",
    };
    let hint = check.hint.as_ref().map(|hint| format!("{:20}{hint}\n", ""));
    format!("{state:<8}{:<12}{}\n{}", check.name, check.detail, hint.unwrap_or_default())
}
