//! `mine`.

use std::path::PathBuf;

use clap::Args;
use envbuild_keys::{Image, Key, Snapshot};
use envbuild_model::Result;

use crate::flags::Global;
use crate::{files, output};

#[derive(Args)]
#[command(
    after_help = "Examples:\n  envbuild mine project:tests --out key.json\n  envbuild mine saved.tar --out key.json"
)]
pub struct Mine {
    /// An image of the local engine or of a registry, a saved archive or an OCI layout
    #[arg(required_unless_present = "key")]
    image: Option<String>,
    /// Convert the output of pip or conda instead, and find its date
    #[arg(long, value_name = "FILE", conflicts_with_all = ["image", "prefix", "snapshot"])]
    key: Option<PathBuf>,
    /// The environment's folder in the image [default: the one that its tests would run in]
    #[arg(long, value_name = "DIR")]
    prefix: Option<String>,
    /// Take the image that this digest snapshot pins the tag to
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Where to write the key
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

impl Mine {
    pub fn run(self, global: &Global) -> Result<u8> {
        let engine = global.engine()?;
        let image = self.image.unwrap_or_default();
        let mut key = match (&self.key, &self.snapshot) {
            (Some(file), _) => Key::read(file)?,
            (_, Some(snapshot)) => mine(global, &Snapshot::read(snapshot)?.pinned(&image)?, self.prefix.as_deref())?,
            _ => mine(global, &image, self.prefix.as_deref())?,
        };
        key.date = engine.key_date(&key)?;
        files::write_out(&self.out, key.to_json())?;
        output::say(&format!("wrote {}", self.out.display()));
        output::print(global, &key, summary).map(|()| 0)
    }
}

pub fn mine(global: &Global, reference: &str, prefix: Option<&str>) -> Result<Key> {
    let scratch = global.engine()?.store().scratch()?;
    envbuild_keys::mine(&Image::open(reference, scratch.path(), global.offline)?, prefix)
}

fn summary(key: &Key) -> String {
    let counts = format!("{} Python, {} conda, {} Debian", key.distributions.len(), key.conda.len(), key.debian.len());
    let fields = [
        ("python", key.python.clone()),
        ("packages", Some(counts)),
        ("commit", key.commit.clone()),
        ("digest", key.image.as_ref().map(|image| image.digest.clone())),
        ("date", key.date.map(|date| format!("{date:?}"))),
    ];
    fields.into_iter().filter_map(|(name, value)| Some(format!("{name:<9} {}\n", value?))).collect()
}
