//! A container in bubblewrap's words.

use std::process::Command;

use envbuild_model::Result;
use rustix::process::Resource;

use super::stage::Stage;
use crate::container::{Container, Network, attainable};
use crate::job::HOSTNAME;
use crate::layout::{FOLDERS, LINKS, Source};
use crate::streams::Wiring;

/// Numerical libraries size their thread pools from these.
const TOPOLOGY: [&str; 2] = ["/sys/devices/system/cpu", "/sys/devices/system/node"];

pub(super) fn add(bwrap: &mut Command, container: &Container, stage: &mut Stage) -> Result<()> {
    bwrap.args(["--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL"]);
    bwrap.args(["--die-with-parent", "--new-session", "--hostname", HOSTNAME]);
    if container.network == Network::Host {
        bwrap.arg("--share-net");
    }
    for link in LINKS {
        bwrap.args(["--symlink", &format!("usr/{link}"), link]);
    }
    for folder in FOLDERS {
        bwrap.args(["--dir", folder]);
    }
    for folder in TOPOLOGY {
        bwrap.args(["--ro-bind-try", folder, folder]);
    }
    bwrap.args(["--proc", "/proc", "--dev", "/dev"]);
    bwrap.args(["--perms", "1777", "--size", &container.limits.shared_memory().to_string(), "--tmpfs", "/dev/shm"]);
    for (target, source) in &container.layout.mounts {
        let (option, from) = match source {
            Source::Bind { from, writable: false } => ("--ro-bind", stage.reachable(from)?),
            Source::Bind { from, writable: true } => ("--bind", stage.reachable(from)?),
            Source::Overlay { options } => ("--bind", stage.overlay(options)?),
        };
        bwrap.arg(option).arg(from).arg(target);
    }
    bwrap.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--"]);

    // Set inside the user namespace, this limit counts the job's processes and not all of its user's.
    let ceiling = attainable(Resource::Nproc, container.limits.process_ceiling());
    bwrap.args(["/usr/bin/prlimit", &format!("--nproc={ceiling}"), "--"]);
    if container.streams.wiring() == Wiring::Terminal {
        bwrap.args(["/usr/bin/setsid", "--wait", "--ctty"]);
    }
    bwrap.args(&container.command);
    Ok(())
}
