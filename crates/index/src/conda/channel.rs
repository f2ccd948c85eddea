//! Where conda-forge is for this user.

use std::path::PathBuf;

use envbuild_model::text::decode;
use envbuild_model::{Context, Error, Result};
use rattler_conda_types::{ChannelConfig, Subdir};
use url::Url;

pub const NAME: &str = "conda-forge";

/// The channel's folder for this machine, such as `linux-64`.
pub fn platform() -> &'static str {
    if cfg!(target_arch = "aarch64") { Subdir::LinuxAarch64.as_str() } else { Subdir::Linux64.as_str() }
}

/// The address of a file such as `noarch/repodata.json.zst`.
pub fn address(file: &str) -> Result<Url> {
    let parts: Vec<&str> = file.split('/').collect();
    if parts.len() != 2 || parts.iter().any(|part| matches!(*part, "" | "." | "..")) {
        return Err(Error::input(format!("`{file}` is not a file of a conda channel"), "write the lock again"));
    }
    let default = || ChannelConfig::default_with_root_dir(PathBuf::new()).channel_alias.into();
    let (doing, hint) = (|| "use the conda mirror", "set CONDA_CHANNEL_ALIAS, or channel_alias in .condarc, to a URL");
    let mut url: Url = configured().unwrap_or_else(default).parse().given(doing, hint)?;
    url.path_segments_mut().map_err(|()| "it has no path").given(doing, hint)?.pop_if_empty().push(NAME).extend(parts);
    Ok(url)
}

/// The user's own choice, in conda's order of precedence.
fn configured() -> Option<String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let home = std::env::home_dir().unwrap_or_default();
    let own = [".mambarc", ".condarc", ".conda/.condarc", ".config/conda/.condarc"].map(|name| home.join(name));
    let system = ["/etc/conda/.condarc", "/etc/conda/condarc"].map(PathBuf::from);
    let mut files = variable("CONDARC").map(PathBuf::from).into_iter().chain(own).chain(system);
    variable("CONDA_CHANNEL_ALIAS").or_else(|| files.find_map(|file| alias_in(&decode(&std::fs::read(file).ok()?))))
}

/// This channel's entry under `custom_channels`, else `channel_alias`.
fn alias_in(condarc: &str) -> Option<String> {
    let value = |line: &str, key: &str| {
        let value = line.strip_prefix(key)?.strip_prefix(':')?.split_whitespace().next()?;
        Some(value.trim_matches(['"', '\'']).to_owned())
    };
    let after = condarc.lines().skip_while(|line| !line.starts_with("custom_channels:")).skip(1);
    let mut custom = after.take_while(|line| !line.starts_with(char::is_alphabetic));
    custom
        .find_map(|line| value(line.trim_start(), NAME))
        .or_else(|| condarc.lines().find_map(|line| value(line, "channel_alias")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_custom_channel_comes_before_the_alias() {
        let alias = "# channel_alias: no\nchannel_alias: 'https://a.example/' # ours\n";
        assert_eq!(alias_in(alias).unwrap(), "https://a.example/");
        let both = format!("custom_channels:\n  other: no\n  conda-forge: https://b.example/cloud\n{alias}");
        assert_eq!(alias_in(&both).unwrap(), "https://b.example/cloud");
        assert_eq!(alias_in("channels:\n  - conda-forge\n"), None);
    }

    #[test]
    fn a_lock_cannot_name_a_file_outside_the_channel() {
        assert!(["../x.conda", "a/../../x.conda", "/x.conda"].iter().all(|file| address(file).is_err()));
        assert!(address("noarch/a?b.conda").unwrap().path().ends_with("/conda-forge/noarch/a%3Fb.conda"));
    }
}
