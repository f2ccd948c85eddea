//! An OCI archive, with the one more file that `docker load` wants.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io::{self, BufReader, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use envbuild_model::{Context, Result};
use oci_client::Reference;
use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE};
use serde_json::json;
use tar::Builder;

use super::blob::header;
use super::{Image, ImageName, Published, descriptor, digest};

const BUFFER: usize = 1 << 20;

impl Image {
    pub fn save(&self, name: &ImageName, path: &Path) -> Result<Published> {
        let doing = || format!("write {}", path.display());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let hint = "give `--out` a file that you can write";
        let draft = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
        let draft = draft.given(doing, hint)?;
        self.write_archive(name, 0, draft.as_file()).doing(doing)?;
        draft.persist(path).given(doing, hint)?;
        Ok(self.published(name, None, self.blobs.len()))
    }

    /// Leaves out the first `held` layers, which the reader has.
    pub(super) fn write_archive(&self, name: &ImageName, held: usize, to: impl Write) -> io::Result<()> {
        let place = |digest: &str| format!("blobs/{}", digest.replace(':', "/"));
        let whole = name.to_string().parse::<Reference>().map_err(io::Error::other)?.whole();
        let mut entry = descriptor(OCI_IMAGE_MEDIA_TYPE, &self.manifest);
        entry["annotations"] =
            json!({"io.containerd.image.name": whole, "org.opencontainers.image.ref.name": name.tag});
        let index = json!({"schemaVersion": 2, "mediaType": OCI_IMAGE_INDEX_MEDIA_TYPE, "manifests": [entry]});
        let layers: Vec<String> = self.blobs.iter().map(|blob| place(&blob.digests.compressed)).collect();
        let docker =
            json!([{"Config": place(&digest(&self.config)), "RepoTags": [name.to_string()], "Layers": layers}]);
        let documents = [
            ("oci-layout".to_owned(), json!({"imageLayoutVersion": "1.0.0"}).to_string()),
            ("index.json".to_owned(), index.to_string()),
            ("manifest.json".to_owned(), docker.to_string()),
            (place(&digest(&self.manifest)), self.manifest.clone()),
            (place(&digest(&self.config)), self.config.clone()),
        ];
        let sized = |size: u64| {
            let mut header = header(0);
            header.set_size(size);
            header
        };
        let mut tar = Builder::new(BufWriter::with_capacity(BUFFER, to));
        for (path, text) in documents {
            tar.append_data(&mut sized(text.len() as u64), path, text.as_bytes())?;
        }
        let mut written = BTreeSet::new();
        for (blob, path) in self.blobs.iter().zip(&layers).skip(held).filter(|(_, path)| written.insert(*path)) {
            let content = BufReader::with_capacity(BUFFER, File::open(blob.path())?);
            tar.append_data(&mut sized(blob.digests.size), path, content)?;
        }
        tar.into_inner()?.flush()
    }
}
