//! Running the `git` program, and setting libgit2 up.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Once;

use envbuild_model::text::{decode, tail};
use envbuild_model::{Error, Result};
use git2::{Repository, RepositoryOpenFlags, opts};

use crate::address::redact;

/// Variables by which a caller, such as a hook, would point git at another repository.
const LOCATIONS: [&str; 10] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_GRAFT_FILE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// `git` on one bare repository of ours, with no hooks, prompts or background work.
pub fn command(git_dir: &Path) -> Command {
    let mut git = Command::new("git");
    for name in LOCATIONS {
        git.env_remove(name);
    }
    git.envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never")]);
    git.envs([("SSH_ASKPASS", "false"), ("SSH_ASKPASS_REQUIRE", "force")]);
    git.args(["-c", "core.hooksPath=/dev/null", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
    git.arg("--git-dir").arg(git_dir);
    git
}

/// The inner error is git's own complaint, without credentials.
pub fn run(git: &mut Command, input: &str) -> Result<Result<(), String>> {
    let finished =
        git.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().and_then(|mut git| {
            // If git stops reading, its own message says why.
            let _ = git.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
            git.wait_with_output()
        });
    let output = finished.map_err(|error| Error::infrastructure(format!("cannot run git: {error}"), "install git"))?;
    Ok(if output.status.success() { Ok(()) } else { Err(redact(&tail(&decode(&output.stderr), 10))) })
}

/// Opens the repository at `path` or, with `search`, the one around it.
pub fn open(path: &Path, search: bool) -> Result<Repository, git2::Error> {
    static SET_UP: Once = Once::new();
    // SAFETY: these set globals of libgit2, once, before this crate opens any repository.
    SET_UP.call_once(|| unsafe {
        // Ownership guards against a stranger's configuration, which libgit2 never runs.
        let _ = opts::set_verify_owner_validation(false);
        let _ = opts::set_extensions(&["partialclone"]);
        let _ = opts::set_cache_max_size(32 << 20);
        let _ = opts::set_mwindow_size(8 << 20);
        let _ = opts::set_mwindow_mapped_limit(128 << 20);
    });
    let flags = if search { RepositoryOpenFlags::empty() } else { RepositoryOpenFlags::NO_SEARCH };
    Repository::open_ext(path, flags, None::<&Path>)
}
