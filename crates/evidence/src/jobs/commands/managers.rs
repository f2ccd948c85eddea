//! uv, Poetry, PDM, Pipenv and Rye, which install what the project's own files list, and the scripts they run.

use envbuild_model::evidence::Install;

use super::options::Options;
use crate::jobs::run::{Run, Status};
use crate::jobs::text::{is_resolved, split_words};

const UV_VALUED: &str = "-p --python --extra --group --only-group --no-group --no-extra --with -w --with-editable --from --spec \
    --with-requirements --package --project --directory --resolution --index --index-url --extra-index-url --env-file \
    --prerelease --python-preference --reinstall-package --upgrade-package -P --no-install-package --exclude-newer --color";
const MANAGER_VALUED: &str = "-E --extras --with --without --only -G -dG --group -C --directory --python -L --lockfile \
    --categories -f --format -o --output --features";

impl Run<'_> {
    pub(super) fn uv(&mut self, args: &[String]) -> Status {
        let global = Options::leading(args, UV_VALUED);
        let (verb, args) = global.rest.split_first()?;
        let options = Options::leading(args, UV_VALUED);
        self.process(|run| {
            if let Some(dir) = options.value("--directory").or(global.value("--directory")) {
                run.place.enter(dir);
            }
            let python = options.value("-p --python").map(String::from).or_else(|| run.value("UV_PYTHON"));
            run.use_python(&python.unwrap_or_default());
            match (verb.as_str(), options.rest) {
                ("pip", _) => run.pip(args),
                ("sync" | "export", _) => run.uv_sync(&options),
                ("add", packages) => run.pip_install(packages),
                ("venv", _) => run.use_python(Options::parse(args, UV_VALUED).value("-p --python")?),
                ("python", [verb, version]) if verb == "install" || verb == "pin" => run.use_python(version),
                ("tool", [verb, args @ ..]) if verb == "run" => return run.uv_tool(args),
                ("run", command) => return run.uv_run(&options, command),
                _ => return None,
            }
            Some(true)
        })
    }

    fn uv_run(&mut self, options: &Options, command: &[String]) -> Status {
        if !options.has("--no-sync --no-project") && self.value("UV_NO_SYNC").is_none() {
            self.uv_sync(options);
        }
        self.uv_with(options);
        if options.has("-m --module") {
            self.module(command)
        } else if command.first()?.ends_with(".py") {
            self.python_script(command)
        } else {
            self.command(command)
        }
    }

    /// `uvx` and `pipx run`.
    pub(super) fn uv_tool(&mut self, args: &[String]) -> Status {
        let options = Options::leading(args, UV_VALUED);
        let (tool, args) = options.rest.split_first()?;
        let name = tool.split(['@', '=', '[']).next()?;
        self.use_python(options.value("-p --python").unwrap_or_default());
        if crate::jobs::knowledge::KNOWN.runners.has(name) {
            self.uv_with(&options);
        }
        self.call(|run| run.command(&[&[name.into()], args].concat()))
    }

    fn uv_with(&mut self, options: &Options) {
        options.values("--with -w --with-editable").for_each(|package| self.pip_install(&[package.into()]));
        options.values("--with-requirements").for_each(|file| self.install_file(file, Install::File));
    }

    fn uv_sync(&mut self, options: &Options) {
        self.note_resolution(options);
        let default_groups = !options.has("--no-dev --no-default-groups --only-group");
        let dir = options.value("--project").unwrap_or(".");
        self.sync(dir, options, default_groups, &options.items("--extra"), &options.items("--group --only-group"));
    }

    fn sync(&mut self, dir: &str, options: &Options, default_groups: bool, extras: &[&str], groups: &[&str]) {
        let Some(located) = self.package_dir(dir) else { return };
        let everything = options.items("-G -dG --group").contains(&":all");
        let all_extras = everything || options.has("--all-extras --all-features");
        let all_groups = everything || options.has("--all-groups");
        self.install(Install::Sync { dir: located, default_groups, all_extras, all_groups });
        if !extras.is_empty() {
            self.install_local(dir, extras);
        }
        self.install_groups(dir, groups);
    }

    pub(super) fn manager(&mut self, name: &str, args: &[String]) -> Status {
        let global = Options::leading(args, MANAGER_VALUED);
        let (verb, args) = global.rest.split_first()?;
        let options = Options::parse(args, MANAGER_VALUED);
        match verb.as_str() {
            "run" => {
                let command = Options::leading(args, "").rest;
                return self.named_script(name, command).map_or_else(|| self.wrapped(command, ""), |()| Some(true));
            }
            "install" | "sync" | "update" | "export" => {
                let (extras, groups) = self.chosen_sets(&options);
                let default_groups = match name {
                    "pipenv" => options.has("-d --dev"),
                    _ => !options.has("--no-dev --prod --production --only"),
                };
                let dir = options.value("-C --directory").or(global.value("-C --directory")).unwrap_or(".");
                self.sync(dir, &options, default_groups, &extras, &groups);
                self.pip_install(&options.operands.iter().map(|word| word.to_string()).collect::<Vec<_>>());
            }
            "add" => {
                let names = options.operands.iter().filter(|word| is_resolved(word));
                names.for_each(|word| self.pip_install(&split_words(word.split('@').next().unwrap_or(word))));
            }
            "test" if name == "rye" => return self.module(&["pytest".into()]),
            _ => self.named_script(name, global.rest)?,
        }
        Some(true)
    }

    /// The extras and the groups that a command names. PDM's `-G` names either.
    fn chosen_sets<'o>(&self, options: &Options<'o>) -> (Vec<&'o str>, Vec<&'o str>) {
        let declared = self.declared_extras();
        let either = options.items("-G -dG --group").into_iter().filter(|name| *name != ":all");
        let (mut extras, mut groups): (Vec<_>, Vec<_>) =
            either.partition(|name| declared.contains(&envbuild_model::Name::new(name).to_string()));
        extras.extend(options.items("-E --extras --features"));
        groups.extend(options.items("--with --only").into_iter().filter(|name| *name != "main"));
        (extras, groups)
    }
}
