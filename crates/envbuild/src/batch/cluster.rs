//! The job descriptions that Slurm and Kubernetes take.
//!
//! They schedule and restart; a restarted worker resumes its own shard. To them, a worker that finishes with rows
//! that are not ready (exit 1) has succeeded.

use std::path::{Component, Path};

use envbuild_model::{Error, Result, key_of};
use serde_json::{Value, json};

/// Where a pod sees the volume that all share.
const SHARED: &str = "/data";
const RESTARTS: u32 = 5;
const POD_USER: u32 = 1000;

pub struct Workers<'a> {
    pub shards: u32,
    pub cores: u16,
    pub dir: &'a str,
    /// What follows `envbuild`, less `--shard` and `--out`.
    pub arguments: Vec<String>,
}

impl Workers<'_> {
    /// A script for `sbatch`. Nothing that a user gave stands in a comment or a directive.
    pub fn slurm(&self, program: &str, folder: &str) -> String {
        let Self { shards, cores, .. } = self;
        let arguments: Vec<String> = self.arguments.iter().map(|argument| quoted(argument)).collect();
        let (program, folder, dir, arguments) =
            (quoted(program), quoted(folder), quoted(self.dir), arguments.join(" "));
        format!(
            r#"#!/bin/sh
#SBATCH --job-name=envbuild
#SBATCH --array=1-{shards}
#SBATCH --cpus-per-task={cores}
#SBATCH --requeue
#SBATCH --open-mode=append
set -eu
cd {folder}
{program} {arguments} \
    --shard "$SLURM_ARRAY_TASK_ID/{shards}" --out {dir}/"shard-$SLURM_ARRAY_TASK_ID.jsonl" || exit $(($? == 1 ? 0 : $?))
"#
        )
    }

    /// An Indexed Job, whose pods run the sandbox in a user namespace of their own. It is named after its output,
    /// so a cluster never runs two at once.
    pub fn kubernetes(&self, image: &str, claim: &str, rows: &str) -> Result<Value> {
        let is_shared =
            |path: &Path| path.starts_with(SHARED) && !path.components().any(|it| it == Component::ParentDir);
        if let Some(path) = [rows, self.dir].into_iter().find(|path| !is_shared(Path::new(path))) {
            return Err(Error::input(
                format!("a pod cannot see {path}"),
                format!("give a path in the claim, under {SHARED}"),
            ));
        }
        let script = format!(
            r#"dir=$1; shift; shard=$((JOB_COMPLETION_INDEX + 1))
envbuild "$@" --shard "$shard/{}" --out "$dir/shard-$shard.jsonl" || exit $(($? == 1 ? 0 : $?))"#,
            self.shards
        );
        let words = ["sh", "-c", &script, "sh", self.dir].into_iter().chain(self.arguments.iter().map(String::as_str));
        // Kubernetes expands `$(NAME)` in a command, and reads `$$` as `$`.
        let command: Vec<String> = words.map(|word| word.replace('$', "$$")).collect();
        let variables = [("ENVBUILD_BACKEND", "sandbox"), ("ENVBUILD_STORE", "/scratch/store"), ("HOME", "/scratch")];
        let container = json!({
            "name": "envbuild",
            "image": image,
            "command": command,
            "workingDir": SHARED,
            "env": variables.map(|(name, value)| json!({"name": name, "value": value})),
            "resources": {"requests": {"cpu": self.cores.to_string()}},
            "securityContext": {
                "procMount": "Unmasked",
                "seccompProfile": {"type": "Unconfined"},
                "appArmorProfile": {"type": "Unconfined"},
            },
            "volumeMounts": [{"name": "shared", "mountPath": SHARED}, {"name": "own", "mountPath": "/scratch"}],
        });
        Ok(json!({
            "apiVersion": "batch/v1",
            "kind": "Job",
            "metadata": {"name": format!("envbuild-{:.12}", key_of(&(claim, self.dir)))},
            "spec": {
                "completionMode": "Indexed",
                "completions": self.shards,
                "parallelism": self.shards,
                "backoffLimitPerIndex": RESTARTS,
                // Two pods of one index would contend for one output.
                "podReplacementPolicy": "Failed",
                "template": {"spec": {
                    "restartPolicy": "Never",
                    "automountServiceAccountToken": false,
                    "hostUsers": false,
                    "securityContext": {"runAsUser": POD_USER, "runAsGroup": POD_USER, "fsGroup": POD_USER},
                    "containers": [container],
                    "volumes": [
                        {"name": "shared", "persistentVolumeClaim": {"claimName": claim}},
                        {"name": "own", "emptyDir": {}},
                    ],
                }},
            },
        }))
    }
}

/// One word of a shell. No path or argument of a process can hold the NUL that cannot be quoted.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
