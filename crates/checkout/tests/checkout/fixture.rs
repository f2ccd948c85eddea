use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use envbuild_checkout::{Access, Checkout, Oid, Repo};
use envbuild_model::Result;
use envbuild_store::Store;
use tempfile::TempDir;

pub const DAY: i64 = 86_400;
pub const START: i64 = 1_500_000_000;

/// A store, and a mirror in which GitHub's `owner/name` is a local folder.
pub struct World {
    pub dir: TempDir,
    pub access: Access,
    days: Rc<Cell<i64>>,
}

/// A folder in which git runs. Each commit is a day after the last.
pub struct Git {
    pub path: PathBuf,
    days: Rc<Cell<i64>>,
}

impl World {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mirror = Some(format!("{}/{{owner}}/{{name}}", dir.path().display()));
        let access = Access { store: dir.path().join("store"), mirror, offline: false, expected: Default::default() };
        Self { access, dir, days: Rc::default() }
    }

    pub fn folder(&self, name: &str) -> Git {
        let path = self.dir.path().join(name);
        fs::create_dir_all(&path).unwrap();
        Git { path, days: Rc::clone(&self.days) }
    }

    pub fn init(&self, slug: &str) -> Git {
        let git = self.folder(slug);
        git.run("init -q -b main");
        git
    }

    pub fn checkout(&self, what: &str, commit: Oid) -> Result<Checkout> {
        Repo::open(what, &self.access)?.checkout(&Store::open(&self.access.store)?, commit)
    }

    /// What an overlay of the checkout's layers shows.
    pub fn testbed(&self, checkout: &Checkout) -> Git {
        let path = tempfile::tempdir_in(self.dir.path()).unwrap().keep();
        checkout.link_into(&path).unwrap();
        Git { path, days: Rc::default() }
    }
}

impl Git {
    pub fn run(&self, arguments: &str) -> String {
        let date = format!("{} +0000", START + self.days.get() * DAY);
        let mut git = Command::new("git");
        git.current_dir(&self.path).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        git.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_AUTHOR_DATE", &date), ("GIT_COMMITTER_DATE", &date)]);
        git.args(["-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "safe.directory=*"]);
        let output = git.arg("--no-optional-locks").args(arguments.split(' ')).output().unwrap();
        assert!(output.status.success(), "git {arguments}: {output:?}");
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// Replaces each path: `-` removes it, `->target` makes a link, and anything else is a file's text.
    pub fn commit(&self, files: &[(&str, &str)]) -> Oid {
        for (name, text) in files {
            let path = self.path.join(name);
            // The outermost comes first, so that nothing is removed by way of a link.
            let inside: Vec<_> = path.ancestors().take_while(|above| *above != self.path).collect();
            let stale = inside.into_iter().rfind(|above| *above == path || above.is_file() || above.is_symlink());
            let _ = stale.map(envbuild_store::remove_tree);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match text.strip_prefix("->") {
                Some(target) => std::os::unix::fs::symlink(target, path).unwrap(),
                None if *text == "-" => {}
                None => fs::write(path, text).unwrap(),
            }
        }
        self.run("add -A");
        self.commit_index()
    }

    pub fn commit_index(&self) -> Oid {
        self.days.set(self.days.get() + 1);
        self.run("commit -q --allow-empty -m change");
        self.run("rev-parse HEAD").parse().unwrap()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path.join(name)).unwrap()
    }

    pub fn url(&self) -> String {
        format!("file://{}", self.path.display())
    }
}

/// Every path under `root`, with each link's target, each file's mode and content and, outside `.git`, its time.
pub fn listing(root: &Path) -> Vec<String> {
    let describe = |entry: walkdir::DirEntry| {
        let path = entry.path();
        let file = entry
            .file_type()
            .is_file()
            .then(|| (path.metadata().unwrap().permissions(), envbuild_model::sha256(fs::read(path).unwrap())));
        let time = entry.file_type().is_file() && !path.iter().any(|part| part == ".git");
        let time = time.then(|| path.metadata().unwrap().modified().unwrap());
        format!("{:?} {file:?} {time:?} {:?}", path.strip_prefix(root).unwrap(), path.read_link().ok())
    };
    walkdir::WalkDir::new(root).sort_by_file_name().into_iter().map(|entry| describe(entry.unwrap())).collect()
}
