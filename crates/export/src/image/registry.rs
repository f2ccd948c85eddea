//! Pushing an image, and asking what a registry serves. Nothing here deletes.

use std::path::Path;

use bytes::Bytes;
use envbuild_keys::Registry;
use envbuild_model::{Context, Result};
use futures_util::{Stream, stream};
use oci_client::RegistryOperation;
use oci_client::errors::OciDistributionError as Failure;
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE};
use serde_json::Value;
use tokio::io::AsyncReadExt;

use super::{Image, ImageName, Published, Sentinel, digest};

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
        let previous = registry.manifest()?.filter(|previous| previous != self.manifest.as_bytes());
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
    let Some(bytes) = registry.manifest()? else { return Ok(None) };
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

fn holds(registry: &Registry, digest: &str) -> Result<bool> {
    registry.call(async |client, image, _| client.blob_exists(image, digest).await)
}

fn tag(name: &ImageName, manifest: Vec<u8>) -> Result<()> {
    let media_type = media_type(&manifest);
    Registry::new(&name.to_string())?.call(async |client, image, auth| {
        client.auth(image, auth, RegistryOperation::Push).await?;
        let media_type = media_type.parse().map_err(|_| Failure::UnsupportedMediaTypeError(media_type.clone()))?;
        client.push_manifest_raw(image, manifest.clone(), media_type).await.map(drop)
    })
}

/// An OCI manifest or index need not state its own type.
fn media_type(manifest: &[u8]) -> String {
    let document: Value = serde_json::from_slice(manifest).unwrap_or_default();
    let implied = if document["manifests"].is_array() { OCI_IMAGE_INDEX_MEDIA_TYPE } else { OCI_IMAGE_MEDIA_TYPE };
    document["mediaType"].as_str().unwrap_or(implied).to_owned()
}

async fn chunks(path: &Path) -> Result<impl Stream<Item = Result<Bytes, Failure>> + use<>, Failure> {
    Ok(stream::try_unfold(tokio::fs::File::open(path).await?, |mut file| async move {
        let mut chunk = Vec::with_capacity(CHUNK as usize);
        (&mut file).take(CHUNK).read_to_end(&mut chunk).await?;
        Ok((!chunk.is_empty()).then(|| (chunk.into(), file)))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kept_manifest_is_pushed_as_what_it_is() {
        let documents = [r#"{"manifests": []}"#, r#"{"layers": []}"#, r#"{"mediaType": "a/b", "manifests": []}"#];
        let expected = [OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, "a/b"];
        assert_eq!(documents.map(|text| media_type(text.as_bytes())), expected);
    }
}
