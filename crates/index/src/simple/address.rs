//! Which index to ask: the one that was named, or the one that the user's uv would take.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};
use envbuild_store::parallel;
use url::Url;

use super::Index;
use crate::http::redact;
use crate::{Sources, Tool};

/// The variables that bear on uv's choice of an index, and those that say where its configuration is.
const CHOICES: [&str; 5] = ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "UV_NO_CONFIG", "UV_NO_SYSTEM_CONFIG"];
const PLACES: [&str; 4] = ["HOME", "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "UV_CONFIG_FILE"];

type Variables = BTreeMap<&'static str, String>;

impl Sources {
    pub(crate) fn index(&self) -> Result<Index> {
        let url = match (self.index_url.get(), &self.config.index_url) {
            (Some(url), _) => url.clone(),
            (None, Some(given)) => parse(given)?,
            (None, None) => self.default_index(&own_variables())?,
        };
        let url = self.index_url.get_or_init(|| url).clone();
        Ok(Index { store: self.store.clone(), http: self.http.clone(), offline: self.config.offline, url })
    }

    /// What uv names when it is run with these `variables`.
    pub(crate) fn default_index(&self, variables: &Variables) -> Result<Url> {
        let configuration = uv_configuration(variables);
        if let Some(known) = self.store.recall::<String>("default-index", &configuration) {
            return parse(&known);
        }
        let (uv, python) = self.resolver()?;
        let scratch = self.store.scratch()?;
        // From the root and with no other variable, so that no repository's `uv.toml` has a say. The output file is
        // named because uv would overwrite one that its configuration names.
        let output = Command::new(uv)
            .args(["pip", "compile", "-", "--emit-index-url", "--no-header", "--offline", "--python"])
            .arg(python)
            .arg("--output-file")
            .arg(scratch.path().join("requirements.txt"))
            .env_clear()
            .envs(CHOICES.iter().chain(&PLACES).filter_map(|name| Some((name, variables.get(name)?))))
            .env("UV_CACHE_DIR", scratch.path().join("cache"))
            .current_dir("/")
            .stdin(Stdio::null())
            .output()
            .doing(|| "start uv")?;
        let printed = decode(&output.stdout);
        // What uv complains of is not repeated, as it quotes the configuration and so perhaps a password.
        let found = printed.lines().find_map(|line| line.strip_prefix("--index-url ")).ok_or_else(|| {
            let hint = "pass `--index-url URL`, or mend the configuration that `uv pip compile` reads";
            Error::input(format!("uv names no package index ({})", output.status), hint)
        })?;
        let url = parse(found)?;
        if url.as_str() == redact(&url) {
            self.store.remember("default-index", &configuration, &url.as_str())?;
        }
        Ok(url)
    }

    /// uv and the interpreter that it insists on, fetched side by side.
    pub(crate) fn resolver(&self) -> Result<(PathBuf, PathBuf)> {
        parallel::both(|| self.tool(Tool::Uv), || self.tool(Tool::Python))
    }
}

fn own_variables() -> Variables {
    let value = |name: &str| match env::var(name).ok().filter(|value| !value.is_empty())? {
        file if name == "UV_CONFIG_FILE" => std::path::absolute(file).ok()?.to_str().map(str::to_owned),
        value => Some(value),
    };
    CHOICES.into_iter().chain(PLACES).filter_map(|name| Some((name, value(name)?))).collect()
}

/// Everything that can change uv's choice of an index.
fn uv_configuration(variables: &Variables) -> Vec<Option<String>> {
    let variable = |name: &str| variables.get(name).cloned();
    let user = variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".config")));
    let system = variable("XDG_CONFIG_DIRS").unwrap_or_else(|| "/etc/xdg".to_owned());
    let folders = user.into_iter().chain(env::split_paths(&system)).chain(["/etc".into()]);
    let files = folders.map(|folder| folder.join("uv/uv.toml")).chain(variable("UV_CONFIG_FILE").map(PathBuf::from));
    CHOICES.map(variable).into_iter().chain(files.map(|file| fs::read_to_string(file).ok())).collect()
}

fn parse(text: &str) -> Result<Url> {
    let hint = "give `--index-url` an http or https address, which usually ends in `/simple`";
    let mut url = Url::parse(text.trim()).given(|| "read the address of the package index", hint)?;
    if !matches!(url.scheme(), "http" | "https") {
        return Err(Error::input("the address of the package index is neither http nor https", hint));
    }
    url.set_path(&format!("{}/", url.path().trim_end_matches('/')));
    Ok(url)
}
