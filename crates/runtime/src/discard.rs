//! Removes a job's leftovers without making its caller wait.
//!
//! On some disks each removed folder waits for the device, which would take longer than a short job does.

use std::fs;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;

use envbuild_store::{Scratch, remove_tree};

/// Neither program follows the links that a job left. A job may also have left folders that are unreadable.
const REMOVE: &str = r#"rm -rf -- "$1" || { chmod -R u+rwX -- "$1"; rm -rf -- "$1"; }"#;

/// The work goes to a process rather than a thread, since envbuild may be about to exit.
pub(crate) fn discard(scratch: Scratch) {
    let spent = scratch.path().with_extension("spent");
    if fs::rename(scratch.path(), &spent).is_err() {
        return;
    }
    let mut remover = Command::new("/bin/sh");
    remover.args(["-c", REMOVE, "sh"]).arg(&spent).current_dir("/").process_group(0);
    match remover.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn() {
        Ok(mut remover) => drop(thread::spawn(move || remover.wait())),
        Err(_) => drop(remove_tree(&spent)),
    }
}
