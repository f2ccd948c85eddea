//! pip, conda, apt and flit.

use envbuild_model::evidence::Install;
use envbuild_model::{Name, TESTBED};

use super::options::Options;
use crate::jobs::aside;
use crate::jobs::knowledge::KNOWN;
use crate::jobs::run::{Run, Status};
use crate::jobs::text::{UNSET, is_resolved, matches, split_words, without_unset_version};
use crate::pip;

const CONDA_VALUED: &str = "-n --name -p --prefix -c --channel -f --file --solver --cwd -r --root-prefix";

impl Run<'_> {
    pub(super) fn pip(&mut self, args: &[String]) {
        match Options::leading(args, "--python --cache-dir --log --timeout --retries").rest {
            [verb, args @ ..] if verb == "install" => self.pip_install(args),
            [verb, args @ ..] if verb == "sync" => self.pip_sync(args),
            _ => {}
        }
    }

    pub(super) fn pip_sync(&mut self, args: &[String]) {
        for file in Options::parse(args, "--python -p").operands {
            self.install_file(file, Install::File);
        }
    }

    /// The arguments of `pip install`.
    pub fn pip_install(&mut self, args: &[String]) {
        let options = Options::parse(args, "--resolution");
        if options.operands.is_empty() || !options.operands.iter().all(|name| KNOWN.drivers.has(name)) {
            self.note_resolution(&options);
        }
        let is_nightly = |word: &String| word.contains("://") && word.contains("nightly");
        self.set_aside(args.iter().any(is_nightly).then_some(aside::PRERELEASE));
        let mut words: Vec<String> = Vec::new();
        for word in args {
            match self.pip_word(without_unset_version(word)) {
                Some(word) => words.push(word),
                None => drop(words.pop_if(|option| matches!(option.as_str(), "-r" | "-c" | "-e" | "-i" | "-f"))),
            }
        }
        for install in pip::arguments(&words, self.place.cwd.trim_start_matches('/')) {
            self.pip_target(install);
        }
        if options.has("--all-extras") {
            self.install_local(".", &self.declared_extras().iter().map(String::as_str).collect::<Vec<_>>());
        }
        if let Some(file) = self.value("PIP_CONSTRAINT").or_else(|| self.value("UV_CONSTRAINT")) {
            self.install_file(&file, Install::ConstraintFile);
        }
    }

    /// A dependency as tox and Hatch list it: one requirement, or options.
    pub fn requirement_line(&mut self, line: &str) {
        self.pip_install(&if line.starts_with('-') { split_words(line) } else { vec![line.into()] });
    }

    /// Notes the options that make an installer leave the newest releases.
    pub(super) fn note_resolution(&mut self, options: &Options) {
        let resolution = options.value("--resolution").map(String::from).or_else(|| self.value("UV_RESOLUTION"));
        self.set_aside(resolution.is_some_and(|how| how.starts_with("lowest")).then_some(aside::MINIMUM));
        self.set_aside(options.has("--pre").then_some(aside::PRERELEASE));
    }

    /// A word of pip's, unless it is unresolved. A wheel or an sdist that the job has built stands for the project.
    fn pip_word(&self, word: &str) -> Option<String> {
        let (target, extras) = word.split_at(word.rfind('[').filter(|_| word.ends_with(']')).unwrap_or(word.len()));
        let is_archive = [".whl", ".tar.gz", ".zip", "*"].iter().any(|end| target.ends_with(end));
        let is_built = is_archive && !target.contains("://") && (target.contains("dist/") || target.starts_with('*'));
        let target = if is_built { TESTBED } else { target };
        // pip's reader takes no absolute paths, so they climb from the working directory to the top.
        let starts = ["", "-r", "-c", "-e", "--requirement=", "--constraint="];
        let absolute = starts.iter().find_map(|option| Some((option, target.strip_prefix(option)?.strip_prefix('/')?)));
        let climb = |(option, path)| format!("{option}./{}{path}", "../".repeat(self.place.depth()));
        Some(absolute.map_or(target.into(), climb) + &extras.replace(UNSET, "")).filter(|word| is_resolved(word))
    }

    /// Paths in `install` start at the top of the job's file system.
    fn pip_target(&mut self, install: Install) {
        match install {
            Install::File(file) if file.ends_with("pyproject.toml") => self.install_local(&format!("/{file}/.."), &[]),
            Install::File(file) => self.install_file(&format!("/{file}"), Install::File),
            Install::ConstraintFile(file) => self.install_file(&format!("/{file}"), Install::ConstraintFile),
            Install::Local { dir, extras } => {
                self.install_local(&format!("/{dir}"), &extras.iter().map(Name::as_str).collect::<Vec<_>>())
            }
            Install::Group { dir, name } => self.install_groups(&format!("/{dir}"), &[name.as_str()]),
            other => self.install(other),
        }
    }

    /// Files that are not in the checkout were made by the job, and are left out.
    pub fn install_file(&mut self, file: &str, kind: fn(String) -> Install) {
        let Some(path) = self.place.locate(file) else { return };
        let candidates = self.project.tree.starting_with(path.split('*').next().unwrap_or_default());
        for path in candidates.iter().take(1000).filter(|candidate| matches(&path, candidate)) {
            self.install(kind(path.clone()));
        }
    }

    /// The folder, relative to the root, if it holds packaging files.
    pub fn package_dir(&self, dir: &str) -> Option<String> {
        let has = |file| {
            self.place
                .locate(&format!("{}/{file}", self.place.absolute(dir)))
                .is_some_and(|path| self.project.tree.has(&path))
        };
        self.place.locate(dir).filter(|_| ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile"].into_iter().any(has))
    }

    pub fn install_local(&mut self, dir: &str, extras: &[&str]) {
        if let Some(dir) = self.package_dir(dir) {
            self.install(Install::Local { dir, extras: extras.iter().map(|extra| Name::new(extra)).collect() });
        }
    }

    pub fn install_groups(&mut self, dir: &str, groups: &[&str]) {
        let Some(dir) = self.package_dir(dir) else { return };
        for group in groups {
            self.install(Install::Group { dir: dir.clone(), name: Name::new(group) });
        }
    }

    /// The extras that the package in the working directory declares.
    pub fn declared_extras(&self) -> Vec<String> {
        let dir = self.place.locate(".");
        let packages = self.project.evidence.packages.iter().filter(|package| Some(&package.dir) == dir.as_ref());
        packages.flat_map(|package| package.extras.keys().map(Name::to_string)).collect()
    }

    pub(super) fn flit(&mut self, args: &[String]) {
        let options = Options::parse(args, "--deps --extras --python");
        let declared = self.declared_extras();
        let wanted = |extra: &&str| match options.value("--deps").unwrap_or("all") {
            "all" => !options.has("--extras"),
            "develop" => ["test", "doc", "dev"].contains(extra),
            _ => false,
        };
        let extras: Vec<&str> =
            declared.iter().map(String::as_str).filter(wanted).chain(options.items("--extras")).collect();
        self.install_local(".", &extras);
    }

    pub(super) fn conda(&mut self, args: &[String]) -> Status {
        if args.first()? == "run" {
            return self.wrapped(&args[1..], CONDA_VALUED);
        }
        let options = Options::parse(args, CONDA_VALUED);
        match options.operands[..] {
            ["create" | "install", ref specs @ ..] | ["env", "create" | "update", ref specs @ ..] => {
                options.values("-f --file").for_each(|file| self.conda_file(file));
                if options.operands[0] == "env" && !options.has("-f --file") {
                    self.conda_file("environment.yml");
                }
                specs.iter().for_each(|spec| self.conda_spec(spec));
            }
            _ => return None,
        }
        Some(true)
    }

    pub fn conda_file(&mut self, file: &str) {
        let is_yaml = file.ends_with(".yml") || file.ends_with(".yaml");
        self.install_file(file, if is_yaml { Install::CondaFile } else { Install::File });
    }

    /// What the `setup_conda.sh` that many scientific projects fetch installs. Variables tell it.
    pub fn fetched_conda_setup(&mut self) {
        let [conda, pip] =
            ["CONDA_DEPENDENCIES", "PIP_DEPENDENCIES"].map(|name| split_words(&self.value(name).unwrap_or_default()));
        let numpy = self.value("NUMPY_VERSION").map(|_| "numpy");
        for name in ["python", "pytest"].into_iter().chain(numpy).chain(conda.iter().map(String::as_str)) {
            let version = self.value(&format!("{}_VERSION", name.to_uppercase().replace('-', "_")));
            self.set_aside(version.as_ref().filter(|version| version.starts_with("dev")).map(|_| aside::PRERELEASE));
            self.conda_spec(&version.map_or(name.into(), |version| format!("{name}={version}")));
        }
        self.pip_install(&pip);
    }

    pub fn conda_spec(&mut self, spec: &str) {
        let spec = without_unset_version(spec);
        let (name, version) = spec.split_at(spec.find(['=', '<', '>', ' ']).unwrap_or(spec.len()));
        if name == "python" {
            self.use_python(version);
        } else if is_resolved(spec)
            && name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && !name.starts_with("conda")
        {
            self.install(Install::Conda(spec.into()));
        }
    }

    pub(super) fn apt(&mut self, args: &[String]) {
        if let ["install", ref packages @ ..] = Options::parse(args, "-o -t -c").operands[..] {
            packages.iter().for_each(|package| self.system_package(package));
        }
    }

    pub fn system_package(&mut self, package: &str) {
        let name = package.split(['=', ':']).next().unwrap_or_default();
        let is_valid = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "+-.".contains(c));
        if is_valid && name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
            self.install(Install::System(name.into()));
        }
    }
}
