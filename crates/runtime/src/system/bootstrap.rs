//! Makes a Debian root from Debian's packages, with the host's mmdebstrap.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use rustix::thread::{CapabilitySet, capabilities};

use super::mirror::{self, Mirror};
use super::recipe::recipe;
use super::tree;
use crate::streams::CHUNK;
use crate::watch::{TICK, interrupted, interruption};

pub(crate) fn mmdebstrap_version() -> Result<String> {
    let output = Command::new("mmdebstrap").arg("--version").output().map_err(absent)?;
    Ok(decode(&output.stdout).trim().to_owned())
}

/// Fills the empty folder `root`. We unpack the result ourselves, so it has one owner and no devices.
pub(super) fn run(scratch: &Path, root: &Path) -> Result<()> {
    let (mirror, log) = (Mirror::of_host(), scratch.join("bootstrap.log"));
    let mut child = command(&mirror, scratch)?
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(File::create(&log).doing(|| format!("write {}", log.display()))?)
        .process_group(0)
        .spawn()
        .map_err(absent)?;
    let mut archive = BufReader::with_capacity(CHUNK, child.stdout.take().expect("the output is piped"));
    let unpacked = thread::scope(|scope| {
        let unpacking = scope
            .spawn(move || tree::unpack(&mut archive, root).and_then(|()| io::copy(&mut archive, &mut io::sink())));
        while !unpacking.is_finished() && !interrupted() {
            thread::sleep(TICK);
        }
        if interrupted() {
            // It removes its own temporary files when it is asked to end.
            let _ = kill_process_group(Pid::from_child(&child), Signal::TERM);
        }
        unpacking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    let status = child.wait().doing(|| "wait for mmdebstrap")?;
    if interrupted() {
        return Err(interruption());
    }
    unpacked.doing(|| "unpack the Debian base")?;
    if !status.success() {
        return Err(mirror::failure("bootstrap the Debian base", &decode(&fs::read(&log).unwrap_or_default())));
    }
    forget_the_host(&mirror, root)
}

fn command(mirror: &Mirror, scratch: &Path) -> Result<Command> {
    let mut command = Command::new("mmdebstrap");
    command.args(["--variant=apt", "--format=tar", &format!("--include={}", recipe().packages.join(","))]);
    // Left to itself, root would mount things on the host, where a kill leaves them behind.
    if geteuid().is_root() && capabilities(None).is_ok_and(|own| own.effective.contains(CapabilitySet::SYS_ADMIN)) {
        command.arg("--mode=unshare");
    }
    command.args(recipe().dpkg_options.iter().map(|option| format!("--dpkgopt={option}")));
    command.args(mirror.settings.lines().map(|setting| format!("--aptopt={setting}")));
    command.envs(mirror::proxies().map(|(scheme, proxy)| (format!("{scheme}_proxy"), proxy)));
    command.args([&recipe().release, "-"]);
    if let Some(sources) = &mirror.sources {
        tree::put(scratch, "/host.list", sources)?;
        command.arg(scratch.join("host.list"));
    }
    command.env("LC_ALL", "C.UTF-8").current_dir("/");
    Ok(command)
}

/// Removes the host's settings, which mmdebstrap leaves in the root. Its own default mirror may stay.
fn forget_the_host(mirror: &Mirror, root: &Path) -> Result<()> {
    let apt = tree::make_folder(root, "/etc/apt")?;
    let mut traces = vec![tree::make_folder(root, "/etc/apt/apt.conf.d")?.join("99mmdebstrap")];
    if mirror.sources.is_some() {
        traces.extend([apt.join("sources.list"), apt.join("sources.list.d")]);
    }
    traces.iter().try_for_each(|trace| tree::remove(trace)).doing(|| "clean the Debian base")?;
    tree::make_folder(root, "/etc/apt/sources.list.d").map(drop)
}

fn absent(error: io::Error) -> Error {
    let hint =
        "install it (`apt-get install mmdebstrap debian-archive-keyring`), or let a Docker engine pull Debian's image";
    Error::infrastructure(format!("cannot run mmdebstrap, which makes the Debian base: {error}"), hint)
}
