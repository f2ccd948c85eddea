//! The languages of a package's compiled parts.

use envbuild_model::Source;
use envbuild_model::evidence::Language;

use super::Draft;
use crate::{names, path};

impl Draft<'_> {
    pub(super) fn compiles(&mut self, language: Language, at: &Source) {
        if self.package.native.iter().all(|known| known.value != language) {
            self.package.native.push(at.cite(language));
        }
    }

    /// Build tools give some languages away, and the sources that lie among the modules give the rest.
    pub(super) fn find_native_parts(&mut self) {
        let tools = self.build_tools().filter_map(|tool| {
            Some(tool.at.cite(match tool.value.name().as_str() {
                "maturin" | "setuptools-rust" => Language::Rust,
                "cython" => Language::Cython,
                "meson-python" | "scikit-build" | "scikit-build-core" | "pybind11" | "nanobind"
                | "extension-helpers" => Language::C,
                _ => return None,
            }))
        });
        for language in tools.collect::<Vec<_>>() {
            self.compiles(language.value, &language.at);
        }
        let tree = self.tree;
        let bazel = ["BUILD", "BUILD.bazel"].map(|name| self.file(name)).into_iter().find(|file| tree.has(file));
        let has_sources = |_: &String| tree.under(&self.package.dir).iter().any(|file| file.ends_with(".cc"));
        self.package.bazel = bazel.filter(has_sources).map(|file| Source::new(file, 1));
        let may_compile = self.may_compile || !self.package.native.is_empty();
        if !may_compile && !tree.has(&self.file("setup.py")) {
            return;
        }
        let homes = self
            .package
            .import_roots
            .iter()
            .flat_map(|root| self.package.modules.iter().map(|module| path::child(root, module)));
        for home in homes.chain([self.file("src")]).collect::<Vec<_>>() {
            for file in tree.under(&home) {
                let language = match file.rsplit('.').next() {
                    Some("c" | "cc" | "cpp") if may_compile => Language::C,
                    Some("pyx") => Language::Cython,
                    Some("f" | "f90") if may_compile => Language::Fortran,
                    _ => continue,
                };
                if !names::in_test_folder(file) && !names::is_stray(file) {
                    self.compiles(language, &Source::new(file, 1));
                }
            }
        }
    }
}
