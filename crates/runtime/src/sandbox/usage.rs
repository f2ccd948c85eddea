//! Measures a sandbox through its own `/proc`.
//!
//! A user without root has no control group to rely on, and a limit on address space would break programs
//! that only reserve it. So the memory that is really in use is added up, many times a second.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use envbuild_model::text::decode;
use rustix::fs::statvfs;
use rustix::process::Pid;

use crate::Limits;
use crate::watch::Stop;

/// After a measurement the meter rests this many times as long, which bounds its share of a core.
const REST: u32 = 20;
const LONGEST_REST: Duration = Duration::from_millis(500);

pub(super) struct Meter {
    root: PathBuf,
    limits: Limits,
    due: Instant,
}

impl Meter {
    pub fn new(init: Pid, limits: Limits) -> Self {
        Self { root: format!("/proc/{}/root", init.as_raw_nonzero()).into(), limits, due: Instant::now() }
    }

    /// The limit that the sandbox has passed, if any.
    pub fn excess(&mut self) -> Option<Stop> {
        let began = Instant::now();
        if began < self.due {
            return None;
        }
        let excess = self.measure();
        self.due = Instant::now() + (began.elapsed() * REST).min(LONGEST_REST);
        excess
    }

    fn measure(&self) -> Option<Stop> {
        let proc = self.root.join("proc");
        // Until bubblewrap has changed its root, this is still the host's.
        if proc.metadata().ok()?.dev() == Path::new("/proc").metadata().ok()?.dev() {
            return None;
        }
        let is_process = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit);
        let processes: Vec<_> =
            fs::read_dir(proc).ok()?.flatten().filter(is_process).map(|entry| entry.path()).collect();
        let [threads, private, shared] = totals(&processes, "status", ["Threads:", "RssAnon:", "RssShmem:"]);
        if threads > self.limits.processes {
            return Some(Stop::Processes);
        }
        let files = statvfs(self.root.join("dev/shm")).map_or(0, |shm| (shm.f_blocks - shm.f_bfree) * shm.f_frsize);
        let is_too_much = |private: u64, shared: u64| (private << 10) + files.max(shared << 10) > self.limits.memory;
        if !is_too_much(private, shared) {
            return None;
        }
        // The quick figures count a page once for each process that a fork left sharing it.
        let [private, shared] = totals(&processes, "smaps_rollup", ["Pss_Anon:", "Pss_Shmem:"]);
        is_too_much(private, shared).then_some(Stop::Memory)
    }
}

/// The sums of some `fields` in one `file` of each process.
fn totals<const N: usize>(processes: &[PathBuf], file: &str, fields: [&str; N]) -> [u64; N] {
    let mut sums = [0; N];
    for text in processes.iter().filter_map(|process| fs::read(process.join(file)).ok()) {
        let text = decode(&text);
        for (sum, field) in sums.iter_mut().zip(fields) {
            let value = text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse().ok());
            *sum += value.unwrap_or(0u64);
        }
    }
    sums
}
