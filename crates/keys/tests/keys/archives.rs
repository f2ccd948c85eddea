//! Images on disk.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use envbuild_keys::{Image, Installation, Key};
use envbuild_model::Result;
use serde_json::json;

use crate::fixture::{Oci, assert_mined, config, digest, gzip, layers, mined, tar};

/// As `docker save` writes it, with the manifest last and a layer behind a link.
fn saved(layers: &[Vec<u8>], config: Vec<u8>) -> Vec<u8> {
    let manifest = json!([{"Config": "c.json", "Layers": ["a/layer.tar", "b/layer.tar"]}]).to_string().into_bytes();
    tar(&[
        ("a/layer.tar", layers[0].clone()),
        ("x/layer.tar", layers[1].clone()),
        ("b/layer.tar", b"-> ../x/layer.tar".to_vec()),
        ("c.json", config),
        ("manifest.json", manifest),
    ])
}

fn mine_bytes(archive: &[u8]) -> Result<Key> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, archive).unwrap();
    mined(&file)
}

fn unpack(layers: &[Vec<u8>], folder: &Path) -> Image {
    fs::write(folder.join("image.tar"), tar(&Oci::new(layers).layout())).unwrap();
    fs::create_dir(folder.join("root")).unwrap();
    let image = Image::open(folder.join("image.tar").to_str().unwrap(), folder, false).unwrap();
    image.unpack(&folder.join("root")).unwrap();
    image
}

#[test]
fn every_kind_of_archive_gives_the_same_key() {
    let (oci, saved) = (Oci::new(&layers()), saved(&layers(), config(&layers())));
    for archive in [gzip(&saved), saved, tar(&oci.layout())] {
        assert_mined(&mine_bytes(&archive).unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    tar::Archive::new(&tar(&oci.layout())[..]).unpack(&folder).unwrap();
    let key = mined(&folder).unwrap();
    assert_mined(&key);
    assert_eq!(key.image.unwrap().digest, digest(&oci.manifest));
}

#[test]
fn an_unpacked_root_gives_the_same_key() {
    let folder = tempfile::tempdir().unwrap();
    let image = unpack(&layers(), folder.path());
    let found = Installation::unpacked(&folder.path().join("root"), &image, None).unwrap();
    assert_mined(&found.key);
    assert_eq!((found.prefix.as_str(), found.checkout.as_deref()), ("/opt/conda/envs/t", Some("/testbed")));
}

#[test]
fn a_damaged_archive_says_how() {
    let whole = saved(&layers(), config(&layers()));
    let swapped = saved(&[layers()[1].clone(), layers()[0].clone()], config(&layers()));
    let mut short = Oci::new(&layers());
    short.blobs.get_mut(&short.lowest).unwrap().truncate(100);
    let cases = [
        (whole[..2000].to_vec(), "truncated in a/layer.tar"),
        (swapped, "has the wrong digest"),
        (tar(&short.layout()), "is truncated: 100 of"),
        (b"six==1.12.0\n".repeat(100), "not a tar archive"),
        (tar(&[("notes", "")]), "has no manifest.json"),
    ];
    for (archive, cause) in cases {
        let error = mine_bytes(&archive).unwrap_err();
        assert!(error.cause.contains(cause) && error.exit_code() == 2, "{error}");
    }
}

#[test]
fn paths_and_links_stay_inside_the_root() {
    let folder = tempfile::tempdir().unwrap();
    let (root, outside) = (folder.path().join("root"), folder.path().join("outside"));
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("kept"), "mine").unwrap();
    let absolute = format!("-> {}", outside.display());
    let lower =
        [("abs", absolute.as_str()), ("rel", "-> ../outside"), ("over", "-> ../outside/kept"), ("loop", "-> loop")];
    let upper = [
        ("../outside/a", "x"),
        ("abs/b", "x"),
        ("rel/c", "x"),
        ("over", "x"),
        ("loop/d", "x"),
        ("hard", "=> ../outside/kept"),
        ("abs/.wh.kept", ""),
        ("rel/.wh..wh..opq", ""),
        (".wh...", ""),
    ];
    unpack(&[tar(&lower), tar(&upper)], folder.path());
    assert_eq!((fs::read_dir(&outside).unwrap().count(), fs::read(outside.join("kept")).unwrap()), (1, b"mine".into()));
    assert!(root.join("outside/a").is_file() && root.join("outside/c").is_file() && !root.join("hard").exists());
    assert_eq!(root.join("over").symlink_metadata().unwrap().permissions().mode() & 0o7777, 0o755);
}
