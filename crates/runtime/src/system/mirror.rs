//! How this host reaches Debian's packages.

use std::env;
use std::process::Command;

use envbuild_model::Error;
use envbuild_model::text::{decode, tail, without_credentials};

use super::recipe::recipe;

const OVERRIDE: &str = "ENVBUILD_DEBIAN_MIRROR";
/// A source that serves the updates of one of these is a mirror of Debian, and not a vendor's or Ubuntu's.
const SUITES: [&str; 8] = ["buster", "bullseye", "bookworm", "trixie", "forky", "oldstable", "stable", "testing"];
/// The settings of the host's apt that concern the way to a mirror.
const HONOURED: [&str; 4] =
    ["acquire::http::proxy", "acquire::https::proxy", "acquire::check-valid-until", "acquire::check-date"];

pub(super) struct Mirror {
    /// A `sources.list`, unless the host names no mirror and Debian's tools should use their own.
    pub sources: Option<String>,
    /// Lines of an `apt.conf`.
    pub settings: String,
}

impl Mirror {
    pub fn of_host() -> Self {
        let sources = match env::var(OVERRIDE).ok().filter(|address| !address.is_empty()) {
            Some(address) => Some(source(&address, "")),
            None => sources_among(&ask(
                "apt-get",
                &["indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)"],
            )),
        };
        let settings = format!("Acquire::Retries \"3\";\n{}", honoured(&ask("apt-config", &["dump"])));
        Self { sources, settings }
    }
}

/// The proxy that the host's variables give for each scheme.
pub(super) fn proxies() -> impl Iterator<Item = (&'static str, String)> {
    ["http", "https"].into_iter().filter_map(|scheme| Some((scheme, variable(&format!("{scheme}_proxy"))?)))
}

/// A variable that people spell in either case.
pub(super) fn variable(name: &str) -> Option<String> {
    [name, &name.to_uppercase()].into_iter().find_map(|name| env::var(name).ok().filter(|value| !value.is_empty()))
}

/// The error for a step that needed the mirror, with the end of its log.
pub(super) fn failure(doing: &str, log: &str) -> Error {
    let hint = format!("check the network and the proxy, or set {OVERRIDE} to a mirror that answers");
    Error::infrastructure(format!("cannot {doing}:\n{}", without_credentials(&tail(log, 12))), hint)
}

/// What a program prints, or nothing on a host that does not have it.
fn ask(program: &str, arguments: &[&str]) -> String {
    Command::new(program).args(arguments).output().map(|output| decode(&output.stdout)).unwrap_or_default()
}

fn source(address: &str, pocket: &str) -> String {
    format!("deb {address} {}{pocket} main\n", recipe().release)
}

/// Our sources, from lines that each give a suite and an address of the host's.
fn sources_among(targets: &str) -> Option<String> {
    let serving = |pocket: &str| {
        targets.lines().filter_map(|line| line.split_once(' ')).find_map(|(suite, address)| {
            (SUITES.contains(&suite.strip_suffix(pocket)?) && address.starts_with("http")).then_some(address)
        })
    };
    let main = serving("-updates")?;
    let security = serving("-security").map(|address| source(address, "-security")).unwrap_or_default();
    Some(source(main, "") + &source(main, "-updates") + &security)
}

fn honoured(dump: &str) -> String {
    let is_honoured = |line: &&str| {
        let name = line.split(' ').next().unwrap_or_default().to_lowercase();
        HONOURED
            .iter()
            .any(|wanted| name.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with("::")))
    };
    dump.lines().filter(is_honoured).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mirror_is_the_source_that_serves_debians_updates() {
        let targets = "trixie https://vendor.example/apt/\ntrixie http://m.example/d/\n\
                       trixie-updates http://m.example/d/\ntrixie-security http://m.example/s/\n";
        let expected = "deb http://m.example/d/ bookworm main\ndeb http://m.example/d/ bookworm-updates main\n\
                        deb http://m.example/s/ bookworm-security main\n";
        assert_eq!(sources_among(targets).as_deref(), Some(expected));
        assert_eq!(sources_among("noble http://u.example/\nnoble-updates http://u.example/\n"), None);
    }

    #[test]
    fn only_settings_for_the_way_to_a_mirror_are_taken() {
        let kept = "Acquire::http::Proxy \"http://p.example\";\nAcquire::http::Proxy::m.example \"DIRECT\";\n";
        let dump =
            format!("Acquire::AllowInsecureRepositories \"1\";\n{kept}Acquire::http::Proxy-Auto-Detect \"/x\";\n");
        assert_eq!(honoured(&dump), kept);
    }

    #[test]
    fn errors_hold_no_credentials() {
        let error = failure("update", "E: http://me:p@ss@m.example/a@b and https://token@p.example failed");
        assert_eq!(error.cause, "cannot update:\nE: http://m.example/a@b and https://p.example failed");
    }
}
