//! The whole program, on real interpreters, real packages and both executors.

mod architecture;
mod bad_input;
mod batches;
mod builds;
mod containment;
mod export;
mod faults;
mod formats;
mod gate;
mod help;
mod keys;
mod main_job;
mod manual;
mod native;
mod repairs;
mod reports;
mod reuse;
mod schemas;
mod support;
