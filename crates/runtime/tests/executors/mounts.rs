//! The three kinds of mount.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};

use envbuild_model::{Fault, TESTBED};
use envbuild_runtime::Mount;

use crate::rig::{Rig, eventually};

on_both!(
    an_overlay_keeps_changes_apart,
    a_users_folder_is_written_as_that_user,
    a_store_may_have_an_awkward_path,
    a_missing_source_is_not_the_jobs_failure,
    leftovers_are_removed_without_following_links,
);

fn an_overlay_keeps_changes_apart(rig: &Rig) {
    let top = rig.folder("top", &[("both", "top\n")]);
    let bottom = rig.folder("bottom", &[("both", "bottom\n"), ("gone", "")]);
    let (keep, overlay) =
        (rig.folder("keep", &[]), |lower, keep| vec![Mount::Overlay { lower, keep, to: TESTBED.into() }]);
    let mut job = rig.job("cd /testbed && echo more >>both && rm gone && touch new");
    job.mounts = overlay(vec![top.clone(), bottom.clone()], Some(keep.clone()));
    rig.output(&job);
    assert_eq!(fs::read_to_string(top.join("both")).unwrap(), "top\n");
    assert!(bottom.join("gone").exists());

    let mut job = rig.job("cd /testbed && cat both && ls && touch thrown-away");
    job.mounts = overlay(vec![keep.clone(), top, bottom], None);
    assert_eq!(rig.output(&job), "top\nmore\nboth\nnew\n");
    assert!(!keep.join("thrown-away").exists());
}

fn a_users_folder_is_written_as_that_user(rig: &Rig) {
    let tree = rig.scratch.path().join("tree");
    fs::create_dir(&tree).unwrap();
    fs::write(tree.join("old"), "old\n").unwrap();
    let mut job = rig.job("echo edit >>old && touch new && chmod u+s new && id -un && stat -c %U old");
    job.mounts.push(Mount::Writable { from: tree.clone(), to: TESTBED.into() });
    job.cwd = TESTBED.into();
    assert_eq!(rig.output(&job), "tester\ntester\n");
    assert_eq!(fs::read_to_string(tree.join("old")).unwrap(), "old\nedit\n");
    let (folder, new) = (tree.metadata().unwrap(), tree.join("new").metadata().unwrap());
    assert_eq!((new.uid(), new.gid()), (folder.uid(), folder.gid()));
    assert!(new.uid() != 0 || new.mode() & 0o4000 == 0, "a job left a program that runs as root");
}

fn a_store_may_have_an_awkward_path(rig: &Rig) {
    let closed = rig.scratch.path().join("closed");
    fs::DirBuilder::new().mode(0o700).create(closed).unwrap();
    let rig = rig.with_new_store("closed/a, b:c");
    let folder = rig.folder("d,e: f", &[("file", "text\n")]);
    let mut job = rig.job("cat /testbed/file /envbuild/in/file && touch /testbed/new");
    job.mounts = vec![
        Mount::Overlay { lower: vec![folder.clone()], keep: None, to: TESTBED.into() },
        Mount::ReadOnly { from: folder, to: "/envbuild/in".into() },
    ];
    assert_eq!(rig.output(&job), "text\ntext\n");
}

fn a_missing_source_is_not_the_jobs_failure(rig: &Rig) {
    let mut job = rig.job("true");
    job.mounts = vec![Mount::ReadOnly { from: rig.scratch.path().join("absent"), to: TESTBED.into() }];
    assert_eq!(rig.executor.run(&job).unwrap_err().fault, Fault::Infrastructure);
    job.mounts = vec![Mount::ReadOnly { from: rig.folder("present", &[]), to: "/usr/no/such/place".into() }];
    let error = rig.executor.run(&job).unwrap_err();
    assert!(error.fault == Fault::Infrastructure && error.cause.contains("/usr/no"), "{error}");
}

fn leftovers_are_removed_without_following_links(outer: &Rig) {
    let (rig, host) = (outer.with_new_store("store"), outer.folder("host", &[("file", "")]));
    let mut job = rig.job(r#"mkdir /tmp/closed && ln -s "$HOST" /tmp/closed/link && chmod 0 /tmp/closed"#);
    job.variables.insert("HOST".into(), host.to_str().unwrap().into());
    rig.output(&job);
    eventually(|| {
        fs::read_dir(rig.store.root().join("scratch")).unwrap().all(|entry| entry.unwrap().path() == rig.scratch.path())
    });
    assert!(host.join("file").exists());
}
