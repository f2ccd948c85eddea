//! Small images, made in memory.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use envbuild_keys::{Image, Key, mine};
use envbuild_model::{Result, sha256};
use serde_json::json;
use tar::{EntryType, Header};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";

/// A tar archive. A content of `-> X` is a symbolic link and one of `=> X` a hard link. Names are not checked.
pub fn tar(entries: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in entries {
        let (name, mut content, mut header) = (name.as_ref().as_bytes(), content.as_ref(), Header::new_gnu());
        header.as_old_mut().name[..name.len()].copy_from_slice(name);
        for (arrow, kind) in [(b"-> ", EntryType::Symlink), (b"=> ", EntryType::Link)] {
            if let Some(target) = content.strip_prefix(arrow) {
                header.set_entry_type(kind);
                header.set_link_name_literal(target).unwrap();
                content = &[];
            }
        }
        header.set_mode(0o4755);
        header.set_size(content.len() as u64);
        header.set_cksum();
        archive.append(&header, content).unwrap();
    }
    archive.into_inner().unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", sha256(bytes))
}

/// A conda environment beside a base one. Its second layer replaces `six`, and installs the checkout.
pub fn layers() -> Vec<Vec<u8>> {
    let site = |name: &str| format!("opt/conda/envs/t/lib/python3.9/site-packages/{name}");
    let env = |name: &str| format!("opt/conda/envs/t/{name}");
    let wheel = r#"{"name": "wheel", "version": "0.44.0", "files": ["lib/python3.9/site-packages/wheel-0.44.0.dist-info/RECORD"]}"#;
    let status = "Package: git\nStatus: install ok installed\nVersion: 1:2.39\n\nPackage: vim\nStatus: deinstall ok config-files\nVersion: 9\n";
    let lower = [
        ("var/lib/dpkg/status".into(), status),
        ("opt/conda/bin/python".into(), "-> python3.11"),
        ("opt/conda/pkgs/wheel/METADATA".into(), "Name: wheel\nVersion: 0.44.0\n"),
        (env("bin/python"), "-> python3.9"),
        (env("conda-meta/python-3.9.21-h1_0.json"), r#"{"name": "python", "version": "3.9.21"}"#),
        (env("conda-meta/zlib-1.2.13-h1_0.json"), r#"{"name": "zlib", "version": "1.2.13", "files": ["lib/libz.so"]}"#),
        (env("conda-meta/wheel-0.44.0-py39_0.json"), wheel),
        (site("wheel-0.44.0.dist-info/METADATA"), "=> opt/conda/pkgs/wheel/METADATA"),
        (site("six-1.0.dist-info/METADATA"), "Name: six\nVersion: 1.0\n"),
        (site("gone-1.0.egg-info/PKG-INFO"), "Name: gone\nVersion: 1.0\n"),
    ];
    let upper = [
        (site("six-1.16.0.dist-info/METADATA"), "Name: six\nVersion: 1.16.0\n"),
        (site(".wh.six-1.0.dist-info"), ""),
        (site("gone-1.0.egg-info/.wh..wh..opq"), ""),
        (
            site("Py.Test-4.dist-info/METADATA"),
            "Name: Py.Test\nVersion: 4\nRequires-Dist: six\nRequires-Dist: a; extra == 'b'\n",
        ),
        (site("app.egg-link"), "/testbed/src\n../"),
        ("testbed/.git/HEAD".into(), "ref: refs/heads/main\n"),
        ("testbed/.git/packed-refs".into(), &format!("{COMMIT} refs/heads/main\n")),
    ];
    vec![tar(&lower), tar(&upper)]
}

/// Asserts that `key` is that of [`layers`].
pub fn assert_mined(key: &Key) {
    let mut found = serde_json::to_value(key).unwrap();
    found.as_object_mut().unwrap().remove("image");
    let expected = json!({
        "format": 1, "python": "3.9.21", "projects": ["app"], "commit": COMMIT, "date": "2024-08-01T10:00:00Z",
        "conda": {"zlib": "1.2.13"}, "debian": {"git": "1:2.39"},
        "distributions": {
            "py-test": {"version": "4", "installer": "pip", "requires": ["six"]},
            "six": {"version": "1.16.0", "installer": "pip"},
            "wheel": {"version": "0.44.0", "installer": "conda"},
        },
    });
    assert_eq!(found, expected);
}

pub fn config(layers: &[Vec<u8>]) -> Vec<u8> {
    let ids: Vec<_> = layers.iter().map(|layer| digest(layer)).collect();
    let process = json!({"Env": ["PATH=/opt/conda/bin:/usr/bin"]});
    json!({"created": "2024-08-01T10:00:00.5Z", "config": process, "rootfs": {"diff_ids": ids}})
        .to_string()
        .into_bytes()
}

pub struct Oci {
    pub manifest: Vec<u8>,
    pub blobs: BTreeMap<String, Vec<u8>>,
    /// The digest of the lowest layer.
    pub lowest: String,
}

impl Oci {
    /// The lowest layer is compressed with gzip, and the others with zstd.
    pub fn new(layers: &[Vec<u8>]) -> Self {
        let rest = layers[1..].iter().map(|layer| zstd::encode_all(&layer[..], 1).unwrap());
        let blobs: Vec<_> = [config(layers), gzip(&layers[0])].into_iter().chain(rest).collect();
        let media = "application/vnd.oci.image.layer.v1.tar";
        let listed: Vec<_> =
            blobs.iter().map(|it| json!({"mediaType": media, "digest": digest(it), "size": it.len()})).collect();
        let manifest = json!({"schemaVersion": 2, "mediaType": MANIFEST, "config": listed[0], "layers": listed[1..]});
        let lowest = digest(&blobs[1]);
        Self {
            manifest: manifest.to_string().into(),
            blobs: blobs.into_iter().map(|it| (digest(&it), it)).collect(),
            lowest,
        }
    }

    /// The files of its OCI layout.
    pub fn layout(&self) -> Vec<(String, Vec<u8>)> {
        let index = json!({"manifests": [{"digest": digest(&self.manifest)}]}).to_string().into_bytes();
        let blobs = self.blobs.clone().into_iter().chain([(digest(&self.manifest), self.manifest.clone())]);
        let files = blobs.map(|(digest, blob)| (format!("blobs/{}", digest.replace(':', "/")), blob));
        files.chain([("index.json".to_owned(), index)]).collect()
    }
}

pub fn mined(reference: impl AsRef<Path>) -> Result<Key> {
    let scratch = tempfile::tempdir().unwrap();
    mine(&Image::open(reference.as_ref().to_str().unwrap(), scratch.path(), false)?, None)
}
