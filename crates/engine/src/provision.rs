//! From a lock to an environment.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;

use envbuild_model::lock::{Lock, ZONES};
use envbuild_model::plan::Service;
use envbuild_model::{Context, Error, Name, PREFIX, Result, TESTBED, Version};
use envbuild_runtime::{Job, Output};
use envbuild_store::{Layer, link_tree, parallel, remove_tree};

use crate::build::{Asking, Installed, Tree, Unbuilt};
use crate::ground::{Foundation, Ground};
use crate::lock::Locked;
use crate::{Environment, Halt, Part, Step, Task};

pub(crate) struct Provisioned {
    pub environment: Environment,
    /// The version that each locked distribution must report.
    pub versions: BTreeMap<Name, String>,
    /// The checkout's own distributions, with their versions.
    pub projects: Vec<(Name, Version)>,
}

impl Task<'_> {
    /// Lays out what lies under a lock that was made earlier.
    pub(crate) fn replay(&self, lock: Lock) -> Step<Locked> {
        let (tree, ground) = parallel::both(|| Ok::<_, Halt>(self.tree()?), || self.ground(&Foundation::of(&lock)))?;
        Ok(Locked { notes: tree.notes.clone(), lock, ground, tree })
    }

    pub(crate) fn provision(&self, Locked { lock, ground, tree, .. }: &Locked) -> Step<Provisioned> {
        let packages = || {
            let installed = self.install_all(ground, &lock.packages)?;
            Ok::<_, Halt>((self.merged(&installed)?, installed))
        };
        let what = format!("installing {} packages", lock.packages.len());
        let (merged, installed) = self.journal.stage("install", &what, packages)?;
        let projects = self.projects(lock, ground, tree)?;

        let mut prefix: Vec<Part> = projects.iter().map(Installed::files).collect();
        prefix.extend(self.path_layer(lock.python, &lock.setup.projects)?);
        prefix.extend(ground.under(merged));
        let testbed = projects.iter().map(Installed::products).chain(tree.parts.iter().cloned()).collect();
        let from_conda = ground.distributions().into_iter();
        let mut versions: BTreeMap<_, _> = from_conda.map(|found| (found.name, found.version.to_string())).collect();
        for (package, installed) in lock.packages.iter().zip(&installed) {
            // Old source releases may call themselves otherwise than their file does.
            match package.build {
                Some(_) => installed.metadata().map(|built| versions.insert(built.name, built.version.to_string()))?,
                None => versions.insert(package.name.clone(), package.version.to_string()),
            };
        }
        let root = self.furnish(ground, &lock.setup.services)?;
        let environment = Environment::new(&self.engine.store, root, prefix, testbed, lock.setup.clone())?;
        Ok(Provisioned {
            environment: if lock.setup.precompiled { self.precompile(&environment, ground)? } else { environment },
            versions,
            projects: projects
                .iter()
                .map(|project| project.metadata().map(|own| (own.name, own.version)))
                .collect::<Result<_>>()?,
        })
    }

    /// A root whose time zones are those of the prefix, and in which the services' host names lead to the loopback.
    fn furnish(&self, Ground { root, zones, .. }: &Ground, services: &[Service]) -> Result<Layer> {
        let lines: String =
            services.iter().filter_map(Service::host).map(|host| format!("127.0.0.1 {host}\n")).collect();
        self.engine.store.layer("furnished", &(root, zones.is_some(), &lines), |draft| {
            link_tree(root.path(), draft)?;
            let (hosts, system_zones) = (draft.join("etc/hosts"), draft.join("usr").join(ZONES));
            let furnish = || {
                if zones.is_some() {
                    remove_tree(&system_zones)?;
                    symlink(format!("{PREFIX}/{ZONES}"), &system_zones)?;
                }
                // The file is a link to the shared one, so it is replaced, not written.
                let text = fs::read_to_string(&hosts)?;
                fs::remove_file(&hosts).and_then(|()| fs::write(&hosts, text + &lines))
            };
            furnish().doing(|| format!("write in {}", draft.display()))
        })
    }

    /// Compiles every module that compiles. Its bytecode is kept apart, or a plan without this step would work in
    /// one store and not in another.
    fn precompile(&self, environment: &Environment, ground: &Ground) -> Result<Environment> {
        let site = format!("{PREFIX}/{}", ground.python.site_packages());
        let argv = ["python", "-E", "-S", "-m", "compileall", "-q", &site, TESTBED].map(String::from).into();
        let scratch = self.engine.store.scratch()?;
        let output = Output::Log(scratch.path().join("log"));
        let mut job = Job { output, cwd: "/".into(), ..environment.job(argv, self.engine.limits()) };
        // Half of the modules must not be kept as if they were all.
        let compile = |set_up: &dyn Fn(&mut Job)| {
            set_up(&mut job);
            match self.engine.executor()?.run(&job)?.unless_killed()?.limit {
                Some(limit) => Err(Error::infrastructure(format!("compiling reached {limit}"), "raise that limit")),
                None => Ok(()),
            }
        };
        let compiled = || self.warmth(ground, &[], "all").beforehand().during(environment, compile);
        Ok(self.journal.stage("install", "compiling every module", compiled)?.1)
    }

    pub(crate) fn projects(&self, lock: &Lock, ground: &Ground, tree: &Tree) -> Step<Vec<Installed>> {
        let built = lock.setup.projects.iter().filter_map(|project| Some((project, project.build.as_ref()?)));
        built
            .map(|(project, build)| {
                let tools = lock.build_tools.get(&project.dir).map_or(&[][..], Vec::as_slice);
                self.build_project(ground, tree, (project, build), tools, Asking::Settled).map_err(Unbuilt::into_halt)
            })
            .collect()
    }
}
