//! Building a layer once, and finding it again.

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use envbuild_model::{Context, Error, key_of};
use serde::{Serialize, Serializer};

use crate::{Owner, Store, gc};

/// A finished layer. It cannot be evicted while this value lives, and it serialises as its name.
#[derive(Clone, Debug)]
pub struct Layer {
    name: String,
    path: PathBuf,
    _in_use: Arc<File>,
}

impl Layer {
    /// `kind/key`, which [`Store::layer_named`] takes.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn kind(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl Serialize for Layer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.name)
    }
}

impl Store {
    /// The layer that `inputs` determine. If it is absent, `fill` writes it into an empty folder while
    /// anyone else who asks for it waits.
    pub fn layer<E: From<Error>>(
        &self,
        kind: &str,
        inputs: &impl Serialize,
        fill: impl FnOnce(&Path) -> Result<(), E>,
    ) -> Result<Layer, E> {
        let key = key_of(inputs);
        let name = format!("{kind}/{key}");
        if let Some(layer) = self.layer_named(&name) {
            return Ok(layer);
        }
        let _building = self.hold(&format!("{kind}-{key}"))?;
        if let Some(layer) = self.layer_named(&name) {
            return Ok(layer);
        }
        let scratch = self.scratch()?;
        let draft = scratch.dir("layer")?;
        fill(&draft)?;
        Owner::current().adopt(&draft)?;
        gc::boot::note_size(&draft);
        let path = self.area(&format!("layers/{kind}"))?.join(key);
        let doing = || format!("keep the layer {}", path.display());
        let in_use = File::open(&draft).doing(doing)?;
        in_use.lock_shared().doing(doing)?;
        fs::rename(&draft, &path).doing(doing)?;
        Ok(Layer { name, path, _in_use: Arc::new(in_use) })
    }

    /// The layer that `inputs` determine, if it has been built.
    pub fn find_layer(&self, kind: &str, inputs: &impl Serialize) -> Option<Layer> {
        self.layer_named(&format!("{kind}/{}", key_of(inputs)))
    }

    /// The layer of this name, unless it was never built or has been evicted.
    pub fn layer_named(&self, name: &str) -> Option<Layer> {
        let path = self.root.join("layers").join(name);
        let in_use = File::open(&path).ok()?;
        in_use.lock_shared().ok()?;
        // The folder's own time says when it was last used; eviction goes by it.
        let _ = in_use.set_modified(SystemTime::now());
        path.exists().then(|| Layer { name: name.to_owned(), path, _in_use: Arc::new(in_use) })
    }
}
