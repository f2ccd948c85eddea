//! What a command line means for the environment: wrappers come off, and calls are followed.

mod installers;
mod managers;
pub mod options;
mod runners;

use envbuild_model::evidence::Install;

use self::options::Options;
use super::run::{Run, Status};
use super::text::{UNKNOWN, UNSET, is_identifier};
use crate::path;

impl Run<'_> {
    /// Installs and tests are taken to succeed. Other programs may do either.
    pub fn command(&mut self, argv: &[String]) -> Status {
        let (first, args) = argv.split_first()?;
        if let Some((name, value)) = first.split_once('=').filter(|(name, _)| is_identifier(name)) {
            return self.process(|run| {
                run.export(name, value);
                run.command(args)
            });
        }
        let first = first.replace(UNSET, "");
        if first.contains('/')
            && let Some(status) = self.child_script(&first, argv)
        {
            return status;
        }
        match path::name(&first).trim_end_matches(".exe") {
            // A variable that holds the interpreter, or a wrapper such as sudo.
            "" | UNKNOWN if args.first().is_some_and(|word| word == "-m" || word.ends_with(".py")) => self.python(args),
            "" | UNKNOWN => self.wrapped(args, ""),
            name if is_versioned(name, "python") || is_versioned(name, "pypy") => {
                self.use_python(name);
                self.python(args)
            }
            name => self.tool(name, args).unwrap_or_else(|| self.program(&first, args)),
        }
    }

    /// Follows a program that is known by name, whether it runs as itself or through `python -m`.
    fn tool(&mut self, name: &str, args: &[String]) -> Option<Status> {
        match name {
            "sudo" | "env" | "time" | "nice" | "exec" | "builtin" | "travis_retry" | "retry" | "nohup" | "stdbuf"
            | "catchsegv" | "dbus-run-session" | "dbus-launch" | "eatmydata" => {
                return Some(self.wrapped(args, "-u -n"));
            }
            "timeout" | "travis_wait" => {
                let rest = Options::leading(args, "-s -k").rest;
                let limit = rest.first().is_some_and(|word| word.starts_with(|c: char| c.is_ascii_digit()));
                return Some(self.wrapped(&rest[usize::from(limit)..], ""));
            }
            "xvfb-run" => {
                self.serve(name, &[], None);
                return Some(self.wrapped(args, "-s -n -e -f -w --server-args --server-num"));
            }
            "uvx" => return Some(self.uv_tool(args)),
            "pipx" if args.first()? == "run" => return Some(self.uv_tool(&args[1..])),
            "sh" | "bash" | "zsh" | "dash" => return Some(self.subshell(args)),
            "coverage" | "coverage3" | "python-coverage" | "slipcover" => return Some(self.coverage(name, args)),
            "uv" => return Some(self.uv(args)),
            "poetry" | "pdm" | "pipenv" | "rye" => return Some(self.manager(name, args)),
            "conda" | "mamba" | "micromamba" => return Some(self.conda(args)),
            "conda-lock" if args.first()? == "install" => {
                self.install_file(args.last().filter(|lock| !lock.ends_with(".yml"))?, Install::File)
            }
            "flit" if args.first()? == "install" => self.flit(args),
            "easy_install" => self.pip_install(args),
            "pip-sync" => self.pip_sync(args),
            "apt" | "apt-get" | "aptitude" => self.apt(args),
            "maturin" if args.first()? == "develop" => {
                self.install_local(".", &Options::parse(args, "-E").items("-E --extras"))
            }
            "virtualenv" => self.use_python(path::name(Options::parse(args, "-p --python").value("-p --python")?)),
            "pyenv" if matches!(args.first()?.as_str(), "global" | "local" | "shell") => self.use_python(args.get(1)?),
            "tox" | "detox" => self.tox(args),
            "nox" => self.nox(args),
            "hatch" => self.hatch(args)?,
            "poe" | "task" => self.named_script(name, args)?,
            "invoke" | "inv" => self.invoke_tasks(args),
            "just" => self.just(args),
            "make" | "gmake" => self.make(args),
            "git" | "hg" => self.cloned |= args.first()? == "clone",
            _ if is_versioned(name, "pip") => self.pip(args),
            _ => return self.server_command(name, args).map(|()| None),
        }
        Some(Some(true))
    }

    /// Runs the command that follows a wrapper's options.
    fn wrapped(&mut self, args: &[String], valued: &str) -> Status {
        self.call(|run| run.command(Options::leading(args, valued).rest))
    }

    fn child_script(&mut self, file: &str, argv: &[String]) -> Option<Status> {
        let path = self.file(file)?;
        self.process(|run| run.script_file(&path, argv))
    }

    fn subshell(&mut self, args: &[String]) -> Status {
        let rest = Options::leading(args, "-o -eo -euo -exo -euxo").rest;
        let is_inline = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.ends_with('c');
        let first = rest.first()?;
        if args[..args.len() - rest.len()].iter().any(is_inline) {
            return self.process(|run| run.script(first));
        }
        self.child_script(first, rest)?
    }

    fn coverage(&mut self, name: &str, args: &[String]) -> Status {
        let args = if name == "slipcover" { args } else { args.split_first().filter(|(verb, _)| *verb == "run")?.1 };
        let valued = "--source --include --omit --rcfile --concurrency --context --data-file --debug --out";
        let options = Options::leading(args, valued);
        if options.has("-m --module") { self.module(options.rest) } else { self.python_script(options.rest) }
    }

    pub(super) fn python(&mut self, args: &[String]) -> Status {
        let mut rest = args;
        while let Some((word, after)) = rest.split_first() {
            let letters = word.strip_prefix('-').map(|word| word.trim_start_matches(|c| "bBdEIOPqRsStuv3".contains(c)));
            rest = match letters {
                Some("m") => return self.module(after),
                Some("c") => return None,
                Some("W" | "X" | "Q") => after.get(1..)?,
                Some(attached) if attached.starts_with('m') => {
                    return self.module(&[&[attached[1..].into()], after].concat());
                }
                Some(_) => after,
                None if word == UNSET => after,
                None => break,
            };
        }
        self.python_script(rest)
    }

    fn module(&mut self, argv: &[String]) -> Status {
        let (name, args) = argv.split_first()?;
        self.call(|run| {
            run.tool(name.trim_end_matches(".__main__"), args).unwrap_or_else(|| run.test_module(name, args))
        })
    }

    fn server_command(&mut self, name: &str, args: &[String]) -> Option<()> {
        match name {
            "psql" | "mysql" => {
                let words: Vec<&str> = args.iter().flat_map(|word| word.split([' ', ';', '\n'])).collect();
                let at = words.windows(2).position(|pair| pair.join(" ").eq_ignore_ascii_case("create database"))?;
                let is_name = |word: &&&str| !["if", "not", "exists"].contains(&word.to_lowercase().as_str());
                let database = words[at + 2..].iter().find(is_name)?.trim_matches(['`', '"']);
                self.create_database(if name == "psql" { "postgres" } else { name }, database);
            }
            "createdb" => self.create_database("postgres", Options::parse(args, "-U -h -p -O -E -T").operands.first()?),
            "service" | "systemctl" if args.iter().any(|word| word.ends_with("start")) => {
                args.iter().for_each(|word| self.serve(word, &[], None));
            }
            "docker" if args.first()? == "run" => {
                let options = Options::leading(&args[1..], "-e --env -p --publish --name -v --network");
                let settings = options.values("-e --env").filter_map(|setting| setting.split_once('='));
                let settings: Vec<_> = settings.map(|(name, value)| (name.into(), value.into())).collect();
                let port = options.value("-p --publish").and_then(super::services::published_port);
                self.serve(options.rest.first()?, &settings, port);
            }
            "Xvfb" | "xvfb" | "redis-server" | "memcached" => self.serve(name, &[], None),
            _ => return None,
        }
        Some(())
    }
}

/// Whether the name is the stem with or without a version, as `pip3.6` is.
fn is_versioned(name: &str, stem: &str) -> bool {
    name.strip_prefix(stem)
        .is_some_and(|rest| rest.replace(UNKNOWN, "").chars().all(|c| c.is_ascii_digit() || c == '.'))
}
