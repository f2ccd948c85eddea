//! Bare clones in the store. They remember no address, so no credentials are kept.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use envbuild_model::{Context, Error, Result, key_of};
use envbuild_store::Store;

use crate::address::redact;
use crate::{Access, git};

const CONFIG: &str = "[core]\n\trepositoryformatversion = 0\n\tbare = true\n";
/// What git and its servers say when the address, not the network, is at fault.
const REFUSALS: [&str; 6] =
    ["not found", "not appear to be", "not exist", "could not read username", "authentication failed", "denied"];

#[derive(Clone)]
pub struct Mirror {
    url: String,
    store: Store,
    key: String,
    pub git_dir: PathBuf,
    up_to_date: Arc<AtomicBool>,
}

impl Mirror {
    /// The store's clone of `url`, which is made if there is none.
    pub fn open(url: &str, access: &Access) -> Result<Self> {
        let store = Store::open(&access.store)?;
        let key = key_of(&redact(url).trim_end_matches('/').trim_end_matches(".git"));
        let git_dir = store.area("clones")?.join(&key);
        let mirror = Self { url: url.to_owned(), store, key, git_dir, up_to_date: Arc::default() };
        if !mirror.git_dir.exists() {
            if access.offline {
                let cause = format!("the store has no clone of {}, and this command uses no network", redact(url));
                return Err(Error::infrastructure(cause, "give the path of a clone, or build it once online"));
            }
            mirror.create()?;
        }
        Ok(mirror)
    }

    fn create(&self) -> Result<()> {
        let _cloning = self.store.hold(&format!("clone-{}", self.key))?;
        if self.git_dir.exists() {
            return Ok(());
        }
        let scratch = self.store.scratch()?;
        let draft = scratch.path().join("clone");
        let mut clone = self.command();
        clone.args(["clone", "--bare", "--quiet", "--template=", "--", &self.url]).arg(&draft);
        clone.env("GIT_DEFAULT_REF_FORMAT", "files");
        git::run(&mut clone, "")?.map_err(|why| self.failure(&why))?;
        self.up_to_date.store(true, Ordering::Relaxed);
        // git forces only its packs to the disk.
        let settle = |name: &&str| fs::File::open(draft.join(name)).map_or(Ok(()), |file| file.sync_data());
        fs::write(draft.join("config"), CONFIG)
            .and_then(|()| ["config", "HEAD", "packed-refs"].iter().try_for_each(settle))
            .and_then(|()| fs::rename(&draft, &self.git_dir))
            .doing(|| format!("keep the clone of {}", redact(&self.url)))
    }

    /// Brings branches and tags up to date, once.
    pub fn update(&self) -> Result<()> {
        if !self.up_to_date.load(Ordering::Relaxed) {
            self.fetch(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])??;
            self.up_to_date.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Asks for a commit or a ref that no branch holds, such as a pull request's. The server may refuse.
    pub fn ask_for(&self, name: &str) -> Result<()> {
        let kept = if name.starts_with("refs/") { name.to_owned() } else { format!("refs/kept/{name}") };
        self.fetch(&[&format!("+{name}:{kept}")]).map(drop)
    }

    fn fetch(&self, refspecs: &[&str]) -> Result<Result<()>> {
        let _fetching = self.store.hold(&format!("clone-{}", self.key))?;
        // Only the holder writes here, so any lock is that of a git that was killed.
        let files = walkdir::WalkDir::new(&self.git_dir).into_iter().flatten().map(walkdir::DirEntry::into_path);
        for lock in files.filter(|file| file.extension().is_some_and(|extension| extension == "lock")) {
            let _ = fs::remove_file(lock);
        }
        let mut fetch = self.command();
        fetch.args(["fetch", "--quiet", "--prune", "--no-write-fetch-head", "--", &self.url]).args(refspecs);
        Ok(git::run(&mut fetch, "")?.map_err(|why| self.failure(&why)))
    }

    /// It keeps the user's own configuration, which has the credentials and proxies.
    fn command(&self) -> Command {
        let mut git = git::command(&self.git_dir);
        git.env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        git.args([
            "-c",
            "http.lowSpeedLimit=100",
            "-c",
            "http.lowSpeedTime=120",
            "-c",
            "core.fsync=committed,reference",
        ]);
        git
    }

    fn failure(&self, why: &str) -> Error {
        let cause = format!("cannot fetch {}: {why}", redact(&self.url));
        if REFUSALS.iter().any(|refusal| why.to_lowercase().contains(refusal)) {
            return Error::input(cause, "check the address, and that `git clone` can read it without a prompt");
        }
        Error::infrastructure(cause, "check the network, or give a local clone by its path or with `--mirror`")
    }
}
