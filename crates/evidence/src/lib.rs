//! Reads what a commit says about its environment.
