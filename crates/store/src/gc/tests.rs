use envbuild_model::{Error, key_of};
use tempfile::TempDir;

use super::*;
use crate::{Layer, link_tree};

const MIB: u64 = 1 << 20;

fn store() -> (TempDir, Store) {
    let folder = TempDir::new().unwrap();
    let store = Store::open(folder.path()).unwrap();
    (folder, store)
}

/// Bytes that no file system can compress.
fn mebibyte() -> Vec<u8> {
    let step = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), step).take(MIB as usize).map(|state| (state >> 56) as u8).collect()
}

/// A layer of one mebibyte, last used so many days ago.
fn layer(store: &Store, kind: &str, days: u64) -> Layer {
    let layer = store.layer(kind, &days, |root| fs::write(root.join("data"), mebibyte()).doing(|| "write")).unwrap();
    File::open(layer.path()).unwrap().set_modified(SystemTime::now() - Duration::from_secs(days * 86_400)).unwrap();
    layer
}

fn policy(budget: u64) -> Policy<'static> {
    Policy { budget: Some(budget), dry_run: false, kept_kinds: &["base"], caches: Vec::new() }
}

#[test]
fn the_least_recently_used_go_until_the_rest_fits() {
    let (_folder, store) = store();
    let [newest, middle, oldest] = [1, 2, 3].map(|days| layer(&store, "wheel", days).path().to_owned());
    store.find_layer("wheel", &3).unwrap();

    let foreseen = store.collect(Policy { dry_run: true, ..policy(MIB * 5 / 2) }).unwrap();
    assert!(middle.exists());
    let done = store.collect(policy(MIB * 5 / 2)).unwrap();
    assert_eq!([newest.exists(), middle.exists(), oldest.exists()], [true, false, true]);
    assert_eq!((done.evicted.len(), &done.evicted[0].path), (1, &foreseen.evicted[0].path));
    assert_eq!((done.before / MIB, done.after / MIB), (3, 2));
}

#[test]
fn what_is_in_use_or_cannot_be_fetched_again_stays() {
    let (_folder, store) = store();
    let (held, base) = (layer(&store, "wheel", 9), layer(&store, "base", 9).path().to_owned());
    let record = store.area("records/1").unwrap();
    let done = store.collect(policy(0)).unwrap();
    assert_eq!((done.in_use, done.evicted.len()), (1, 0));
    assert!(held.path().join("data").exists() && base.exists() && record.exists());
}

#[test]
fn a_file_with_several_names_counts_once_and_goes_with_the_last() {
    let (_folder, store) = store();
    let first = layer(&store, "wheel", 2).path().to_owned();
    store.layer::<Error>("packages", &1, |root| link_tree(&first, root)).unwrap();
    link_tree(&first, &store.area(crate::POOL).unwrap()).unwrap();
    let done = store.collect(policy(0)).unwrap();
    assert_eq!((done.before / MIB, done.after / MIB), (1, 0));
    assert_eq!(done.evicted.iter().map(|evicted| evicted.bytes / MIB).collect::<Vec<_>>(), [0, 1]);
    assert!(entries(&store.area(crate::POOL).unwrap()).is_empty());
}

#[test]
fn only_what_the_dead_left_is_swept() {
    let (_folder, store) = store();
    let (live, _held) = (store.scratch().unwrap(), store.hold("taken").unwrap());
    live.dir("work").unwrap();
    store.hold("released").unwrap();
    let (dead, unborn) = (store.area("scratch/aaaaaaaaaaaa/x").unwrap(), store.area("scratch/bbbbbbbbbbbb").unwrap());
    let half_removed = store.area("scratch/cccccccccccc.spent/x").unwrap();
    let idle = layer(&store, "wheel", 9).path().to_owned();

    assert_eq!(store.collect(Policy { budget: None, ..policy(0) }).unwrap().swept, 2);
    assert!(!dead.exists() && !half_removed.exists() && unborn.exists() && live.path().exists() && idle.exists());
    let hold = |name| store.root().join("holds").join(name).exists();
    assert!(hold("taken") && !hold("released"));
}

#[test]
fn a_cache_stays_while_its_user_works() {
    let (_folder, store) = store();
    let path = store.area(&format!("objects/{}", key_of(&1))).unwrap();
    let users = store.area("objects/mine").unwrap();
    let collect = || {
        let cached = |path| Cached { path, used_under: &["project-"], is_last: false };
        let caches = keyed_entries(&store.root().join("objects")).into_iter().map(cached).collect();
        store.collect(Policy { caches, ..policy(0) }).unwrap();
    };
    let building = store.hold("project-1").unwrap();
    collect();
    assert!(path.exists());
    drop(building);
    collect();
    assert!(!path.exists() && users.exists());
}

#[test]
fn what_came_back_short_goes_and_takes_its_place_in_the_pool_along() {
    let (_folder, store) = store();
    let pooled = |key: u8| {
        let fill = |root: &Path| fs::write(root.join("data"), [key; 9]).doing(|| "write").and(store.share(root, 0));
        store.layer("base", &key, fill).unwrap().path().join("data")
    };
    let download = |area: &str, name: &str, text: &str| {
        let path = store.area(area).unwrap().join(name);
        fs::write(&path, text).map(|()| path).unwrap()
    };
    let [a, b] = ["aa", "bb"].map(envbuild_model::sha256);
    let whole =
        [pooled(1), download("debs", &format!("{a}.deb"), "aa"), download(&format!("files/{a}"), "a.whl", "aa")];
    let torn = [pooled(2), download("debs", &format!("{b}.deb"), "bb"), download(&format!("files/{b}"), "b.whl", "bb")];
    let users = download("files", "notes.txt", "mine");
    torn.iter().for_each(|path| File::options().write(true).open(path).unwrap().set_len(1).unwrap());

    store.remove_torn(&["files", "debs"]).unwrap();
    assert!(whole.iter().all(|path| path.exists()) && users.exists());
    assert!(!torn.iter().any(|path| path.exists()));
    assert_eq!(fs::read(pooled(2)).unwrap(), [2; 9]);
}

#[test]
fn a_check_runs_again_after_a_boot_or_a_failure_and_not_otherwise() {
    let (_folder, store) = store();
    let fails = || store.once_a_boot(|| Err(Error::build("it ran"))).is_err();
    assert!(fails() && fails());
    store.once_a_boot(|| Ok(())).unwrap();
    assert!(!fails());
    fs::write(store.root().join("boot"), "an earlier one").unwrap();
    assert!(fails());
}
