//! `export`.

mod dataset;

use std::fs;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use envbuild_engine::Engine;
use envbuild_export::text::{self, Checkout};
use envbuild_export::{Image, ImageName, Options, Published};
use envbuild_model::lock::{Artifact, Lock};
use envbuild_model::record::{Record, Status};
use envbuild_model::{Context, Error, Result};
use envbuild_store::parallel;
use schemars::JsonSchema;
use serde::Serialize;

use super::inspect::Env;
use crate::files::write_out;
use crate::flags::Global;
use crate::output;
use crate::progress::Stages;

const WRITABLE: &str = "give `--out` a place that you can write";

#[derive(Args)]
#[command(after_help = "\
Examples:
  envbuild export 3f9a --format requirements --out requirements.txt
  envbuild export 3f9a --format image --official swebench
  envbuild export 3f9a --format swebench --official swebench --rows tasks.jsonl --out dataset.jsonl")]
pub struct Export {
    #[command(flatten)]
    env: Env,
    /// What to write
    #[arg(long)]
    format: Format,
    /// Where to write it. Without this or --push, an image goes to the Docker engine
    #[arg(long, value_name = "PATH")]
    out: Option<PathBuf>,
    /// The image's name [default: envbuild:<env>]
    #[arg(long, value_name = "NAME", group = "name")]
    tag: Option<String>,
    /// Name the image as the official harnesses do; the namespace may start with a registry's host
    #[arg(long, value_name = "NAMESPACE", num_args = 0..=1, default_missing_value = "", group = "name")]
    official: Option<String>,
    /// The instance that the image is for [default: the record's]
    #[arg(long, value_name = "ID")]
    instance: Option<String>,
    /// Send the image to the registry that its name gives
    #[arg(long, requires = "name", conflicts_with = "out")]
    push: bool,
    /// Add this folder as the image's last layer, at /opt/tools and on PATH
    #[arg(long, value_name = "DIR")]
    tools: Option<PathBuf>,
    /// The rows that hold the instance's patches and tests
    #[arg(long, value_name = "FILE", required_if_eq("format", "swebench"))]
    rows: Option<PathBuf>,
    /// Results of `envbuild gate`, for a row that lists no tests
    #[arg(long, value_name = "FILE", requires = "rows")]
    gate: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    /// A standalone image: an OCI archive, or in the engine or a registry
    Image,
    /// A Dockerfile whose context is a checkout
    Dockerfile,
    /// Pins and hashes for pip or uv
    Requirements,
    /// A pylock.toml, with its files in a folder beside it
    Pylock,
    /// An environment.yml
    Conda,
    /// A folder with devcontainer.json and its Dockerfile
    Devcontainer,
    /// A row for swebench 5.x, added to a JSON Lines file
    Swebench,
}

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Exported {
    File { id: String, out: String },
    Image(Box<Published>),
}

impl Exported {
    fn print(&self, global: &Global) -> Result<u8> {
        let text = match self {
            Self::File { out, .. } => format!("wrote {out}"),
            Self::Image(published) => summary(published),
        };
        output::print(global, self, |_| text).map(|()| 0)
    }
}

impl Export {
    pub fn run(self, global: &Global) -> Result<u8> {
        if self.format != Format::Image && (self.push || self.tools.is_some()) {
            return Err(Error::input("`--push` and `--tools` are for images", "pass `--format image`"));
        }
        if self.push {
            global.online("--push")?;
        }
        let engine = global.engine()?;
        let record = self.env.record(&engine)?;
        let lock = engine.records().lock(&record)?;
        if record.status != Status::Ready {
            output::say(&format!(
                "warning: {} is {}: {}",
                record.id,
                record.status,
                record.reason.as_deref().unwrap_or("")
            ));
        }
        let out = || self.out.as_deref().ok_or_else(|| Error::input("this format is a file", "pass `--out PATH`"));
        match self.format {
            Format::Image => return Exported::Image(Box::new(self.image(&engine, &record)?)).print(global),
            Format::Dockerfile => write_out(out()?, text::dockerfile(&lock, Checkout::Copied)?),
            Format::Requirements => write_out(out()?, text::requirements(&lock)),
            Format::Pylock => pylock(&engine, &lock, out()?),
            Format::Conda => write_out(out()?, text::conda(&lock)),
            Format::Devcontainer => devcontainer(&lock, out()?),
            Format::Swebench => {
                let (rows, instance_id) = (self.rows.clone().unwrap_or_default(), self.known_instance(&record)?);
                let task = dataset::task(&rows, instance_id, self.gate.as_deref())?;
                dataset::add(engine.store(), out()?, task.row(&record, &self.name(&record)?)?)
            }
        }?;
        Exported::File { id: record.id, out: out()?.display().to_string() }.print(global)
    }

    fn instance_id<'a>(&'a self, record: &'a Record) -> Option<&'a str> {
        self.instance.as_deref().or(record.instance_id.as_deref())
    }

    fn known_instance<'a>(&'a self, record: &'a Record) -> Result<&'a str> {
        let unknown = || Error::input(format!("{} was not built for an instance", record.id), "pass `--instance ID`");
        self.instance_id(record).ok_or_else(unknown)
    }

    fn name(&self, record: &Record) -> Result<ImageName> {
        match (&self.tag, &self.official) {
            (Some(name), _) => ImageName::parse(name),
            (_, Some(namespace)) => ImageName::official(namespace, self.known_instance(record)?),
            _ => ImageName::parse(&format!("envbuild:{}", record.id)),
        }
    }

    fn image(&self, engine: &Engine, record: &Record) -> Result<Published> {
        let name = self.name(record)?;
        let options = Options { instance_id: self.instance_id(record), tools: self.tools.as_deref() };
        let image = Image::of(engine, record, &options, &Stages::new())?;
        match &self.out {
            Some(path) => image.save(&name, path),
            None if self.push => image.push(&name),
            None => image.load(&name),
        }
    }
}

fn summary(Published { name, digest, previous, layers, layers_sent, bytes, .. }: &Published) -> String {
    let kept =
        previous.as_ref().map(|kept| format!("\nthe image that had this name is now {kept}")).unwrap_or_default();
    format!("{name}\n{digest}\n{} MB in {} layers, {layers_sent} of them sent{kept}", bytes / 1_000_000, layers.len())
}

fn pylock(engine: &Engine, lock: &Lock, out: &Path) -> Result<()> {
    let folder = out.with_extension("files");
    write_out(out, text::pylock(lock, &folder.file_name().unwrap_or_default().to_string_lossy())?)?;
    fs::create_dir_all(&folder).given(|| format!("make {}", folder.display()), WRITABLE)?;
    let copied = parallel::map(&lock.packages, |package| {
        let Artifact::File { file, .. } = &package.artifact else { return Ok(0) };
        let fetched = engine.sources().fetch(&package.name, &package.artifact)?;
        fs::copy(fetched, folder.join(file)).given(|| format!("write in {}", folder.display()), WRITABLE)
    });
    copied.map(drop)
}

/// `out` is the folder, or the JSON file in it.
fn devcontainer(lock: &Lock, out: &Path) -> Result<()> {
    let is_file = out.extension().is_some_and(|end| end == "json");
    let json = if is_file { out.to_owned() } else { out.join("devcontainer.json") };
    json.parent().map_or(Ok(()), fs::create_dir_all).given(|| format!("make {}", out.display()), WRITABLE)?;
    write_out(&json.with_file_name("Dockerfile"), text::dockerfile(lock, Checkout::Mounted)?)?;
    write_out(&json, text::DEVCONTAINER)
}
