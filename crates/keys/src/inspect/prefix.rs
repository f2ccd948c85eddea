//! Where an environment stands, and which interpreter it has.

use std::collections::BTreeMap;

use envbuild_model::{Minor, PREFIX, TESTBED};

use super::{field, system};
use crate::image::Config;
use crate::tree::{Tree, file_name, parent};

const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin";
/// Folders whose every entry may be an environment that nothing activates until a shell starts.
const SHELVES: &[&str] = &[
    "/opt/miniconda3/envs",
    "/opt/conda/envs",
    "/opt/miniforge3/envs",
    "/root/miniconda3/envs",
    "/root/.virtualenvs",
    "/root/.cache/pypoetry/virtualenvs",
    "/root/.local/share/virtualenvs",
    "/root/.pyenv/versions",
    "/opt",
    "/root",
    "",
];

pub(super) struct Prefix {
    pub path: String,
    pub python: String,
    pub minor: Minor,
    pub bases: Vec<String>,
    /// The text of `pyvenv.cfg`.
    settings: String,
}

/// The places where an image may keep its environment, likeliest first.
pub(super) fn candidates(root: &impl Tree, config: &Config) -> Vec<String> {
    let mut places = vec![PREFIX.to_owned()];
    places.extend(["VIRTUAL_ENV", "CONDA_PREFIX"].iter().filter_map(|name| config.variable(name)).map(str::to_owned));
    for folder in config.working_dir().into_iter().chain([TESTBED]) {
        places.extend([".venv", "venv"].map(|name| format!("{folder}/{name}")));
    }
    let path = config.variable("PATH").unwrap_or(SYSTEM_PATH).split(':');
    let (system, added): (Vec<_>, Vec<_>) =
        path.filter_map(|folder| folder.strip_suffix("/bin")).map(str::to_owned).partition(|place| place == "/usr");
    places.extend(added.into_iter().filter(|place| !place.is_empty()));
    for shelf in SHELVES {
        places.extend(root.names(shelf).iter().map(|name| format!("{shelf}/{name}")).filter(|place| place != "/usr"));
    }
    places.extend(system);
    places
}

impl Prefix {
    pub fn at(root: &impl Tree, place: &str) -> Option<Self> {
        let path = root.resolve(place).filter(|path| !path.is_empty())?;
        let programs = root.names(&format!("{path}/bin"));
        let name = ["python", "python3", "python2"].into_iter().find(|name| programs.iter().any(|it| it == name))?;
        let python = format!("{path}/bin/{name}");
        let real = root.resolve(&python)?;
        let libraries = root.names(&format!("{path}/lib"));
        // conda links `python3.1` to `python3.10`, so the newest is the real one.
        let minor = minor_of(file_name(&real)).or_else(|| libraries.iter().filter_map(|name| minor_of(name)).max())?;

        let settings = root.text(&format!("{path}/pyvenv.cfg")).unwrap_or_default();
        let linked = root.link_at(&python).filter(|target| target.starts_with('/'));
        let standard = format!("lib/python{minor}/os.py");
        // An old virtualenv copies the interpreter and links the standard library.
        let library = root.resolve(&format!("{path}/{standard}"));
        let spelled = [
            field(&settings, '=', "home").map(parent),
            linked.as_deref().map(|target| parent(parent(target))),
            library.as_deref().map(|file| parent(parent(parent(file)))),
            Some(parent(parent(&real))),
        ];
        let is_base =
            |base: &&str| *base != path && base.starts_with('/') && root.text(&format!("{base}/{standard}")).is_some();
        let mut bases: Vec<String> = spelled.into_iter().flatten().filter(is_base).map(str::to_owned).collect();
        bases.extend(bases.last().and_then(|base| root.resolve(base)));
        bases.dedup();
        Some(Self { path, python, minor, bases, settings })
    }

    /// The folders of packages, in the order of the interpreter's path.
    pub fn sites(&self) -> Vec<String> {
        let shares = field(&self.settings, '=', "include-system-site-packages")
            .is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let Minor(major, _) = self.minor;
        let of = |prefix: &String| match prefix.as_str() {
            "/usr" => vec![
                format!("/usr/local/lib/python{}/dist-packages", self.minor),
                format!("/usr/local/{}", self.minor.site_packages()),
                format!("/usr/lib/python{major}/dist-packages"),
                format!("/usr/lib/python{}/dist-packages", self.minor),
                format!("/usr/{}", self.minor.site_packages()),
            ],
            _ => ["lib", "lib64"].map(|lib| format!("{prefix}/{lib}/python{}/site-packages", self.minor)).into(),
        };
        [&self.path].into_iter().chain(self.bases.last().filter(|_| shares)).flat_map(of).collect()
    }

    /// The interpreter's version, as exactly as any file states it.
    pub fn version(&self, root: &impl Tree, debian: &BTreeMap<String, String>) -> String {
        let (base, minor) = (self.bases.last().unwrap_or(&self.path), self.minor);
        let header = || {
            let text = ["", "m"]
                .iter()
                .find_map(|abi| root.text(&format!("{base}/include/python{minor}{abi}/patchlevel.h")))?;
            let line = text.lines().find(|line| line.split_whitespace().nth(1) == Some("PY_VERSION"))?;
            Some(line.split('"').nth(1)?.trim_end_matches('+').to_owned())
        };
        let packaged = debian.get(&format!("python{minor}-minimal")).filter(|_| base == "/usr");
        let stated = ["version", "version_info"].iter().find_map(|name| field(&self.settings, '=', name));
        let stated = packaged.and_then(|version| version.split(['-', '~']).next()).or(stated);
        let stated = stated.map(|version| version.split('.').take(3).collect::<Vec<_>>().join("."));
        let found = system::conda_python(root, base).or_else(header).or(stated);
        found.filter(|version| version.parse() == Ok(minor)).unwrap_or_else(|| minor.to_string())
    }
}

fn minor_of(name: &str) -> Option<Minor> {
    name.strip_prefix("python")?.trim_end_matches(['m', 't']).parse().ok()
}
