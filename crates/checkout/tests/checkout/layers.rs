use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use envbuild_checkout::{Access, Oid, Repo};
use envbuild_model::Fault;
use envbuild_store::Store;

use crate::fixture::{World, listing};

#[test]
fn the_order_of_builds_does_not_show() {
    let world = World::new();
    let source = world.init("o/n");
    let outside = world.folder("outside");
    fs::write(outside.path.join("kept"), "outside").unwrap();
    let link = format!("->{}", outside.path.display());
    let steps: [&[(&str, &str)]; 5] = [
        &[("same", "1"), ("twin", "1"), ("a", "file"), ("b/c/d", "deep"), ("b.txt", ""), ("e", &link), ("f/g", "")],
        &[("a/x", "now a folder"), ("b", "now a file"), ("e/kept", "was a link")],
        &[("a", "->b"), ("b", "-"), ("f", "-"), ("odd \"é\n", "")],
        &[("b/c/e", "back"), ("twin", "2")],
        &[],
    ];
    let mut commits = steps.map(|files| source.commit(files)).to_vec();
    source.run("update-index --chmod=+x twin");
    commits.push(source.commit_index());
    let show = |order: &[Oid], store: &str| {
        let access = Access { store: world.dir.path().join(store), ..world.access.clone() };
        let repo = Repo::open("o/n", &access).unwrap();
        let one = |(place, commit): (usize, &Oid)| {
            let files = repo.files(*commit).unwrap();
            let checkout = repo.checkout(&Store::open(&access.store).unwrap(), *commit).unwrap();
            assert_eq!(checkout.layers.len(), if place == 0 { 2 } else { 3 });
            assert_eq!(repo.files(*commit).unwrap(), files);
            let testbed = world.testbed(&checkout);
            // Unlike `status`, `diff-files` reports a file whose time differs from the index's.
            assert_eq!([testbed.run("status --porcelain"), testbed.run("diff-files -- same twin")], ["", ""]);
            (*commit, listing(&testbed.path))
        };
        order.iter().enumerate().map(one).collect::<std::collections::BTreeMap<_, _>>()
    };
    let forwards = show(&commits, "forwards");
    commits.reverse();
    assert_eq!(forwards, show(&commits, "backwards"));
    assert_eq!(outside.read("kept"), "outside");
}

#[test]
fn the_history_of_expected_commits_is_packed_once_in_any_order() {
    let world = World::new();
    let source = world.init("o/n");
    let mut commits = vec![source.commit(&[("a", "")])];
    let git = Repo::open("o/n", &world.access).unwrap().git().unwrap();
    // Only commits whose hash starts with one zero byte end a large pack, so the history is made of those.
    while commits.len() < 12 {
        let parent = git.find_commit(*commits.last().unwrap()).unwrap();
        let (author, tree) = (parent.author(), parent.tree().unwrap());
        let text = |n: u32| git.commit_create_buffer(&author, &author, &n.to_string(), &tree, &[&parent]).unwrap();
        let hash = |text: &git2::Buf| Oid::hash_object(git2::ObjectType::Commit, text).unwrap();
        let found = (0..).map(text).find(|text| matches!(hash(text).as_bytes(), [0, 16..=255, ..])).unwrap();
        commits.push(git.odb().unwrap().write(git2::ObjectType::Commit, &found).unwrap());
    }
    let newest_first = [11, 7, 3];
    let packed_objects = |store: &str, expected: &[usize]| -> u32 {
        let expected = Arc::new(expected.iter().map(|place| commits[*place]).collect());
        let access = Access { store: world.dir.path().join(store), expected, ..world.access.clone() };
        let (repo, store) = (Repo::open("o/n", &access).unwrap(), Store::open(&access.store).unwrap());
        for place in newest_first {
            let testbed = world.testbed(&repo.checkout(&store, commits[place]).unwrap());
            let held = testbed.run("cat-file --batch-all-objects --batch-check=%(objecttype)");
            assert_eq!(held.matches("commit").count(), place + 1);
        }
        let files = walkdir::WalkDir::new(store.root().join("layers/history")).into_iter().flatten();
        let packs = files.filter(|file| file.path().extension().is_some_and(|end| end == "pack"));
        packs.map(|pack| u32::from_be_bytes(fs::read(pack.path()).unwrap()[8..12].try_into().unwrap())).sum()
    };
    assert_eq!(packed_objects("told", &newest_first), 12 + 2, "the commits, their tree and its file");
    assert_eq!(packed_objects("untold", &[]), 14 + 10 + 6);
}

#[test]
fn a_file_is_stored_once_and_pruned_when_unused() {
    let world = World::new();
    let source = world.init("o/n");
    let first = source.commit(&[("kept", "1234"), ("twin", "1234")]);
    let names: Vec<String> = (0..40).map(|n| n.to_string()).collect();
    let second = source.commit(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
    let [first, second] = [first, second].map(|commit| world.checkout("o/n", commit).unwrap().layers);
    let inode = |layers: &[envbuild_store::Layer], name| layers[1].path().join(name).metadata().unwrap().ino();
    assert_eq!(second.len(), 2, "a large change makes a full tree");
    assert_eq!(inode(&first, "kept"), inode(&second, "kept"));
    assert_ne!(inode(&first, "kept"), inode(&first, "twin"));
}

#[test]
fn a_tree_with_an_unsafe_name_is_refused() {
    let world = World::new();
    let source = world.init("o/n");
    source.commit(&[("config", "")]);
    let inner: Oid = source.run("rev-parse HEAD^{tree}").parse().unwrap();
    let git = Repo::open("o/n", &world.access).unwrap().git().unwrap();
    for name in ["..", ".GIT", "a/b"] {
        let raw = [format!("40000 {name}\0").as_bytes(), inner.as_bytes()].concat();
        let tree = git.odb().unwrap().write(git2::ObjectType::Tree, &raw).unwrap();
        let commit = source.run(&format!("commit-tree -m odd {tree}")).parse().unwrap();
        let error = world.checkout("o/n", commit).unwrap_err();
        assert!(error.fault == Fault::Input && error.cause.contains("unsafe path"), "{error}");
    }
}

#[test]
fn line_endings_are_those_that_git_checks_out() {
    let world = World::new();
    let source = world.init("o/n");
    let rules = "*.bat eol=crlf\n*.auto text=auto eol=crlf\nraw.bat binary\n";
    let files = [
        ("a.bat", "1\n2\r\n"),
        ("raw.bat", "1\n"),
        ("b.auto", "1\n"),
        ("mixed.auto", "1\r\n2\n"),
        ("nul.auto", "\0\n"),
        ("deep/c.bat", "1\n"),
        ("lf/d.bat", "1\n"),
        ("lf/.gitattributes", "* eol=lf\n"),
    ];
    let steps = [&files[..], &[(".gitattributes", rules)], &[("deep/e.auto", "2\n")]];
    for (step, commit) in steps.map(|files| source.commit(files)).into_iter().enumerate() {
        let testbed = world.testbed(&world.checkout("o/n", commit).unwrap());
        assert_eq!(testbed.read("deep/c.bat"), if step == 0 { "1\n" } else { "1\r\n" });
        let by_git = world.dir.path().join(format!("by-git-{step}"));
        testbed.run(&format!("checkout-index --all --prefix={}/", by_git.display()));
        for name in testbed.run("ls-files").lines() {
            assert_eq!(testbed.read(name), fs::read_to_string(by_git.join(name)).unwrap(), "{name} at step {step}");
        }
    }
}
