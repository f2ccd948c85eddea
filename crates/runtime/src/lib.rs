//! The two executors and the root file system that they share.
#![allow(dead_code, unused_variables)]

mod job;

use std::path::PathBuf;

pub use envbuild_model::record::Backend;
use envbuild_model::Result;
use envbuild_model::lock::System;
use envbuild_store::{Layer, Store};
pub use job::{Exit, HOME, Job, Limits, Mount, Output, PATH, USER};

pub struct Executor;

impl Executor {
    pub fn open(store: &Store, wanted: Option<Backend>, bwrap: impl Fn() -> Result<PathBuf> + Send + Sync + 'static) -> Result<Self> { todo!() }
    pub fn backend(&self) -> Backend { todo!() }
    pub fn default_backend() -> Backend { todo!() }
    pub fn run(&self, job: &Job) -> Result<Exit> { todo!() }
}

/// One thing that `doctor` looks at.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    /// Whether envbuild is of no use while this fails.
    pub required: bool,
    /// What was found.
    pub detail: String,
    /// The step that mends it.
    pub hint: Option<String>,
}

pub fn lock_system(executor: &Executor, packages: &[String], offline: bool) -> Result<System> { todo!() }
pub fn system_root(executor: &Executor, system: &System, offline: bool) -> Result<Layer> { todo!() }
pub fn diagnose() -> Vec<Check> { todo!() }
pub fn interrupt() {}
