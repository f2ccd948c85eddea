use envbuild_model::Fault;
use git2::{Oid, Repository, Signature, Time};

use super::*;

const FILE: i32 = 0o100644;
const LINK: i32 = 0o120000;

fn repository() -> (tempfile::TempDir, Repository) {
    let dir = tempfile::tempdir().unwrap();
    let repo = Repository::init_bare(dir.path()).unwrap();
    (dir, repo)
}

fn commit(repo: &Repository, parent: Option<Oid>, seconds: i64, files: &[(&str, &str, i32)]) -> Oid {
    let mut builder = repo.treebuilder(None).unwrap();
    for (name, text, mode) in files {
        builder.insert(name, repo.blob(text.as_bytes()).unwrap(), *mode).unwrap();
    }
    let tree = repo.find_tree(builder.write().unwrap()).unwrap();
    let author = Signature::new("A", "a@example.org", &Time::new(seconds, 120)).unwrap();
    let parent = parent.map(|id| repo.find_commit(id).unwrap());
    repo.commit(None, &author, &author, "change", &tree, &Vec::from_iter(&parent)).unwrap()
}

#[test]
fn only_the_commit_and_its_ancestors_count() {
    let (_dir, repo) = repository();
    let files = |needs| [("a.py", "", FILE), ("list", needs, FILE), ("requirements.txt", "list", LINK)];
    let first = commit(&repo, None, 100, &files("old"));
    let second = commit(&repo, Some(first), 200, &files("six"));
    let third = commit(&repo, Some(second), 300, &files("new"));
    for (name, id) in [("v1.9", first), ("v1.10", first), ("nightly", second), ("v2.0", third)] {
        repo.reference(&format!("refs/tags/{name}"), id, false, "").unwrap();
    }
    let found = crate::read(&repo, second).unwrap();
    assert_eq!((found.tag.as_deref(), found.committed_at.timestamp()), (Some("v1.10"), 200));
    assert!(format!("{:?}", found.requirement_files["requirements.txt"]).contains("six"));
}

#[test]
fn many_files_are_scanned_on_several_threads() {
    let (_dir, repo) = repository();
    let sources: Vec<_> = (0..150).map(|n| (format!("test_{n}.py"), format!("import m{n}"))).collect();
    let files: Vec<_> = sources.iter().map(|(name, text)| (name.as_str(), text.as_str(), FILE)).collect();
    let found = crate::read(&repo, commit(&repo, None, 1, &files)).unwrap();
    assert_eq!(found.code.imports.len(), 150);
    assert_eq!(places(&found.code.imports)[0], "test_0.py:1");
}

#[test]
fn no_python_and_missing_blobs_are_bad_input() {
    let (dir, repo) = repository();
    let error = crate::read(&repo, commit(&repo, None, 1, &[("main.c", "", FILE)])).unwrap_err();
    assert!(error.fault == Fault::Input && error.cause.contains("no Python"));

    let id = commit(&repo, None, 1, &[("setup.py", "setup()", FILE)]);
    let blob = repo.blob(b"setup()").unwrap().to_string();
    std::fs::remove_file(dir.path().join("objects").join(&blob[..2]).join(&blob[2..])).unwrap();
    let error = crate::read(&repo, id).unwrap_err();
    assert!(error.fault == Fault::Input && error.cause.contains("setup.py"));
}
