//! Runs a project's tests and reads their results.
