//! The two executors and the root file system that they share.
