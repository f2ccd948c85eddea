//! A container in the Docker API's words.

use std::collections::HashMap;

use bollard::models::{
    ContainerCreateBody, HostConfig, HostConfigLogConfig, Mount, MountType, MountVolumeOptions,
    MountVolumeOptionsDriverConfig,
};
use envbuild_model::Result;
use envbuild_store::Owner;

use super::image::skeleton_name;
use crate::container::{Container, Network};
use crate::job::HOSTNAME;
use crate::layout::{Source, as_text};
use crate::streams::Wiring;

/// Marks our containers and volumes. Its value is the path of the lifeline.
pub(super) const LABEL: &str = "envbuild.lifeline";
const LIFELINE: &str = "/.lifeline";
/// The least memory that an engine accepts as a limit.
const MIN_MEMORY: u64 = 6 << 20;

/// A container that is created for its files or its mounts, and never started.
pub(super) fn idle(image: &str, lifeline: &str) -> ContainerCreateBody {
    ContainerCreateBody {
        image: Some(image.into()),
        cmd: Some(vec!["/bin/true".into()]),
        labels: Some(labels(lifeline)),
        network_disabled: Some(true),
        host_config: Some(HostConfig { mounts: Some(vec![bind(lifeline, LIFELINE, false)]), ..Default::default() }),
        ..Default::default()
    }
}

pub(super) fn for_job(container: &Container, lifeline: &str) -> Result<ContainerCreateBody> {
    let Container { limits, streams, network, .. } = container;
    let Owner { uid, gid } = Owner::current();
    let number = |value: u64| Some(i64::try_from(value).unwrap_or(i64::MAX));
    let host_config = HostConfig {
        mounts: Some(mounts(container, lifeline)?),
        network_mode: Some(if *network == Network::Host { "host" } else { "none" }.into()),
        readonly_rootfs: Some(true),
        cap_drop: Some(vec!["ALL".into()]),
        security_opt: Some(vec!["no-new-privileges".into()]),
        userns_mode: Some("host".into()),
        auto_remove: Some(true),
        log_config: Some(HostConfigLogConfig { typ: Some("none".into()), config: None }),
        memory: number(limits.memory.max(MIN_MEMORY)),
        memory_swap: number(limits.memory.max(MIN_MEMORY)),
        pids_limit: number(limits.process_ceiling()),
        shm_size: number(limits.shared_memory()),
        ..Default::default()
    };
    Ok(ContainerCreateBody {
        image: Some(skeleton_name()),
        cmd: Some(command(container)),
        user: Some(format!("{uid}:{gid}")),
        hostname: Some(HOSTNAME.into()),
        labels: Some(labels(lifeline)),
        // The container still gets a loopback, and the engine skips its slow network set-up.
        network_disabled: Some(*network == Network::Loopback),
        tty: Some(streams.wiring() == Wiring::Terminal),
        open_stdin: Some(streams.has_input()),
        stdin_once: Some(streams.has_input()),
        attach_stdin: Some(streams.has_input()),
        host_config: Some(host_config),
        ..Default::default()
    })
}

/// Beside the job waits a process that ends the container as soon as envbuild lets go of the lifeline. The shell
/// stays as the first process and reaps orphans, since our `/usr` would hide the engine's own init.
fn command(container: &Container) -> Vec<String> {
    let errors = if container.streams.wiring() == Wiring::Merged { 1 } else { 2 };
    // The shell's own remarks, such as "Killed", are not the job's output.
    let script = format!(
        r#"exec 3>&{errors} 2>/dev/null
           ( (trap '' HUP TERM; /usr/bin/flock -s {LIFELINE} /bin/true && kill -KILL -1) >/dev/null 3>&- & )
           trap : INT QUIT
           (exec "$@" 2>&3 3>&-)
           exit $?"#
    );
    ["/bin/sh", "-c", &script, "sh"].map(String::from).into_iter().chain(container.command.iter().cloned()).collect()
}

fn mounts(container: &Container, lifeline: &str) -> Result<Vec<Mount>> {
    let mut mounts = vec![bind(lifeline, LIFELINE, false)];
    for (target, source) in &container.layout.mounts {
        mounts.push(match source {
            Source::Bind { from, writable } => bind(as_text(from)?, target, *writable),
            Source::Overlay { options } => overlay(options, target, lifeline),
        });
    }
    Ok(mounts)
}

fn bind(from: &str, target: &str, writable: bool) -> Mount {
    Mount {
        typ: Some(MountType::BIND),
        source: Some(from.into()),
        target: Some(target.into()),
        read_only: Some(!writable),
        ..Default::default()
    }
}

/// A volume without a name, so that it is removed with its container.
fn overlay(options: &str, target: &str, lifeline: &str) -> Mount {
    let options = [("type", "overlay"), ("device", "overlay"), ("o", options)];
    let driver = MountVolumeOptionsDriverConfig {
        name: Some("local".into()),
        options: Some(options.into_iter().map(|(name, value)| (name.into(), value.into())).collect()),
    };
    Mount {
        typ: Some(MountType::VOLUME),
        target: Some(target.into()),
        volume_options: Some(MountVolumeOptions {
            no_copy: Some(true),
            labels: Some(labels(lifeline)),
            driver_config: Some(driver),
            subpath: None,
        }),
        ..Default::default()
    }
}

fn labels(lifeline: &str) -> HashMap<String, String> {
    HashMap::from([(LABEL.into(), lifeline.into())])
}
