//! The options by which a build takes a library from the system.

use envbuild_model::Source;
use envbuild_model::evidence::Switch;

use super::Draft;
use crate::path;

const TEMPLATES: [&str; 4] = [".template", ".example", ".sample", ".dist"];
const MESON_OPTIONS: [&str; 2] = ["meson.options", "meson_options.txt"];
const MOST_SWITCHES: usize = 64;

impl Draft<'_> {
    /// They stand among Meson's options, or in the template of a `.cfg` file, mostly as comments.
    pub(super) fn find_switches(&mut self) {
        let tree = self.tree;
        for name in MESON_OPTIONS {
            let (source, file) = (self.file(name), self.file("system-libraries.ini"));
            for (number, line) in (1..).zip(tree.text(&source).unwrap_or_default().lines()) {
                let option = line.strip_prefix("option(").and_then(|rest| rest.split('\'').nth(1));
                self.add_switch(Source::new(&source, number), &file, Switch::OF_MESON, option);
            }
        }
        let beside = tree.under(&self.package.dir).iter().filter(|path| path::parent(path) == self.package.dir);
        let filled = |path: &'_ String| TEMPLATES.iter().find_map(|end| path.strip_suffix(end)).map(str::to_owned);
        let templates: Vec<_> = beside.filter_map(|path| Some((path, filled(path)?))).collect();
        for (source, file) in templates.iter().filter(|(_, file)| file.ends_with(".cfg") && !tree.has(file)) {
            let (text, mut section) = (tree.text(source).unwrap_or_default(), "");
            for (number, line) in (1..).zip(text.lines().map(|line| line.trim_start_matches(['#', ' ']).trim_end())) {
                section = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(section);
                let option = line.split_once('=').map(|(option, _)| option.trim()).filter(|_| !section.is_empty());
                self.add_switch(Source::new(*source, number), file, section, option);
            }
        }
    }

    fn add_switch(&mut self, at: Source, file: &str, section: &str, option: Option<&str>) {
        let words: Vec<&str> = option.unwrap_or_default().split(['-', '_']).collect();
        if let (["system", library] | ["use" | "with", "system", library], Some(option)) = (words.as_slice(), option)
            && library.starts_with(|c: char| c.is_ascii_alphabetic())
            && library.chars().all(|c| c.is_ascii_alphanumeric())
            && self.package.switches.len() < MOST_SWITCHES
        {
            let (library, file) = (library.to_lowercase(), file.to_owned());
            self.package.switches.push(at.cite(Switch {
                library,
                file,
                section: section.into(),
                option: option.into(),
            }));
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::testing::evidence;

    #[test]
    fn switches_stand_in_templates_and_among_mesons_options() {
        let found = evidence(
            "
            //- setup.py
            from setuptools import setup; setup(name='a')
            //- build.cfg.template
            [libs]
            # Set system_x = True to link.
            #system_zlib = False
            //- tracked.cfg
            //- tracked.cfg.example
            [libs]
            system_png = False
            //- meson.options
            option('use-system-qhull', type: 'boolean')",
        );
        let shown =
            found.packages[0].switches.iter().map(|it| format!("{} {} {}", it.at, it.value.library, it.value.file));
        let expected = ["meson.options:1 qhull system-libraries.ini", "build.cfg.template:3 zlib build.cfg"];
        assert_eq!(shown.collect::<Vec<_>>(), expected);
    }
}
