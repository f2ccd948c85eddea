//! The whole program, on real interpreters, real packages and both executors.

mod architecture;
mod bad_input;
mod batches;
mod builds;
mod containment;
mod export;
mod faults;
mod formats;
mod help;
mod keys;
mod gate;
mod main_job;
mod native;
mod reports;
mod reuse;
mod schemas;
mod repairs;
mod support;
