//! What this machine lacks for running jobs, and the step that mends it.

use std::fs;

use envbuild_model::{Error, Result};
use schemars::JsonSchema;
use serde::Serialize;

use crate::docker::Engine;
use crate::{sandbox, system};

/// The first Linux that counts processes by user namespace. Overlays without root came a little earlier.
const OLDEST_KERNEL: [u32; 2] = [5, 14];

/// One thing that `doctor` looks at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    /// Whether envbuild is of no use while this fails.
    pub required: bool,
    /// What was found.
    pub detail: String,
    /// The step that mends it.
    pub hint: Option<String>,
}

pub fn diagnose() -> Vec<Check> {
    let docker =
        Engine::connect().and_then(|engine| engine.check_runs_jobs()).map(|version| format!("engine {version}"));
    let sandbox = user_namespaces();
    let (has_docker, has_sandbox) = (docker.is_ok(), sandbox.is_ok());
    vec![
        Check::of("kernel", true, kernel(&kernel_release())),
        Check::of("docker", !has_sandbox, docker),
        Check::of("sandbox", !has_docker, sandbox),
        Check::of("mmdebstrap", !has_docker, system::mmdebstrap_version()),
    ]
}

pub(crate) fn kernel_release() -> String {
    fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default().trim().to_owned()
}

impl Check {
    pub fn of(name: &'static str, required: bool, found: Result<String>) -> Self {
        match found {
            Ok(detail) => Self { name, ok: true, required, detail, hint: None },
            Err(error) => Self { name, ok: false, required, detail: error.cause, hint: error.hint },
        }
    }
}

fn kernel(release: &str) -> Result<String> {
    let version: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    if version[..] >= OLDEST_KERNEL[..] {
        return Ok(format!("Linux {release}"));
    }
    let [major, minor] = OLDEST_KERNEL;
    Err(Error::infrastructure(format!("Linux {release} is too old"), format!("use Linux {major}.{minor} or later")))
}

fn user_namespaces() -> Result<String> {
    sandbox::try_namespaces().map(|()| "user namespaces work".into()).map_err(|error| {
        let is_set = |name: &str, value: &str| {
            fs::read_to_string(format!("/proc/sys/{}", name.replace('.', "/"))).is_ok_and(|text| text.trim() == value)
        };
        let switches = [
            ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
            ("kernel.unprivileged_userns_clone", "0", "1"),
            ("user.max_user_namespaces", "0", "65536"),
        ];
        let hint = match switches.into_iter().find(|(name, closed, _)| is_set(name, closed)) {
            Some((name, _, open)) => format!("have an administrator run `sysctl -w {name}={open}`, or use Docker"),
            None => "run envbuild where user namespaces are allowed, or use Docker".into(),
        };
        Error::infrastructure(format!("cannot make a user namespace: {error}"), hint)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_compare_by_number() {
        assert!(["5.14.0-427.el9.x86_64", "6.1.0", "10.0"].iter().all(|release| kernel(release).is_ok()));
        assert!(["5.4.0-generic", "4.19.0", ""].iter().all(|release| kernel(release).is_err()));
    }
}
