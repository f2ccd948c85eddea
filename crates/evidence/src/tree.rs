//! The files of one commit, and the problems met while reading them.

use std::cell::RefCell;
use std::collections::BTreeSet;

use envbuild_model::{Cited, Context, Error, Result, Source, text};
use git2::{ErrorCode, Oid, Repository};
use rayon::prelude::*;

use crate::path;

/// A larger file is a warning and is not read.
const MAX_FILE_BYTES: usize = 16 << 20;
/// A few git trees that name each other many times can stand for any number of paths.
const MAX_ENTRIES: usize = 2_000_000;
const MAX_PATH_BYTES: usize = 4096;
const MAX_LINK_HOPS: usize = 8;
const MAX_PROBLEMS_PER_FILE: usize = 20;
/// Fewer files than this do not repay another handle on the repository.
const FILES_PER_THREAD: usize = 48;
const FETCH_HINT: &str = "use a full clone, or fetch what it lacks with `git fetch --refetch --no-filter`";

enum Content {
    File(Oid),
    Link(Oid),
    Inline(Vec<u8>),
}

type Problems = RefCell<BTreeSet<(Source, String)>>;

#[derive(Default)]
pub struct Tree {
    repo: Option<Repository>,
    paths: Vec<String>,
    /// In the order of `paths`.
    contents: Vec<Content>,
    submodules: Vec<String>,
    warnings: Problems,
    gaps: Problems,
    /// The first file whose blob the clone lacks.
    absent: RefCell<Option<String>>,
}

impl Tree {
    pub fn at(repo: &Repository, commit: Oid) -> Result<Self> {
        let doing = || format!("read the files of commit {commit}");
        let root = repo.find_commit(commit).given(doing, FETCH_HINT)?.tree_id();
        let (mut files, mut submodules, mut entries) = (Vec::new(), Vec::new(), 0);
        let mut pending = vec![(String::new(), root)];
        while let Some((dir, id)) = pending.pop() {
            let folder = repo.find_tree(id).given(doing, FETCH_HINT)?;
            entries += folder.len();
            if entries > MAX_ENTRIES || dir.len() > MAX_PATH_BYTES {
                return Err(Error::input(
                    format!("commit {commit} has over {MAX_ENTRIES} files, or a path of over {MAX_PATH_BYTES} bytes"),
                    "give a commit that git can check out",
                ));
            }
            for entry in &folder {
                let Ok(name) = entry.name() else { continue };
                let path = path::child(&dir, name);
                match entry.filemode() {
                    0o040000 => pending.push((path, entry.id())),
                    0o160000 => submodules.push(path),
                    0o120000 => files.push((path, Content::Link(entry.id()))),
                    _ => files.push((path, Content::File(entry.id()))),
                }
            }
        }
        submodules.sort();
        let repo = Repository::open_bare(repo.path()).doing(doing)?;
        Ok(Self { repo: Some(repo), submodules, ..Self::sorted(files) })
    }

    /// A tree of these paths and contents.
    pub fn of(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Self {
        Self::sorted(files.into_iter().map(|(path, bytes)| (path, Content::Inline(bytes))).collect())
    }

    fn sorted(mut files: Vec<(String, Content)>) -> Self {
        files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let (paths, contents) = files.into_iter().unzip();
        Self { paths, contents, ..Self::default() }
    }

    /// Every file, sorted.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// The files anywhere below `dir`, sorted.
    pub fn under(&self, dir: &str) -> &[String] {
        self.starting_with(&path::child(dir, ""))
    }

    /// The files whose paths start with this text, sorted.
    pub fn starting_with(&self, prefix: &str) -> &[String] {
        let rest = &self.paths[self.paths.partition_point(|path| path.as_str() < prefix)..];
        &rest[..rest.partition_point(|path| path.starts_with(prefix))]
    }

    pub fn submodules(&self) -> &[String] {
        &self.submodules
    }

    pub fn has(&self, path: &str) -> bool {
        self.content(path).is_some()
    }

    pub fn has_dir(&self, dir: &str) -> bool {
        !self.under(dir).is_empty()
    }

    fn content(&self, path: &str) -> Option<&Content> {
        Some(&self.contents[self.paths.binary_search_by(|known| known.as_str().cmp(path)).ok()?])
    }

    /// A file's text. Links are followed as long as they stay in the commit.
    pub fn text(&self, path: &str) -> Option<String> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINK_HOPS {
            let content = self.content(&path)?;
            let text = self.noting(&path, load(self.repo.as_ref(), content, text::decode))?;
            match content {
                Content::Link(_) => path = path::join(path::parent(&path), &text)?,
                _ => return Some(text),
            }
        }
        None
    }

    /// Reads many files on all cores. The results are in the order of `paths`; a link gives `None`.
    pub fn map_texts<T: Send>(&self, paths: &[&str], read: impl Fn(&str, &str) -> T + Sync) -> Vec<Option<T>> {
        let git_dir = self.repo.as_ref().map(Repository::path);
        let files: Vec<_> = paths.iter().map(|path| (*path, self.content(path))).collect();
        let one = |repo: Option<&Repository>, &(path, content): &(&str, Option<&Content>)| match content {
            None | Some(Content::Link(_)) => Ok(None),
            Some(content) => load(repo, content, |bytes| Some(read(path, &text::decode(bytes)))),
        };
        let results: Vec<_> = if files.len() < 2 * FILES_PER_THREAD {
            files.iter().map(|file| one(self.repo.as_ref(), file)).collect()
        } else {
            // libgit2 lets one thread at a time read through a handle.
            let open = || git_dir.and_then(|dir| Repository::open_bare(dir).ok());
            files
                .par_iter()
                .with_min_len(FILES_PER_THREAD)
                .map_init(open, |repo, file| one(repo.as_ref(), file))
                .collect()
        };
        paths.iter().zip(results).map(|(path, result)| self.noting(path, result).flatten()).collect()
    }

    fn noting<T>(&self, path: &str, loaded: Result<T, Unread>) -> Option<T> {
        match &loaded {
            Ok(_) => {}
            Err(Unread::Absent) => drop(self.absent.borrow_mut().get_or_insert_with(|| path.to_owned())),
            Err(Unread::Because(why)) => self.warn(Source::new(path, 1), format!("not read: {why}")),
        }
        loaded.ok()
    }

    /// Notes that a file could not be read whole.
    pub fn warn(&self, at: Source, message: String) {
        note(&self.warnings, at, &message);
    }

    /// Notes something that only running code could tell.
    pub fn gap(&self, at: Source, message: String) {
        note(&self.gaps, at, &message);
    }

    /// The warnings and the gaps, each in the order of files and lines.
    pub fn problems(&self) -> (Vec<Cited<String>>, Vec<Cited<String>>) {
        let list = |problems: &Problems| problems.borrow().iter().map(|(at, text)| at.cite(text.clone())).collect();
        (list(&self.warnings), list(&self.gaps))
    }

    /// Fails if a file was asked for that the clone lacks: the evidence would be wrong in silence.
    pub fn check_complete(&self) -> Result<()> {
        match self.absent.take() {
            Some(path) => {
                Err(Error::input(format!("the clone lacks the content of {path} at this commit"), FETCH_HINT))
            }
            None => Ok(()),
        }
    }
}

enum Unread {
    Absent,
    Because(String),
}

impl From<git2::Error> for Unread {
    fn from(error: git2::Error) -> Self {
        if error.code() == ErrorCode::NotFound { Self::Absent } else { Self::Because(error.message().to_owned()) }
    }
}

fn load<T>(repo: Option<&Repository>, content: &Content, read: impl FnOnce(&[u8]) -> T) -> Result<T, Unread> {
    let refuse = |size: usize| match size {
        0..=MAX_FILE_BYTES => Ok(()),
        _ => Err(Unread::Because(format!("it is over {} MiB", MAX_FILE_BYTES >> 20))),
    };
    match content {
        Content::Inline(bytes) => refuse(bytes.len()).map(|()| read(bytes)),
        Content::File(id) | Content::Link(id) => {
            let objects = repo.ok_or(Unread::Absent)?.odb()?;
            refuse(objects.read_header(*id)?.0)?;
            Ok(read(objects.read(*id)?.data()))
        }
    }
}

fn note(problems: &Problems, at: Source, message: &str) {
    let mut problems = problems.borrow_mut();
    let file_start = (Source::new(&at.file, 0), String::new());
    if problems.range(file_start..).take_while(|(known, _)| known.file == at.file).count() < MAX_PROBLEMS_PER_FILE {
        problems.insert((at, envbuild_model::text::without_credentials(message).chars().take(300).collect()));
    }
}
