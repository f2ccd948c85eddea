//! A package's own name and version, where its packaging only points at them.

use envbuild_model::{Cited, Source};

use super::{Draft, module_in};
use crate::names::NAMES;
use crate::{path, tag};

const VARIABLES: [&str; 3] = ["__version__", "VERSION", "version"];
const MODULES: [&str; 6] = ["", "._version", ".version", ".__version__", ".__about__", ".release"];
const CHANGELOG_LINES: usize = 200;

impl Draft<'_> {
    /// Looks in the usual modules. Where git gives the version, the changelog's newest one can stand in for a tag.
    pub(super) fn find_version(&mut self) {
        if self.package.version.is_some() {
            return;
        }
        let package = &self.package;
        let version = if package.version_from_git {
            self.changelogs().into_iter().find_map(|file| self.version_in_changelog(file))
        } else {
            let home = package.import_roots.first().zip(package.modules.first());
            let files =
                MODULES.iter().filter_map(|suffix| module_in(self.tree, home?.0, &format!("{}{suffix}", home?.1)));
            files.into_iter().find_map(|file| self.version_in_source(&file))
        };
        self.set_version(version);
    }

    /// A `setup.py` that picks its name out of the source finds it in `__title__`.
    pub(super) fn find_name(&mut self) {
        let package = &self.package;
        let ([root], [module], None) = (&package.import_roots[..], &package.modules[..], &package.name) else { return };
        let title = MODULES.iter().find_map(|suffix| {
            let file = module_in(self.tree, root, &format!("{module}{suffix}"))?;
            let text = self.tree.text(&file)?;
            let (number, line) = (1..).zip(text.lines()).find(|(_, line)| line.starts_with("__title__"))?;
            Some(Source::new(file, number).cite(line.split(['"', '\'']).nth(1)?.to_owned()))
        });
        self.set_name(title);
    }

    /// A line such as `__version__ = "1.2"` or `VERSION = (1, 2, 0, "final")`.
    pub(super) fn version_in_source(&self, file: &str) -> Option<Cited<String>> {
        (1..).zip(self.tree.text(file)?.lines()).find_map(|(number, line)| {
            let (target, value) = line.split_once('=')?;
            VARIABLES.contains(&target.split(':').next()?.trim_end()).then_some(())?;
            let version = match value.trim().strip_prefix('(') {
                Some(tuple) => {
                    let parts = tuple.split([',', ')']).map(str::trim);
                    parts.take_while(|part| part.parse::<u32>().is_ok()).collect::<Vec<_>>().join(".")
                }
                None => value.split(['"', '\'']).nth(1)?.to_owned(),
            };
            version.starts_with(|c: char| c.is_ascii_digit()).then(|| Source::new(file, number).cite(version))
        })
    }

    /// The whole of a file such as `VERSION`.
    pub(super) fn version_in_text(&self, relative: &str) -> Option<Cited<String>> {
        let file = self.resolve(relative.trim())?;
        Some(Source::new(&file, 1).cite(self.tree.text(&file)?))
    }

    /// The files that list releases, at the top of the package and then among its documents.
    fn changelogs(&self) -> Vec<&String> {
        let is_changelog = |file: &&String| {
            let name = path::name(file);
            let (stem, kind) = name.split_once('.').unwrap_or((name, "txt"));
            ["md", "rst", "txt"].contains(&kind) && NAMES.changelogs.has(&stem.to_lowercase())
        };
        let is_near = |file: &&String| {
            let inner = path::within(file, &self.package.dir).unwrap_or_default();
            !inner.contains('/') || inner.starts_with("doc") && inner.matches('/').count() <= 2
        };
        let mut files: Vec<_> =
            self.tree.under(&self.package.dir).iter().filter(is_near).filter(is_changelog).collect();
        files.sort_by_key(|file| path::folders(file).count());
        files
    }

    fn version_in_changelog(&self, file: &str) -> Option<Cited<String>> {
        (1..).zip(self.tree.text(file)?.lines().take(CHANGELOG_LINES)).find_map(|(number, line)| {
            let is_heading = !line.starts_with([' ', '-', '*', '.']);
            let words = line.split([' ', '[', ']', '#', '(', ')', ':']).filter(|word| is_heading && !word.is_empty());
            let mut versions =
                words.take(2).filter(|word| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit()));
            Some(Source::new(file, number).cite(versions.find_map(tag::version_of)?.to_string()))
        })
    }
}
