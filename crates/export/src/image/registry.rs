//! Pushing an image, and asking what a registry serves. Nothing here deletes.

use std::path::Path;

use bytes::Bytes;
use envbuild_keys::Registry;
use envbuild_model::{Context, Result};
use futures_util::{Stream, stream};
use oci_client::RegistryOperation;
use oci_client::errors::{OciDistributionError as Failure, OciErrorCode};
use oci_client::manifest::{
    IMAGE_MANIFEST_LIST_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
};
use serde_json::Value;
use tokio::io::AsyncReadExt;

use super::{Image, ImageName, Published, Sentinel, digest};

const MANIFESTS: &[&str] =
    &[OCI_IMAGE_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE, IMAGE_MANIFEST_LIST_MEDIA_TYPE];
const CHUNK: u64 = 4 << 20;

impl Image {
    /// Sends only the blobs that the repository lacks. An image that had the tag stays under another.
    pub fn push(&self, name: &ImageName) -> Result<Published> {
        let registry = Registry::new(&name.to_string())?;
        registry.call(async |client, image, auth| client.auth(image, auth, RegistryOperation::Push).await)?;
        let mut sent = 0;
        for blob in &self.blobs {
            let (digest, size) = (&blob.digests.compressed, blob.digests.size);
            if !holds(&registry, digest)? {
                registry.call(async |client, image, _| {
                    let chunks = chunks(&blob.path()).await?;
                    client.push_blob_stream(image, chunks, digest, Some(size)).await
                })?;
                sent += 1;
            }
        }
        let config = digest(&self.config);
        if !holds(&registry, &config)? {
            registry.call(async |client, image, _| client.push_blob(image, self.config.clone(), &config).await)?;
        }
        let previous = manifest(&registry)?.filter(|previous| *previous != self.manifest);
        let kept = previous.map(|previous| {
            let kept = name.keeping(&digest(&previous));
            tag(&kept, previous).map(|()| kept)
        });
        let kept = kept.transpose()?;
        tag(name, self.manifest.clone().into())?;
        Ok(self.published(name, kept, sent))
    }
}

/// An image that a registry serves whole.
pub(crate) struct Served {
    pub digest: String,
    /// Absent where envbuild did not make the image.
    pub sentinel: Option<Sentinel>,
}

/// Nothing, if the registry says that it lacks the manifest or a blob. A registry that does not answer is an error.
pub(crate) fn served(reference: &str) -> Result<Option<Served>> {
    let registry = Registry::new(reference)?;
    let Some(bytes) = manifest(&registry)? else { return Ok(None) };
    let manifest: Value = serde_json::from_slice(&bytes).doing(|| format!("read the manifest of {reference}"))?;
    let blobs = manifest["layers"].as_array().into_iter().flatten().chain([&manifest["config"]]);
    for digest in blobs.filter_map(|blob| blob["digest"].as_str()) {
        if !holds(&registry, digest)? {
            return Ok(None);
        }
    }
    let config = manifest["config"]["digest"].as_str().map(|digest| {
        registry.call(async |client, image, _| {
            let mut config = Vec::new();
            client.pull_blob(image, digest, &mut config).await.map(|()| config)
        })
    });
    let config: Value = serde_json::from_slice(&config.transpose()?.unwrap_or_default()).unwrap_or_default();
    let sentinel =
        config["config"]["Labels"][Sentinel::LABEL].as_str().and_then(|json| serde_json::from_str(json).ok());
    Ok(Some(Served { digest: digest(&bytes), sentinel }))
}

fn manifest(registry: &Registry) -> Result<Option<Bytes>> {
    let is_unknown =
        |code: &_| matches!(code, OciErrorCode::ManifestUnknown | OciErrorCode::NameUnknown | OciErrorCode::NotFound);
    registry.call(async |client, image, auth| match client.pull_manifest_raw(image, auth, MANIFESTS).await {
        Err(Failure::RegistryError { envelope, .. }) if envelope.errors.iter().any(|it| is_unknown(&it.code)) => {
            Ok(None)
        }
        Err(Failure::ImageManifestNotFoundError(_) | Failure::ServerError { code: 404, .. }) => Ok(None),
        pulled => pulled.map(|(bytes, _)| Some(bytes)),
    })
}

fn holds(registry: &Registry, digest: &str) -> Result<bool> {
    registry.call(async |client, image, _| client.blob_exists(image, digest).await)
}

fn tag(name: &ImageName, manifest: Bytes) -> Result<()> {
    let document: Value = serde_json::from_slice(&manifest).unwrap_or_default();
    let media_type = MANIFESTS.iter().find(|known| document["mediaType"] == **known).unwrap_or(&OCI_IMAGE_MEDIA_TYPE);
    Registry::new(&name.to_string())?.call(async |client, image, auth| {
        client.auth(image, auth, RegistryOperation::Push).await?;
        let media_type = media_type.parse().expect("a media type is a header's value");
        client.push_manifest_raw(image, manifest.clone(), media_type).await.map(drop)
    })
}

async fn chunks(path: &Path) -> Result<impl Stream<Item = Result<Bytes, Failure>> + use<>, Failure> {
    Ok(stream::try_unfold(tokio::fs::File::open(path).await?, |mut file| async move {
        let mut chunk = Vec::with_capacity(CHUNK as usize);
        (&mut file).take(CHUNK).read_to_end(&mut chunk).await?;
        Ok((!chunk.is_empty()).then(|| (chunk.into(), file)))
    }))
}
