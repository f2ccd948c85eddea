use std::collections::BTreeSet;
use std::fs;

use envbuild_checkout::Repo;
use envbuild_model::Fault;
use envbuild_store::{Store, parallel};

use crate::fixture::{Git, World, listing};

fn assert_holds_only_its_past(testbed: &Git) {
    let ids = |text: String| text.lines().map(|line| line[..40].to_owned()).collect::<BTreeSet<_>>();
    let stored = ids(testbed.run("cat-file --batch-all-objects --batch-check"));
    assert_eq!(stored, ids(testbed.run("rev-list --objects HEAD --tags")));
    assert_eq!(testbed.run("rev-list --all --not HEAD"), "");
    assert_eq!(testbed.run("fsck --strict --no-progress"), "");
}

#[test]
fn the_past_is_whole_and_the_future_absent() {
    let world = World::new();
    let source = world.init("o/n");
    let text = "a line that makes the next version a delta of this one\n".repeat(20);
    let root = source.commit(&[("a", &text)]);
    source.run("tag -a v1 -m one");
    source.run("tag light");
    source.run("tag -a nested -m tag v1");
    source.run("checkout -q -b side");
    source.commit(&[("b", "merged")]);
    source.run("tag merged");
    source.run("checkout -q -b unmerged");
    source.commit(&[("c", "older than the commit, but no ancestor")]);
    source.run("tag -a older -m older");
    source.run("checkout -q main");
    for _ in 0..60 {
        source.commit_index();
    }
    source.run("merge -q -m merge side");
    let commit = source.commit(&[("a", &format!("{text}now"))]);
    source.commit(&[("a", &format!("{text}now and later"))]);
    source.run("tag -a v2 -m two");
    for step in ["tag -d absent", "gc -q"] {
        source.run("tag -f absent");
        source.run(step);
        let checkout = world.checkout("o/n", commit).unwrap();
        let testbed = world.testbed(&checkout);
        assert_holds_only_its_past(&testbed);
        assert!(testbed.path.join(".git/objects/pack").read_dir().unwrap().count() > 4, "the history is not chained");
        assert_eq!(testbed.run("tag"), "light\nmerged\nnested\nv1");
        assert_eq!(testbed.run("describe --dirty --match v*"), source.run(&format!("describe --match v* {commit}")));
        assert_eq!(testbed.run("status --porcelain --branch"), "## HEAD (no branch)");
        assert_eq!([testbed.run("remote"), testbed.run("reflog")], ["", ""]);
    }
    let repo = Repo::open("o/n", &world.access).unwrap();
    assert_eq!([repo.identity(commit), repo.identity(commit)], [Ok(root.to_string()), Ok(root.to_string())]);
}

#[test]
fn a_large_pack_begins_where_another_ends_whoever_builds_at_once() {
    let world = World::new();
    let source = world.init("o/n");
    source.commit(&[("a", "text")]);
    let commits = std::iter::repeat_with(|| source.commit_index());
    let checkpoints: Vec<_> = commits.filter(|commit| commit.as_bytes()[0] == 0).take(4).collect();
    let (repo, store) = (Repo::open("o/n", &world.access).unwrap(), Store::open(&world.access.store).unwrap());
    let packs = |checkout| {
        let testbed = world.testbed(&checkout);
        assert_holds_only_its_past(&testbed);
        let files = testbed.path.join(".git/objects/pack").read_dir().unwrap();
        files.map(|file| file.unwrap().file_name()).collect::<BTreeSet<_>>()
    };
    let first = packs(repo.checkout(&store, checkpoints[0]).unwrap());
    let later: Vec<_> = checkpoints[1..].iter().rev().cycle().take(6).collect();
    for checkout in parallel::map_on(6, &later, |commit| repo.checkout(&store, **commit)).unwrap() {
        assert!(packs(checkout).is_superset(&first));
    }
}

#[test]
fn a_shallow_clone_works_and_does_not_shorten_a_full_one() {
    let world = World::new();
    let source = world.init("o/n");
    let [first, _, last] = ["1", "2", "3"].map(|text| source.commit(&[("a", text)]));
    world.folder("o/shallow").run(&format!("clone -q --depth 2 {} .", source.url()));
    for (what, length, notes) in [("o/shallow", "2", 1), ("o/n", "3", 0)] {
        let checkout = world.checkout(what, last).unwrap();
        let testbed = world.testbed(&checkout);
        assert_holds_only_its_past(&testbed);
        assert_eq!((testbed.run("rev-list --count HEAD").as_str(), checkout.notes.len()), (length, notes));
    }
    let error = Repo::open("o/shallow", &world.access).unwrap().resolve(&first.to_string()).unwrap_err();
    assert!(error.fault == Fault::Input && error.to_string().contains("--unshallow"), "{error}");
}

#[test]
fn a_partial_clone_names_the_files_that_it_lacks() {
    let world = World::new();
    let source = world.init("o/n");
    let with_large = source.commit(&[("data/large.bin", &"x".repeat(5000)), ("a", "1")]);
    let without = source.commit(&[("data", "-")]);
    source.run("config uploadpack.allowFilter true");
    let partial = world.folder("o/partial");
    partial.run(&format!("clone -q --bare --filter=blob:limit=1k {} .", source.url()));
    let before = listing(&partial.path);
    let error = world.checkout("o/partial", with_large).unwrap_err();
    assert!(error.fault == Fault::Input && error.cause.ends_with("content of data/large.bin"), "{error}");
    assert_eq!(world.testbed(&world.checkout("o/partial", without).unwrap()).run("log --format=%s"), "change\nchange");
    assert_eq!(listing(&partial.path), before);
}

#[test]
fn the_clone_s_configuration_has_no_say() {
    let world = World::new();
    let source = world.init("o/n");
    let commit = source.commit(&[(".gitattributes", "* filter=upper\n"), ("a", "text")]);
    let program = format!("touch {}/ran", world.dir.path().display());
    let settings = format!("[filter \"upper\"]\nsmudge={program}\n[core]\nfsmonitor={program}\n[pack]\nthreads=no\n");
    fs::write(source.path.join(".git/config"), source.read(".git/config") + &settings).unwrap();
    // As root, this also makes it somebody else's clone.
    envbuild_store::Owner::current().adopt(&source.path).unwrap();
    let before = listing(&source.path);
    assert_eq!(world.testbed(&world.checkout("o/n", commit).unwrap()).read("a"), "text");
    assert!(!world.dir.path().join("ran").exists());
    assert_eq!(listing(&source.path), before);
}
