//! An environment as a standalone image.

mod archive;
mod blob;
mod engine;
mod files;
mod furnish;
mod layers;
mod name;
pub(crate) mod registry;

use std::path::Path;

use envbuild_engine::{Engine, Progress};
use envbuild_model::record::Record;
use envbuild_model::{Result, TESTBED, VERSION, sha256};
use envbuild_runtime::USER;
use envbuild_store::{Store, parallel};
use oci_client::manifest::{IMAGE_CONFIG_MEDIA_TYPE, IMAGE_LAYER_GZIP_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use self::blob::Blob;
pub use self::furnish::Sentinel;
use self::layers::{TOOLS, WHEELHOUSE};
pub use self::name::ImageName;

/// The unprivileged user's number in every image, whoever ran envbuild.
pub(crate) const UID: u32 = 1000;

#[derive(Default)]
pub struct Options<'a> {
    pub instance_id: Option<&'a str>,
    /// A folder of the user's own programs, for the last layer.
    pub tools: Option<&'a Path>,
}

/// An image whose layers are in the store.
pub struct Image {
    sentinel: Sentinel,
    blobs: Vec<Blob>,
    config: String,
    manifest: String,
    store: Store,
}

/// What writing, loading or pushing an image came to.
#[derive(Debug, Serialize, JsonSchema)]
pub struct Published {
    pub name: String,
    /// The manifest's digest, which is the same wherever the image goes.
    pub digest: String,
    /// The name under which the image that had this tag stays.
    pub previous: Option<String>,
    pub layers: Vec<String>,
    /// How many of the layers the destination lacked.
    pub layers_sent: usize,
    pub bytes: u64,
    pub sentinel: Sentinel,
}

impl Image {
    pub fn of(engine: &Engine, record: &Record, options: &Options, progress: &dyn Progress) -> Result<Self> {
        let tools = options.tools.map(layers::tools).transpose()?;
        let (lock, lock_text) = (engine.records().lock(record)?, engine.records().lock_text(record)?);
        let (store, environment) = (engine.store(), engine.environment(record, progress)?);
        let sentinel = Sentinel {
            instance_id: options.instance_id.map(str::to_owned),
            commit: record.commit.clone(),
            id: record.id.clone(),
            lock: sha256(&lock_text),
            base: lock.system.base.clone(),
            envbuild: VERSION.to_owned(),
        };
        let mut variables = environment.variables();
        variables.entry("LANG".into()).or_insert("C.UTF-8".into());
        variables.insert("PIP_NO_INDEX".into(), "1".into());
        variables.insert("PIP_FIND_LINKS".into(), WHEELHOUSE.into());
        // Last, so that no tool stands in for a program that the tests run.
        *variables.entry("PATH".into()).or_default() += &format!(":{TOOLS}/bin:{TOOLS}:/opt/miniconda3/bin");

        let mut layers = layers::shared(engine, &lock, &environment)?;
        layers.push(("envbuild's commands", furnish::commands()));
        layers.extend(layers::of_the_commit(&environment)?);
        layers.push(("sentinel", furnish::particulars(store, (&sentinel, &lock_text), &lock.setup, &variables)?));
        layers.extend(tools.map(|tools| ("tools", tools)));
        layers.retain(|(_, files)| !files.0.is_empty());
        let blobs = parallel::map(&layers, |(_, files)| Blob::of(store, files))?;

        let config = json!({
            "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" },
            "os": "linux",
            "created": lock.as_of,
            "config": {
                "User": USER,
                "WorkingDir": TESTBED,
                "Cmd": ["/bin/bash"],
                "Env": variables.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>(),
                "Labels": {Sentinel::LABEL: json!(sentinel).to_string(), "org.opencontainers.image.revision": record.commit},
            },
            "rootfs": {"type": "layers", "diff_ids": blobs.iter().map(|blob| &blob.digests.plain).collect::<Vec<_>>()},
            "history": layers.iter().map(|(what, _)| json!({"created": lock.as_of, "created_by": what})).collect::<Vec<_>>(),
        })
        .to_string();
        let layer = |Blob { digests, .. }: &Blob| json!({"mediaType": IMAGE_LAYER_GZIP_MEDIA_TYPE, "digest": digests.compressed, "size": digests.size});
        let manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_IMAGE_MEDIA_TYPE,
            "config": descriptor(IMAGE_CONFIG_MEDIA_TYPE, &config),
            "layers": blobs.iter().map(layer).collect::<Vec<_>>(),
        });
        Ok(Self { sentinel, blobs, config, manifest: manifest.to_string(), store: store.clone() })
    }

    fn published(&self, name: &ImageName, previous: Option<ImageName>, layers_sent: usize) -> Published {
        Published {
            name: name.to_string(),
            digest: digest(&self.manifest),
            previous: previous.as_ref().map(ImageName::to_string),
            layers: self.blobs.iter().map(|blob| blob.digests.compressed.clone()).collect(),
            layers_sent,
            bytes: self.blobs.iter().map(|blob| blob.digests.size).sum(),
            sentinel: self.sentinel.clone(),
        }
    }
}

fn digest(document: impl AsRef<[u8]>) -> String {
    format!("sha256:{}", sha256(document))
}

fn descriptor(media_type: &str, document: &str) -> Value {
    json!({"mediaType": media_type, "digest": digest(document), "size": document.len()})
}
