//! The whole program, on real interpreters, real packages and both executors.

mod bad_input;
mod builds;
mod main_job;
mod support;
