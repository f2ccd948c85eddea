//! Requirements and constraints files, with their includes followed.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use envbuild_model::evidence::{Install, Package, RequirementFile};
use envbuild_model::{Cited, Requirement, Source};

use crate::names::{self, NAMES};
use crate::tree::Tree;
use crate::{path, pip};

const MAX_FOUND_FILES: usize = 100;
const MAX_FOLDER_DEPTH: usize = 3;
const MAX_INCLUDE_DEPTH: usize = 16;
/// For one file with all that it includes.
const MAX_LINES: usize = 10_000;

/// The files whose names or folders say that they list requirements, outermost first.
pub fn find(tree: &Tree) -> Vec<&String> {
    let speaks = |name: &str| {
        let name = name.to_ascii_lowercase();
        ["require", "constraints", "reqs"].iter().any(|word| name.contains(word)) || name == "deps"
    };
    let is_list = |file: &&String| {
        [".txt", ".in", ".pip", "-requires", "-requirements"].iter().any(|suffix| file.ends_with(suffix))
            && path::folders(file).count() <= MAX_FOLDER_DEPTH
            && (speaks(path::name(file)) || speaks(path::name(path::parent(file))))
            && !path::folders(file).any(|dir| names::is_stray_folder(dir) && dir != ".ci" || dir.ends_with(".egg-info"))
    };
    let mut files: Vec<_> = tree.paths().iter().filter(is_list).collect();
    files.sort_by_key(|file| path::folders(file).count());
    files.truncate(MAX_FOUND_FILES);
    files
}

pub struct Reader<'a> {
    tree: &'a Tree,
    packages: &'a [Package],
    parsed: HashMap<String, Rc<[Cited<Install>]>>,
}

#[derive(Default)]
struct Walk {
    installs: Vec<Cited<Install>>,
    /// Each file, and whether it was taken as constraints.
    seen: HashSet<(String, bool)>,
    open: Vec<String>,
}

impl<'a> Reader<'a> {
    pub fn new(tree: &'a Tree, packages: &'a [Package]) -> Self {
        Self { tree, packages, parsed: HashMap::new() }
    }

    /// `None` where there is no such file, or it is a lock in TOML, which `-r` takes too.
    pub fn file(&mut self, file: &str) -> Option<RequirementFile> {
        (self.tree.has(file) && !file.ends_with(".toml")).then(|| {
            let mut walk = Walk::default();
            self.follow(file, false, &mut walk);
            RequirementFile { installs: walk.installs }
        })
    }

    /// Only the requirements of a file, for packaging that takes its dependencies from one.
    pub fn requirements(&mut self, file: &str) -> Vec<Cited<Requirement>> {
        let requirement = |Cited { value, at }| match value {
            Install::Requirement(value) => Some(Cited { value, at }),
            _ => None,
        };
        self.file(file).into_iter().flat_map(|file| file.installs).filter_map(requirement).collect()
    }

    fn follow(&mut self, file: &str, constrains: bool, walk: &mut Walk) {
        if !walk.seen.insert((file.to_owned(), constrains)) {
            return;
        }
        walk.open.push(file.to_owned());
        for Cited { value, at } in self.lines(file).iter() {
            if walk.installs.len() >= MAX_LINES {
                self.tree.warn(at.clone(), format!("not read past {MAX_LINES} requirements"));
                break;
            }
            match value {
                Install::File(other) | Install::ConstraintFile(other) => match self.obstacle(other, walk) {
                    Some(why) => self.tree.warn(at.clone(), format!("{other} is not included: {why}")),
                    None => self.follow(other, constrains || matches!(value, Install::ConstraintFile(_)), walk),
                },
                Install::Requirement(pin) if constrains => {
                    walk.installs.push(at.cite(Install::Constraint(pin.clone())))
                }
                _ if constrains => {}
                _ => walk.installs.push(at.cite(value.clone())),
            }
        }
        walk.open.pop();
    }

    fn obstacle(&self, file: &str, walk: &Walk) -> Option<String> {
        if !self.tree.has(file) {
            Some("the commit has no such file".to_owned())
        } else if walk.open.iter().any(|open| open == file) {
            Some("it includes itself".to_owned())
        } else {
            (walk.open.len() >= MAX_INCLUDE_DEPTH).then(|| format!("includes nest over {MAX_INCLUDE_DEPTH} deep"))
        }
    }

    fn lines(&mut self, file: &str) -> Rc<[Cited<Install>]> {
        if let Some(lines) = self.parsed.get(file) {
            return lines.clone();
        }
        let text = self.tree.text(file).unwrap_or_default();
        let lines = logical_lines(&text).take(MAX_LINES + 1);
        let lines: Rc<[_]> = lines.flat_map(|(number, line)| self.line(&line, &Source::new(file, number))).collect();
        self.parsed.insert(file.to_owned(), lines.clone());
        lines
    }

    /// One line of a requirements file, or of a conda file's `pip` list.
    pub fn line(&self, text: &str, at: &Source) -> Vec<Cited<Install>> {
        // People run pip from the folder of the package that the file belongs to.
        let homes = self.packages.iter().map(|package| package.dir.as_str());
        let cwd = homes.filter(|dir| path::within(&at.file, dir).is_some()).max_by_key(|dir| dir.len());
        let installs = pip::line(text, path::parent(&at.file), cwd.unwrap_or_default());
        let installs = installs.inspect_err(|why| self.tree.warn(at.clone(), why.clone())).unwrap_or_default();
        installs.into_iter().filter_map(|install| Some(at.cite(self.thawed(install, at)?))).collect()
    }

    /// Leaves out what only a freeze of someone's machine would list.
    fn thawed(&self, install: Install, at: &Source) -> Option<Install> {
        let Install::Requirement(requirement) = &install else { return Some(install) };
        let name = requirement.name();
        let own = self.packages.first().filter(|main| main.name.as_ref().is_some_and(|own| own.value == *name));
        let why = match own {
            Some(main) if !requirement.extras().is_empty() => {
                return Some(Install::Local { dir: main.dir.clone(), extras: requirement.extras().to_vec() });
            }
            Some(_) => "it is the project itself",
            None if requirement.marker().is_none() && NAMES.frozen_strays.has(name.as_str()) => {
                "it belongs to the machine that the list was made on"
            }
            None => return Some(install),
        };
        self.tree.warn(at.clone(), format!("{name} is dropped: {why}"));
        None
    }
}

/// The lines that say something, joined where they end in `\`, each with the number of its first.
fn logical_lines(text: &str) -> impl Iterator<Item = (u32, String)> {
    let mut lines = (1..).zip(text.lines().map(pip::without_comment));
    std::iter::from_fn(move || {
        let (number, mut last) = lines.find(|(_, line)| !line.is_empty())?;
        let mut joined = String::new();
        while let Some(start) = last.strip_suffix('\\') {
            joined.extend([start, " "]);
            last = lines.next().map_or("", |(_, line)| line);
        }
        Some((number, joined + last))
    })
}
