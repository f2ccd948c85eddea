//! Every GitHub address here leads to the world's local mirror.

use envbuild_checkout::git_dependency;
use envbuild_model::{Date, Fault};

use crate::fixture::{DAY, START, World};

#[test]
fn a_branch_is_taken_on_the_date_and_a_tag_as_it_is() {
    let world = World::new();
    let source = world.init("o/n");
    let [_, second, third] = ["1", "2", "3"].map(|text| source.commit(&[("a", text)]));
    source.run("tag -a v3 -m three");
    let on = |day: i64, url: &str| {
        let found = git_dependency(url, Date::from_timestamp(START + day * DAY, 0).unwrap(), &world.access);
        found.map(|(repo, commit, folder)| (repo.label().to_owned(), commit, folder))
    };
    let found = on(2, "git+git://github.com/o/n.git@main#egg=n&subdirectory=py").unwrap();
    assert_eq!(found, ("https://github.com/o/n.git".to_owned(), second, "py".to_owned()));
    for (revision, commit) in [("", second), ("@master", second), ("@v3", third), (&format!("@{third}"), third)] {
        assert_eq!(on(2, &format!("git+https://github.com/o/n{revision}")).unwrap().1, commit);
    }
    let local = format!("git+{}", source.url());
    for (day, url) in [(0, "git+https://github.com/o/n"), (2, "git+https://github.com/o/gone"), (2, &local)] {
        assert_eq!(on(day, url).unwrap_err().fault, Fault::Build);
    }
}

#[test]
fn submodules_are_hardened_too_and_never_come_from_a_host_path() {
    let world = World::new();
    let library = world.init("o/library");
    let [pinned, _] = ["then", "later"].map(|text| library.commit(&[("a", text)]));
    let source = world.init("o/n");
    let modules = [("vendor/lib", "../library.git"), ("gone", "../gone"), ("host", library.path.to_str().unwrap())];
    let manifest = modules.map(|(path, url)| format!("[submodule \"{path}\"]\n\tpath = {path}\n\turl = {url}\n"));
    let vendored = source.commit(&[(".gitmodules", &manifest.concat()), ("gone/old", "")]);
    world.checkout("o/n", vendored).unwrap();
    source.run("rm -q -r gone");
    for (path, _) in modules {
        source.run(&format!("update-index --add --cacheinfo 160000,{pinned},{path}"));
    }
    let checkout = world.checkout("o/n", source.commit_index()).unwrap();
    let testbed = world.testbed(&checkout);
    assert_eq!(testbed.read("vendor/lib/a"), "then");
    assert_eq!(testbed.run("-C vendor/lib rev-list --all"), pinned.to_string());
    assert!(testbed.run("submodule status vendor/lib").starts_with(&format!(" {pinned}")));
    assert_eq!(testbed.run("status --porcelain"), "");
    for (path, note) in ["gone", "host"].iter().zip(&checkout.notes) {
        assert!(note.starts_with(&format!("the submodule {path} is empty")), "{note}");
        assert_eq!(testbed.path.join(path).read_dir().unwrap().count(), 0);
    }
    assert_eq!(checkout.notes.len(), 2);
}
