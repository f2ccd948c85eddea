//! The base, and Debian packages on top of it.

use std::fs;

use envbuild_model::lock::Deb;
use envbuild_model::{Fault, sha256};
use envbuild_runtime::{Backend, lock_system, system_root};

use crate::rig::Rig;

on_both!(the_base_builds_old_sources, packages_install_and_replay);

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

fn the_base_builds_old_sources(rig: &Rig) {
    let script = "set -e; cd; echo '#include <xlocale.h>\nint main() { locale_t unused; }' >old.cc; make -s old; ./old
                  LC_ALL=en_US.UTF-8 locale charmap; getent services http | xargs; TZ=Asia/Tokyo date +%Z
                  command -v git patch pkg-config ps | wc -l; ! command -v python python3";
    assert_eq!(rig.output(&rig.job(script)), "UTF-8\nhttp 80/tcp www\nJST\n4\n");
}

fn packages_install_and_replay(rig: &Rig) {
    let rig = rig.with_new_store("store");
    let Rig { executor, store, root: base, .. } = &rig;
    let base_state = || {
        ["etc/passwd", "etc/ld.so.cache", "var/lib/dpkg/status"].map(|path| fs::read(base.path().join(path)).unwrap())
    };
    let before = base_state();

    // The first adds an account and a service, and the second is a virtual package.
    let wanted = names(&["memcached", "libz-dev", "gcc"]);
    assert!(lock_system(executor, &wanted, true).unwrap_err().cause.contains("libz-dev, memcached"));
    let system = lock_system(executor, &wanted, false).unwrap();
    assert!(["memcached", "zlib1g-dev"].iter().all(|name| system.debs.iter().any(|deb| deb.name == *name)));
    assert_eq!(lock_system(executor, &wanted, true).unwrap(), system);
    let mut job = rig.job("dpkg --audit; memcached -V >/dev/null && id -un memcache && pkg-config --libs zlib | xargs");
    job.root = system_root(executor, &system, true).unwrap();
    assert_eq!(rig.output(&job), "memcache\n-lz\n");
    assert!(base_state() == before);

    let error = lock_system(executor, &names(&["no-such-package"]), false).unwrap_err();
    assert_eq!((error.fault, error.cause.as_str()), (Fault::Build, "Debian has no package no-such-package"));

    let mut replayed = system.clone();
    replayed.debs.retain(|deb| deb.name == "zlib1g-dev");
    fs::remove_dir_all(store.root().join("debs")).unwrap();
    assert!(
        system_root(executor, &replayed, true).unwrap_err().cause.starts_with("the store lacks Debian's zlib1g-dev")
    );
    assert!(system_root(executor, &replayed, false).unwrap().path().join("usr/include/zlib.h").exists());
    replayed.debs[0].sha256 = sha256("another file");
    assert!(system_root(executor, &replayed, false).unwrap_err().cause.contains("another hash for zlib1g-dev"));
    replayed.debs[0].version = "0.1".into();
    assert_eq!(
        system_root(executor, &replayed, false).unwrap_err().cause,
        "the Debian mirror no longer has zlib1g-dev 0.1"
    );
}

#[test]
fn a_lock_that_cannot_be_replayed_says_why() {
    let Rig { executor, .. } = &Rig::new(Backend::Sandbox);
    let mut system = lock_system(executor, &[], true).unwrap();
    system.debs.push(Deb { name: "a".into(), version: "1".into(), sha256: "../../format".into() });
    assert_eq!(system_root(executor, &system, true).unwrap_err().fault, Fault::Input);
    system.base = format!("sha256:{}", sha256("other packages"));
    assert_eq!(
        system_root(executor, &system, true).unwrap_err().cause,
        format!("the store lacks the Debian base {}", system.base)
    );
}
