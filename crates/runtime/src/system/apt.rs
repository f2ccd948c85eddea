//! Debian's own apt, run inside a root. It is the only program that is ever given the host's network.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use envbuild_model::lock::Deb;
use envbuild_model::text::{decode, tail};
use envbuild_model::{Context, Error, Result, key_of};
use envbuild_store::{Owner, Scratch, Store};

use super::mirror::{self, Mirror};
use super::{catalogue, tree};
use crate::container::Network;
use crate::{Executor, Job, Mount, Output};

/// Package lists younger than this are not fetched again.
const FRESH: Duration = Duration::from_secs(6 * 3600);
/// The places where distributions keep their certificate bundle.
const BUNDLES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
const SETTINGS: &str = r#"
Dir::State::Lists "/mnt/lists";
Dir::Cache "/mnt";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
Debug::NoLocking "true";
Acquire::Languages "none";
Acquire::ForceHash "SHA256";
APT::Cmd::Pattern-Only "true";
APT::Install-Recommends "false";
APT::Update::Error-Mode "any";
quiet "1";
#clear APT::Update::Post-Invoke;
"#;

pub(super) struct Apt<'a> {
    executor: &'a Executor,
    root: &'a Path,
    /// The package lists and apt's index of them.
    state: PathBuf,
    scratch: Scratch,
    _turn: File,
}

impl<'a> Apt<'a> {
    /// Waits until nobody else uses the store's package lists, and brings them up to date.
    pub fn open(executor: &'a Executor, root: &'a Path) -> Result<Self> {
        let (store, mirror) = (executor.store(), Mirror::of_host());
        let turn = store.hold("apt")?;
        let state = store.area(&format!("apt/{}", key_of(&mirror.sources)))?;
        for folder in ["/lists/partial", "/archives/partial"] {
            tree::make_folder(&state, folder)?;
        }
        Owner::current().adopt(&state)?;
        let apt = Self { executor, root, state, scratch: store.scratch()?, _turn: turn };
        apt.configure(&mirror)?;
        apt.update()?;
        Ok(apt)
    }

    pub fn store(&self) -> &Store {
        self.executor.store()
    }

    /// Every file that the root needs in order to have these packages.
    pub fn resolve(&self, names: &[&str]) -> Result<Vec<Deb>> {
        let installed = catalogue::installed(self.root)?;
        // Its exit code says no more than that some name is unknown.
        let (Ok(shown) | Err(shown)) = self.run("apt-cache", &["showpkg"], names, Network::Loopback)?;
        let real = |name| catalogue::real_package(&shown, name, &installed).ok_or_else(|| catalogue::unknown(name));
        let real = names.iter().copied().map(real).collect::<Result<Vec<_>>>()?;
        let options = ["install", "--print-uris", "--yes", "--no-upgrade"];
        match self.run("apt-get", &options, &real, Network::Loopback)? {
            Ok(printed) => Ok(catalogue::downloads(&printed)),
            Err(log) => {
                Err(Error::build(format!("Debian cannot install {} together:\n{}", names.join(", "), tail(&log, 12))))
            }
        }
    }

    /// Downloads these very versions. Returns the folder that holds them, or apt's log.
    pub fn download(&self, debs: &[&Deb]) -> Result<Result<PathBuf, String>> {
        let wanted: Vec<String> = debs.iter().map(|deb| format!("{}={}", deb.name, deb.version)).collect();
        let wanted: Vec<&str> = wanted.iter().map(String::as_str).collect();
        let downloaded = self.run("apt-get", &["download"], &wanted, Network::Host)?;
        if downloaded.is_err() {
            // The lists may be behind the mirror, so the next attempt fetches them anew.
            let _ = fs::remove_file(self.stamp());
        }
        Ok(downloaded.map(|_| self.scratch.path().join("out")))
    }

    fn stamp(&self) -> PathBuf {
        self.state.join("updated")
    }

    fn update(&self) -> Result<()> {
        let age = self
            .stamp()
            .symlink_metadata()
            .and_then(|found| found.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age < FRESH) {
            return Ok(());
        }
        self.run("apt-get", &["update"], &[], Network::Host)?
            .map_err(|log| mirror::failure("fetch Debian's package lists", &log))?;
        tree::put(&self.state, "/updated", "")
    }

    /// Gives apt what it needs of the host: the mirror, the proxy, name servers and trusted certificates.
    fn configure(&self, mirror: &Mirror) -> Result<()> {
        let folder = self.scratch.dir("in")?;
        let read = |path: &str| fs::read(path).ok().map(|bytes| decode(&bytes));
        let mut settings = SETTINGS.to_owned();
        // A job's variables are arguments, which anyone can read, and a proxy's address may hold a password.
        for (scheme, proxy) in mirror::proxies() {
            settings += &format!("Acquire::{scheme}::Proxy \"{}\";\n", proxy.replace('"', "%22"));
        }
        settings += &mirror.settings;
        if let Some(sources) = &mirror.sources {
            tree::put(&folder, "/sources.list", sources)?;
            settings += "Dir::Etc::SourceList \"/envbuild/in/sources.list\";\nDir::Etc::SourceParts \"/dev/null\";\n";
        }
        let chosen = std::env::var("SSL_CERT_FILE").ok();
        if let Some(bundle) = chosen.as_deref().into_iter().chain(BUNDLES).find_map(read) {
            tree::put(&folder, "/bundle.pem", &bundle)?;
            settings += "Acquire::https::CaInfo \"/envbuild/in/bundle.pem\";\n";
        }
        for name in ["hosts", "resolv.conf"] {
            tree::put(&folder, name, &read(&format!("/etc/{name}")).unwrap_or_default())?;
        }
        tree::put(&folder, "/apt.conf", &settings)
    }

    /// What the program printed: `Ok` if it succeeded.
    fn run(
        &self,
        program: &str,
        options: &[&str],
        packages: &[&str],
        network: Network,
    ) -> Result<Result<String, String>> {
        let (given, log) = (self.scratch.path().join("in"), self.scratch.path().join("apt.log"));
        let mut job = Job::new((), [&[program, "-c", "/envbuild/in/apt.conf"], options, &["--"], packages].concat());
        job.mounts = vec![
            Mount::ReadOnly { from: given.join("hosts"), to: "/etc/hosts".into() },
            Mount::ReadOnly { from: given.join("resolv.conf"), to: "/etc/resolv.conf".into() },
            Mount::ReadOnly { from: given, to: "/envbuild/in".into() },
            Mount::Writable { from: self.scratch.dir("out")?, to: "/envbuild/out".into() },
            Mount::Writable { from: self.state.clone(), to: "/mnt".into() },
        ];
        job.variables.extend(mirror::variable("no_proxy").map(|hosts| ("no_proxy".into(), hosts)));
        job.cwd = "/envbuild/out".into();
        job.output = Output::Log(log.clone());
        let exit = self.executor.run_on(self.root, &job, network)?.unless_killed()?;
        let printed = decode(&fs::read(&log).doing(|| format!("read {}", log.display()))?);
        Ok(if exit.success() { Ok(printed) } else { Err(printed) })
    }
}
