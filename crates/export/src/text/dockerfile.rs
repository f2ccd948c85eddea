//! A Dockerfile that installs what a lock names with apt, micromamba and pip.
//!
//! Whatever came from a repository is an argument in the JSON form of `RUN`, where Docker expands nothing.

use std::collections::BTreeMap;

use envbuild_model::lock::{CondaPackage, Lock, Package, ZONES};
use envbuild_model::plan::{Build, Project};
use envbuild_model::{Error, PREFIX, Result, TESTBED, in_testbed};
use envbuild_runtime::{USER, recipe};
use serde_json::json;

use super::pins::{heading, match_spec, pin};
use crate::image::UID;
use crate::shell::{is_variable, quote};

/// It holds none of a repository's text, since its reader expands `${localEnv:…}` anywhere.
pub const DEVCONTAINER: &str = r#"{
  "name": "testbed",
  "build": { "dockerfile": "Dockerfile" },
  "workspaceMount": "source=${localWorkspaceFolder},target=/testbed,type=bind",
  "workspaceFolder": "/testbed",
  "remoteUser": "tester",
  "updateRemoteUserUID": false,
  "postCreateCommand": "envbuild-install",
  "customizations": {
    "vscode": { "settings": { "python.defaultInterpreterPath": "/opt/miniconda3/envs/testbed/bin/python" } }
  }
}
"#;

const INSTALLER: &str = "/usr/local/bin/envbuild-install";
const APT: &str = "dpkg -s \"$@\" >/dev/null 2>&1 || { apt-get update && DEBIAN_FRONTEND=noninteractive \
                   apt-get install -y --no-install-recommends \"$@\" && rm -rf /var/lib/apt/lists/*; }";

/// How the checkout gets to `/testbed`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Checkout {
    /// It is the context of the build.
    Copied,
    /// It is mounted later, and `envbuild-install` is run then.
    Mounted,
}

pub fn dockerfile(lock: &Lock, checkout: Checkout) -> Result<String> {
    let base = recipe();
    let debs = base.packages.iter().cloned().chain(lock.system.debs.iter().map(|deb| deb.name.clone()));
    let create = format!(
        "micromamba create -qy -r /tmp/conda -p {PREFIX} --override-channels -c conda-forge \"$@\" pip \
         && rm -rf /tmp/conda"
    );
    let account = format!(
        "{{ id {USER} || useradd -m -u {UID} -s /bin/bash {USER}; }} && install -d -o {USER} {TESTBED} {PREFIX} \
         && git config --system safe.directory '*'"
    );
    let mut steps = vec![
        format!("ARG BASE={}\nARG MICROMAMBA=mambaorg/micromamba:latest", base.image),
        "FROM $MICROMAMBA AS micromamba\nFROM $BASE\nUSER root".to_owned(),
        run(APT, debs),
        run(&format!("{} && {account}", base.finish.trim().replace('\n', " && ")), []),
        "COPY --from=micromamba /bin/micromamba /usr/local/bin/\nARG CONDA_CHANNEL_ALIAS\nARG PIP_INDEX_URL".to_owned(),
        run(&format!("rmdir {PREFIX} && {create} && chown -R {USER} {PREFIX}"), lock.conda.iter().map(match_spec)),
    ];
    if lock.conda.iter().any(CondaPackage::is_time_zones) {
        steps.push(run(
            &format!(
                "cd {PREFIX}/{ZONES} && zic -b fat -d . tzdata.zi && rm -r /usr/{ZONES} && ln -s $PWD /usr/{ZONES}"
            ),
            [],
        ));
    }
    steps.push(format!("ENV PATH={PREFIX}/bin:$PATH CONDA_PREFIX={PREFIX} LANG=C.UTF-8\nUSER {USER}"));
    steps.extend(installs(&lock.packages));
    for (name, value) in &lock.setup.variables {
        steps.push(variable(name, value)?);
    }
    let script = installer(lock);
    let write = format!("printf '%s\\n' \"$@\" >{INSTALLER} && chmod 755 {INSTALLER}");
    steps.push(format!("USER root\n{}\nUSER {USER}\nWORKDIR {TESTBED}", run(&write, script)));
    if checkout == Checkout::Copied {
        let detach = "[ ! -d .git ] || git checkout -qf --detach \"$1\"";
        let (detach, install) = (run(detach, [lock.commit.clone()]), run(INSTALLER, []));
        steps.push(format!("# The context is a checkout.\nCOPY --chown={USER} . {TESTBED}\n{detach}\n{install}"));
    }
    Ok(heading(lock) + &steps.join("\n\n") + "\n")
}

/// Wheels first, so that pip and setuptools are those of the lock by the time that anything is built.
fn installs(packages: &[Package]) -> Vec<String> {
    let (wheels, sources): (Vec<_>, Vec<_>) = packages.iter().partition(|package| package.artifact.is_wheel());
    let all = || run("python -m pip install --no-cache-dir --no-deps \"$@\"", wheels.iter().map(|wheel| pin(wheel)));
    let built = sources.into_iter().map(|package| {
        let build = package.build.clone().unwrap_or_default();
        run(&pip_with(&build.tools, &build.variables, "\"$1\""), [pin(package)])
    });
    (!wheels.is_empty()).then(all).into_iter().chain(built).collect()
}

/// A command that installs `what` and holds its isolated build to the locked tools.
fn pip_with(tools: &[Package], variables: &BTreeMap<String, String>, what: &str) -> String {
    let pins: String = tools.iter().map(|tool| format!(" {}", quote(&pin(tool)))).collect();
    let variables: String =
        Build::with_flags(variables).iter().map(|(name, value)| quote(&format!("{name}={value}")) + " ").collect();
    format!(
        "printf '%s\\n'{pins} >/tmp/tools.txt && env -- PIP_CONSTRAINT=/tmp/tools.txt \
         PIP_BUILD_CONSTRAINT=/tmp/tools.txt {variables}python -m pip install --no-cache-dir --no-deps {what}"
    )
}

/// The lines of a script that makes the checkout importable.
fn installer(lock: &Lock) -> Vec<String> {
    let inside = |path: &str| quote(&in_testbed(path));
    let mut lines = vec!["#!/bin/sh".to_owned(), "set -e".to_owned()];
    for Project { dir, build, import_roots, .. } in &lock.setup.projects {
        let Some(build) = build else {
            let file = format!("{PREFIX}/{}/__testbed__.pth", lock.python.site_packages());
            let roots = import_roots.iter().filter(|root| !root.contains('\n'));
            lines.extend(roots.map(|root| format!("printf '%s\\n' {} >>{file}", inside(root))));
            continue;
        };
        for (path, text) in &build.files {
            lines.push(format!("[ -e {0} ] || printf %s {1} >{0}", inside(path), quote(text)));
        }
        let tools = lock.build_tools.get(dir).map_or(&[][..], Vec::as_slice);
        let isolation = if build.sees_wants { "PIP_NO_BUILD_ISOLATION=0; export PIP_NO_BUILD_ISOLATION; " } else { "" };
        lines.push(format!("({isolation}{})", pip_with(tools, &build.variables, &format!("-e {}", inside(dir)))));
    }
    // pip compiles the rest. A checkout may hold files that are not meant to compile.
    lines.extend(lock.setup.precompiled.then(|| format!("python -E -S -m compileall -q {TESTBED} || true")));
    lines
}

fn run(script: &str, arguments: impl IntoIterator<Item = String>) -> String {
    let arguments: String = arguments.into_iter().map(|argument| format!(", \\\n    {}", json!(argument))).collect();
    format!("RUN [\"sh\", \"-c\", {}, \"sh\"{arguments}]", json!(script))
}

fn variable(name: &str, value: &str) -> Result<String> {
    if !is_variable(name) || value.contains(char::is_control) {
        let cause = format!("a Dockerfile cannot hold the variable {name:?} or its value");
        return Err(Error::input(cause, "use `--format image`"));
    }
    Ok(format!("ENV {name}=\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$")))
}
