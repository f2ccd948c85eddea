use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use envbuild_checkout::{Access, Repo};
use envbuild_model::Fault;

use crate::fixture::World;

#[test]
fn a_local_clone_is_found_in_every_form_without_a_store() {
    let world = World::new();
    let source = world.init("o/n");
    let commit = source.commit(&[("src/a", "")]);
    source.run("clone -q --bare . ../bare");
    source.run("worktree add -q --detach ../linked");
    let path = |rest: &str| format!("{}/o/{rest}", world.dir.path().display());
    for what in [path("n"), path("n/src"), path("n/.git"), path("bare"), path("linked"), "o/bare".to_owned()] {
        assert_eq!(Repo::open(&what, &world.access).unwrap().resolve("HEAD"), Ok(commit));
    }
    assert!(!world.access.store.exists());
    assert_eq!(world.testbed(&world.checkout(&path("linked"), commit).unwrap()).read("src/a"), "");
}

#[test]
fn a_git_folder_under_another_name_is_found_again_by_its_label() {
    let world = World::new();
    let source = world.init("o/n");
    let commit = source.commit(&[("a", "")]);
    let moved = world.dir.path().join("moved");
    std::fs::rename(source.path.join(".git"), &moved).unwrap();
    let repo = Repo::open(moved.to_str().unwrap(), &world.access).unwrap();
    assert_eq!(Repo::open(repo.label(), &world.access).unwrap().resolve("HEAD"), Ok(commit));
}

#[test]
fn bad_input_names_its_cause() {
    let world = World::new();
    world.init("o/n").commit(&[]);
    let plain = world.folder("plain");
    for (what, revision, cause) in [
        ("./no/such/path", "HEAD", "no such path"),
        (plain.path.to_str().unwrap(), "HEAD", "not in a git repository"),
        (&plain.url(), "HEAD", "cannot fetch"),
        ("o/absent", "HEAD", "the mirror has no"),
        ("o/n", "--help", "has no commit `--help`"),
        ("o/n", "HEAD^{tree}", "has no commit"),
        ("o/n", "a\0b", "has no commit"),
    ] {
        let error = Repo::open(what, &world.access).and_then(|repo| repo.resolve(revision)).unwrap_err();
        assert!(error.fault == Fault::Input && error.cause.contains(cause), "{error}");
    }
}

#[test]
fn a_clone_is_fetched_only_for_what_is_missing_or_can_move() {
    let world = World::new();
    let source = world.init("o/n");
    let first = source.commit(&[("a", "1")]);
    source.run("tag v1");
    let offline = Access { offline: true, ..world.access.clone() };
    let resolve = |access, revision: &str| Repo::open(&source.url(), access)?.resolve(revision);
    assert!(resolve(&offline, "HEAD").unwrap_err().cause.contains("has no clone"));
    assert_eq!(resolve(&world.access, "HEAD"), Ok(first));
    let second = source.commit(&[("a", "2")]);
    for fixed in ["v1", &first.to_string()[..8]] {
        assert_eq!([resolve(&world.access, fixed), resolve(&offline, "main")], [Ok(first), Ok(first)]);
    }
    assert_eq!(resolve(&world.access, "main"), Ok(second));
    source.run("checkout -q --detach");
    let proposed = source.commit(&[("a", "3")]);
    source.run("update-ref refs/pull/1/head HEAD");
    source.run("checkout -q main");
    assert_eq!(resolve(&world.access, &proposed.to_string()), Ok(proposed));
}

/// Serves a folder as git's dumb protocol wants it, and returns the port.
fn serve(root: PathBuf) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let body =
                head.first().and_then(|line| std::fs::read(root.join(&line.split([' ', '?']).nth(1)?[1..])).ok());
            let (status, body) = body.map_or((404, Vec::new()), |body| (200, body));
            let _ =
                write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n", body.len());
            let _ = stream.write_all(&body);
        }
    });
    port
}

#[test]
fn credentials_reach_no_label_error_or_file() {
    let world = World::new();
    let source = world.init("o/n");
    let commit = source.commit(&[("a", "")]);
    source.run("update-server-info");
    let port = serve(source.path.clone());
    let repo = Repo::open(&format!("http://me:secret@127.0.0.1:{port}/.git"), &world.access).unwrap();
    assert_eq!((repo.label(), repo.resolve("main")), (format!("http://127.0.0.1:{port}/.git").as_str(), Ok(commit)));
    let error = Repo::open(&format!("http://me:secret@127.0.0.1:{port}/absent"), &world.access).err().unwrap();
    assert!(error.fault == Fault::Input && !error.to_string().contains("secret"), "{error}");
    for entry in walkdir::WalkDir::new(&world.access.store) {
        let bytes = std::fs::read(entry.unwrap().path()).unwrap_or_default();
        assert!(!bytes.windows(6).any(|window| window == b"secret"));
    }
}
